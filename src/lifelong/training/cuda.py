"""Captured graphs, and streams on which independent runs share one GPU."""

import gc
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

import torch

LANES = 8  # the GPU's default number of hardware queues

# A lane's graphs run one after another, so they share one memory pool, which its newest graph
# keeps alive. With a pool each, the graphs of a long search would fill the GPU.
_newest_graph: dict[int, torch.cuda.CUDAGraph] = {}


def captured(work: Callable[[], None]) -> Callable[[], None]:
    """`work`, replayed as a graph after an eager first call.

    It must read and write only tensors that outlive it, and never wait for the GPU.
    """

    def calls() -> Iterator[None]:
        work()
        yield
        lane, graph = torch.cuda.current_stream().cuda_stream, torch.cuda.CUDAGraph()
        graph.capture_begin(pool=_newest_graph[lane].pool() if lane in _newest_graph else None)
        gc.disable()  # collecting an old graph would break this capture
        try:
            work()
        finally:
            gc.enable()
            graph.capture_end()
        _newest_graph[lane] = graph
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
