"""REC one step at a time, each from the checkpoints of the steps before it."""

from collections.abc import Sequence
from typing import Literal, cast

from lifelong.checkpoint import Saved
from lifelong.data.benchmark import Benchmark
from lifelong.methods.rec.steps import Stepwise
from lifelong.nets import storage
from lifelong.study.jobs import Job, Record
from lifelong.study.sequence import task_records
from lifelong.study.stopwatch import Stopwatch
from lifelong.training.device import describe_machine
from lifelong.training.evaluation import accuracy
from lifelong.training.loop import train_together

# `consolidate` learns the first task. Like `compress`, it ends with the task's importances.
StepName = Literal["consolidate", "regularize", "expand", "compress"]


def take_step(
    step: StepName, number: int, benchmark: Benchmark, jobs: Sequence[Job]
) -> list[tuple[Saved, Record]]:
    """Each job's checkpoint and metrics. Only a task's last step stores the importances."""
    chains, task = [cast(Stepwise, job.method(benchmark)) for job in jobs], benchmark.task(number)
    earlier, scoring = [job.starts[1:] for job in jobs], jobs[0].setup.scoring
    watch = Stopwatch(benchmark.device, len(jobs))
    pairs = [(chain, chain.begin(task)) for chain in chains]
    for job, chain, steps in zip(jobs, chains, earlier, strict=True):
        if steps:
            chain.take_up([(job.model(saved), saved) for saved in steps])
    if earlier[0]:  # the task's first step has paid for `begin`
        watch = Stopwatch(benchmark.device, len(jobs), earlier[0][-1][1].get("seconds", 0))
    name = "learn_first" if step == "consolidate" else step
    train_together(getattr(chain, name)(own) for chain, own in pairs if chain.may_train(own))

    if step in ("consolidate", "compress"):
        for chain, own in pairs:
            chain.finish(own)
        scored = zip(chains, task_records(benchmark, chains, number, scoring, watch), strict=True)
        return [(chain.saved(), own | {"machine": describe_machine()}) for chain, own in scored]
    timing, results = watch.record(scoring), []
    for chain, own in pairs:
        net, (more, about) = chain.left()
        tensors, description = storage.pack(net)
        saved = {n: t.cpu() for n, t in (tensors | more).items()}, description | about | timing
        results.append((saved, {"validation_accuracy": accuracy(net, own.validation or own.train)}))
    return results
