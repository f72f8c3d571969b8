"""REC one step at a time, each from the checkpoints of the steps before it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal, cast

from lifelong.checkpoint import Saved, nest, part
from lifelong.data.benchmark import Benchmark
from lifelong.methods.rec import Learner
from lifelong.methods.rec.controller import Plan
from lifelong.nets import storage
from lifelong.study.jobs import Job, Record
from lifelong.study.sequence import records
from lifelong.training.device import describe_machine
from lifelong.training.evaluation import accuracy
from lifelong.training.loop import train_together

# `consolidate` learns the first task. Like `compress`, it ends with the task's Fisher.
StepName = Literal["consolidate", "regularize", "expand", "compress"]


def take_step(
    step: StepName, number: int, benchmark: Benchmark, jobs: Sequence[Job]
) -> list[tuple[Saved, Record]]:
    """Each job's checkpoint and metrics. Only a task's last step stores the Fisher."""
    chains, task = [cast(Learner, job.method(benchmark)) for job in jobs], benchmark.task(number)
    pairs = [(chain, chain.begin(task)) for chain in chains]
    for job, chain in zip(jobs, chains, strict=True):
        _take_up_earlier_steps(job, chain)
    name = "learn_first" if step == "consolidate" else step
    train_together(getattr(chain, name)(own) for chain, own in pairs if chain.may_train(own))

    if step in ("consolidate", "compress"):
        for chain, own in pairs:
            chain.finish(own)
        scored = zip(chains, records(benchmark, chains, number), strict=True)
        return [(chain.saved(), own | {"machine": describe_machine()}) for chain, own in scored]
    results = []
    for chain, own in pairs:
        net = chain.teacher if chain.plan else chain.regularized
        tensors, description = storage.pack(net)
        if chain.plan:
            tensors |= nest("state/controller", chain.controller.state_dict())
            description["plan"] = asdict(chain.plan)
        metrics = {"validation_accuracy": accuracy(net, own.validation or own.train)}
        results.append((({n: t.cpu() for n, t in tensors.items()}, description), metrics))
    return results


def _take_up_earlier_steps(job: Job, chain: Learner) -> None:
    if job.starts[1:]:
        chain.regularized = chain.net.copy()
        chain.regularized.load_state_dict(part("model", job.starts[1][0]))
    if job.starts[2:] and "plan" in job.starts[2][1]:
        tensors, description = job.starts[2]
        chain.teacher = job.model(job.starts[2])
        chain.teacher.prefix = chain.net.prefix
        chain.plan = Plan(**{kind: tuple(names) for kind, names in description["plan"].items()})
        chain.controller.load_state_dict(part("state/controller", tensors))
