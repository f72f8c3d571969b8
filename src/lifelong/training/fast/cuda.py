"""Captured graphs, and streams on which independent runs share one GPU."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

import torch

LANES = 8  # the GPU's default number of hardware queues

# Each lane's graphs. They run one after another, so they share the first one's memory pool; with
# a pool each, a long search would fill the GPU. They are owned here, and dropped only when the GPU
# is idle, because dropping a graph frees the cuBLAS workspace that the lane's others use.
_graphs: dict[int, list[torch.cuda.CUDAGraph]] = defaultdict(list)


def captured(work: Callable[[], None]) -> Callable[[], None]:
    """`work`, replayed as a graph after an eager first call.

    It must read and write only tensors that outlive it, and never wait for the GPU. It is
    valid inside one `interleave`.
    """

    def calls() -> Iterator[None]:
        work()
        yield
        lane = _graphs[torch.cuda.current_stream().cuda_stream]
        pool = lane[0].pool() if lane else None
        lane.append(torch.cuda.CUDAGraph())
        graph = weakref.proxy(lane[-1])
        graph.capture_begin(pool=pool)
        try:
            work()
        finally:
            graph.capture_end()
        while True:
            graph.replay()
            yield

    return calls().__next__


@cache
def _streams() -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream() for _ in range(LANES)]


def interleave(runs: list[Iterator[int]]) -> Iterator[int]:
    """Advance the runs in turn, each on a stream, since a small network leaves the GPU idle."""
    lanes = {stream: chain(*runs[n::LANES]) for n, stream in enumerate(_streams()[: len(runs)])}
    torch.cuda.synchronize()
    while lanes:
        for stream, lane in list(lanes.items()):
            with torch.cuda.stream(stream):
                steps = next(lane, None)
            if steps is None:
                del lanes[stream]
            else:
                yield steps
    torch.cuda.synchronize()
    for graphs in _graphs.values():
        del graphs[1:]
