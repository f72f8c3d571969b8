"""REC one step at a time, each from the checkpoints of the steps before it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

from lifelong.checkpoint import nest, part
from lifelong.data.tasks import Benchmark
from lifelong.methods.rec import Learner
from lifelong.methods.rec.controller import Plan
from lifelong.study.jobs import Job, Record, Saved, on_cpu, pack
from lifelong.study.sequence import records
from lifelong.training.device import describe_machine, find_device
from lifelong.training.evaluation import accuracy
from lifelong.training.loop import train_together

# `consolidate` takes the first task's Fisher; `compress` ends with that of its own task.
StepName = Literal["consolidate", "regularize", "expand", "compress"]


def take_step(
    step: StepName, number: int, data: Saved, jobs: Sequence[Job]
) -> list[tuple[Saved, Record]]:
    """Each job's checkpoint and metrics. Only a task's last step stores the Fisher."""
    benchmark = Benchmark(*data, find_device())
    chains, task = [_resume(job, benchmark, number) for job in jobs], benchmark.task(number)
    if step != "consolidate":
        train_together(getattr(chain, step)(task) for chain in chains)

    results: list[tuple[Saved, Record]] = []
    if step in ("regularize", "expand"):
        name = "regularized" if step == "regularize" else "teacher"
        for chain in chains:
            tensors, description = pack(getattr(chain, name), name)
            metrics = {"validation_accuracy": accuracy(getattr(chain, name), task.validation)}
            if chain.plan is not None:
                tensors |= nest("state/controller", chain.controller.state_dict())
                description["plan"] = asdict(chain.plan)
            results.append(((tensors, description), metrics))
        return results

    for chain in chains:
        chain.remember(task)
    for chain, record in zip(chains, records(benchmark, chains, number), strict=True):
        tensors, description = pack(chain.net)
        tensors |= on_cpu(nest("state", chain.state()))
        results.append(((tensors, description), record | {"machine": describe_machine()}))
    return results


def _resume(job: Job, benchmark: Benchmark, number: int) -> Learner:
    chain: Learner = job.method()
    tensors, description = job.start
    chain.restore({name: t.to(benchmark.device) for name, t in part("state", tensors).items()})
    if chain.settings.expand.reward == "all":
        chain.kept = [benchmark.examples(task, "validation") for task in range(1, number)]
    if "regularized" in description:
        chain.regularized = job.network("regularized")
    if "teacher" in description:
        chain.teacher = job.network("teacher")
        chain.plan = Plan(**{kind: tuple(names) for kind, names in description["plan"].items()})
    return chain
