"""Shares of some work, each on one core in a forked process.

Threads gain a small network little, and a fork saves importing torch and copying the data again.
"""

import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing.connection import Connection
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
    listening, lifeline = context.Pipe(duplex=False)
    inherited = lambda share: work(items[share::count]), listening, lifeline
    with listening, lifeline, ProcessPoolExecutor(count, context, _start, inherited) as pool:
        futures = [pool.submit(_do, share) for share in range(count)]
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            lifeline.close()  # or the pool would wait for the other shares
            raise
    shares = [pickle.loads(future.result()) for future in futures]
    return [shares[place % count][place // count] for place in range(len(items))]


def _start(work: Callable[[int], Any], listening: Connection, lifeline: Connection) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)  # the parent's OpenMP threads do not exist here
    lifeline.close()
    Thread(target=_end_when_cut, args=(listening,), daemon=True).start()


def _do(share: int) -> bytes:
    return pickle.dumps(_work(share))  # the pool's own pickler would put tensors in /dev/shm


def _end_when_cut(listening: Connection) -> None:
    """Nothing is ever sent: this returns when the parent closes its end, or is killed."""
    listening.poll(None)
    os._exit(1)
