"""Work on several threads, and reading ahead of whoever uses what is read."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
MOST_THREADS = 8


def sleep_while_waiting() -> None:
    """For a process of our own, before torch loads.

    OpenMP's threads would spin for each other, and so take the core from the one that is late.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def in_parallel(work: Callable[[int], T], count: int, worthwhile: bool = True) -> Iterator[T]:
    """`work` on each number below `count`, in order."""
    if not worthwhile or count < 2:
        yield from map(work, range(count))
        return
    threads = min(MOST_THREADS, os.cpu_count() or 1)
    step = min(16, count // (4 * threads) + 1)

    def stretch(start: int) -> list[T]:
        return [work(number) for number in range(start, min(start + step, count))]

    with ThreadPoolExecutor(threads) as pool:
        for results in pool.map(stretch, range(0, count, step)):
            yield from results


def read_ahead(parts: Iterator[T]) -> Iterator[T]:
    """The next part is made while this one is in use."""
    with ThreadPoolExecutor(1) as pool:
        part = next(parts, None)
        while part is not None:
            coming = pool.submit(next, parts, None)
            yield part
            part = coming.result()
