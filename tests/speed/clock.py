"""Timing a call."""

import time

import torch


def timed(work, *arguments):
    """The seconds, and the result."""
    start = time.perf_counter()
    result = work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return round(time.perf_counter() - start, 3), result
