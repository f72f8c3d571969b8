"""Shares of some work, each on one core in a forked process.

Threads gain a small network little, and a fork saves importing torch and copying the data again.
"""

import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from threading import Thread
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
CAN_FORK = sys.platform == "linux"  # macOS's numerical libraries do not survive it

_work: Any = None  # in a worker, what it inherited


def side_by_side(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], cores: int
) -> list[Result]:
    """`work(items)`, for work that treats each item on its own."""
    # Three items on two cores end sooner by taking turns than as a pair and a straggler.
    count = len(items) if len(items) < 2 * cores else cores
    context = multiprocessing.get_context("fork")
    inherited = (lambda share: work(items[share::count]),)
    with ProcessPoolExecutor(count, context, _start, inherited) as pool:
        shares = [pickle.loads(result) for result in pool.map(_do, range(count))]
    return [shares[place % count][place // count] for place in range(len(items))]


def _start(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)  # the parent's OpenMP threads do not exist here
    Thread(target=_end_with_parent, daemon=True).start()


def _do(share: int) -> bytes:
    return pickle.dumps(_work(share))  # the pool's own pickler would put tensors in /dev/shm


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
