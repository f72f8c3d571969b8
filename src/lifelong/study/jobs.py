"""The independent pieces of a study's work, run here, on several cores or on a Ray cluster."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch

import lifelong
from lifelong.checkpoint import Tensors, nest, part
from lifelong.errors import InputError
from lifelong.nets.architecture import Architecture
from lifelong.nets.network import Net
from lifelong.study.processes import CAN_FORK, side_by_side
from lifelong.training.device import find_device

CLUSTER = "LIFELONG_CLUSTER"  # Ray's address; not a param, since it changes no result
NARROW = 512  # units; a dense network up to this wide is too small to keep several threads busy

Result = TypeVar("Result")
Record = dict[str, Any]
Saved = tuple[Tensors, dict[str, Any]]  # a checkpoint's tensors, on the CPU, and its description


@dataclass(frozen=True)
class Job:
    """One seed of one setting. It holds no paths, as a worker may not share our disk."""

    setup: Any
    seed: int
    learner: Any = None
    settings: Any = None
    start: Saved = field(default_factory=lambda: ({}, {}))  # what the stages before it left

    def network(self, name: str = "net") -> Net:
        tensors, description = self.start
        architecture = Architecture.model_validate(description[name])
        return Net.holding(architecture, part(name, tensors)).to(find_device())

    def method(self) -> Any:
        return self.learner(self.network(), self.settings, self.setup.training, self.seed)


def on_cpu(tensors: Tensors) -> Tensors:
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}


def pack(net: Net, name: str = "net") -> Saved:
    """What `Job.network` reads."""
    return on_cpu(nest(name, net.state_dict())), {name: net.architecture.model_dump()}


Work = Callable[[Saved, Sequence[Job]], list[Result]]


def spread(work: Work[Result], data: Saved, jobs: Sequence[Job]) -> list[Result]:
    """`work(data, jobs)`; on a cluster each job is a task, retried if its worker dies."""
    cores, network = torch.get_num_threads(), jobs[0].setup.network
    small = not network.convs and max(network.linears) <= NARROW
    threads = 1 if small and len(jobs) > 1 and CAN_FORK else cores  # for each job
    if address := os.environ.get(CLUSTER):
        return _on_cluster(address, work, data, jobs, threads)
    if threads < cores and find_device().type == "cpu":
        return side_by_side(partial(work, data), jobs, cores)
    return work(data, jobs)


def _on_cluster(
    address: str, work: Work[Result], data: Saved, jobs: Sequence[Job], threads: int
) -> list[Result]:
    try:
        import ray
    except ImportError as error:
        raise InputError(
            f"{CLUSTER} is set, but Ray is not installed: install the `ray` extra"
        ) from error

    if not ray.is_initialized():
        # Workers get this very source, since it is what DVC has hashed.
        ray.init(address, runtime_env={"py_modules": [str(Path(lifelong.__file__).parent)]})
    gpus = int("GPU" in ray.cluster_resources())
    widest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    task: Any = ray.remote(num_gpus=gpus, num_cpus=min(threads, widest))(_one_job)
    shared = ray.put(data)
    return ray.get([task.remote(work, shared, job, threads) for job in jobs])


def _one_job(work: Work[Result], data: Saved, job: Job, threads: int) -> Result:
    torch.set_num_threads(threads)  # the order of a sum depends on it
    return work(data, [job])[0]
