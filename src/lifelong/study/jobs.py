"""The independent pieces of a study's work, run here, on several cores or on a Ray cluster."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch

from lifelong import checkpoint
from lifelong.checkpoint import Saved
from lifelong.data import lazy
from lifelong.data.benchmark import Benchmark, Splits
from lifelong.methods.base import Head, Method
from lifelong.nets import backbones, storage
from lifelong.nets.model import Model
from lifelong.nets.modules import from_factory
from lifelong.nets.network import seeded
from lifelong.settings import derive_seed
from lifelong.study.cluster import CLUSTER, on_cluster
from lifelong.study.processes import CAN_FORK, side_by_side
from lifelong.study.setups import Setup
from lifelong.study.workspace import Workspace
from lifelong.training.device import find_device, has_fast_bfloat16, precision

NARROW = 512  # units; a dense network up to this wide is too small to keep several threads busy

Result = TypeVar("Result")
Record = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One seed of one setting. It holds no paths, as a worker may not share our disk."""

    setup: Setup
    seed: int
    learner: type[Method]
    settings: Head
    starts: tuple[Saved, ...] = ()  # what the stages before it left, the method's own first

    def method(self, benchmark: Benchmark) -> Method:
        net = self.model(self.starts[0]) if self.starts else self.new_model(benchmark)
        method = self.learner(net, self.settings, self.setup.training, self.seed)
        if self.starts:
            method.resume(self.starts[0])
        return method

    def new_model(self, benchmark: Benchmark) -> Model:
        """The same for every method. A timm network sees images of a public set at its own size."""
        network, classes = self.setup.network, benchmark.names[: benchmark.classes[0].stop]
        native = not (network.size or getattr(self.setup.data, "size", None))
        seed = derive_seed(self.seed, "first")
        return self._placed(backbones.create(network, benchmark.shape, seed, classes, native))

    def model(self, saved: Saved) -> Model:
        name = self.setup.network.backbone or ""
        with seeded(0):
            module = from_factory(name) if backbones.is_factory(name) else None
        return self._placed(storage.unpack(saved, module))

    def _placed(self, net: Model) -> Model:
        device = find_device()
        net.mixed = self.setup.network.bfloat16 and has_fast_bfloat16(device)
        return net.to(device)


Work = Callable[[Benchmark, Sequence[Job]], list[Result]]


def run_stage(
    space: Workspace, method: str, work: Work[Result], starts: Sequence[Path] = ()
) -> dict[int, Result]:
    """The work on each of a method's seeds, starting from the given checkpoints."""
    loaded, typed = list(map(checkpoint.load, starts)), space.params.method(space.benchmark, method)
    seeds = space.params.seeds(space.benchmark, method)
    jobs = [
        Job(space.setup, seed, *typed, tuple(checkpoint.of_seed(saved, seed) for saved in loaded))
        for seed in seeds
    ]
    results = spread(work, Splits.load(space.splits), jobs, space.lists.source)
    return dict(zip(seeds, results, strict=True))


def spread(
    work: Work[Result], splits: Splits, jobs: Sequence[Job], source: Path | None = None
) -> list[Result]:
    cores, network = torch.get_num_threads(), jobs[0].setup.network
    small = network.family == "dense" and network.stack and max(network.stack.linears) <= NARROW
    threads = 1 if small and len(jobs) > 1 and CAN_FORK else cores  # for each job
    if address := os.environ.get(CLUSTER):
        held = {n: replace(own, images=lazy.load(own.images)) for n, own in splits.examples.items()}
        whole = replace(splits, examples=held)
        return on_cluster(address, partial(_in_worker, work), whole, jobs, threads, source)
    if threads < cores and find_device().type == "cpu":
        return side_by_side(partial(_on_benchmarks, work, splits), jobs, cores)
    return _on_benchmarks(work, splits, jobs)


def own_process() -> None:
    """Settings for a process that does nothing else. They cannot be taken back on all threads."""
    torch.set_flush_denormal(True)  # momentum decays into denormals, which are slow


def _on_benchmarks(work: Work[Result], splits: Splits, jobs: Sequence[Job]) -> list[Result]:
    """Jobs share their tasks, unless each seed has its own order of the classes."""
    apart, device = splits.plan["data"].get("class_order") == "by_seed", find_device()
    with precision(device):
        return [
            result
            for own in ([[job] for job in jobs] if apart else [jobs])
            for result in work(Benchmark(splits, device, own[0].seed), own)
        ]


def _in_worker(work: Work[Result], splits: Splits, job: Job, threads: int) -> Result:
    own_process()
    torch.set_num_threads(threads)  # the order of a sum depends on it
    return _on_benchmarks(work, splits, [job])[0]
