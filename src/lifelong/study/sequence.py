"""Taking methods through a benchmark's tasks. Only this side ever sees test examples."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from lifelong.data.tasks import Benchmark, Split
from lifelong.methods.base import Method
from lifelong.nets.network import Net, count_parameters
from lifelong.settings import derive_seed
from lifelong.study.jobs import Job, Record, Saved, pack
from lifelong.training.device import describe_machine, find_device
from lifelong.training.evaluation import accuracy, auroc, hit_rate, outputs, own_logits
from lifelong.training.fit import Fit
from lifelong.training.loop import train, train_together


def first_networks(data: Saved, jobs: Sequence[Job]) -> list[Saved]:
    """The first task's network, from which every method starts."""
    benchmark = Benchmark(*data, find_device())
    examples, fits, nets = benchmark.examples(1, "train"), [], []
    for job in jobs:
        seed, blueprint = derive_seed(job.seed, "first"), job.setup.network
        net = Net.fresh(
            blueprint.architecture(benchmark.shape, benchmark.outputs), seed, benchmark.device
        )
        if blueprint.pretrained:
            from lifelong.nets.pretrained import load_convs  # the hub's client is slow to import

            load_convs(net, blueprint.pretrained)
        nets.append(net)
        fits.append(Fit(net, examples, job.setup.training, seed))
    train(*fits)
    return [pack(net) for net in nets]


def learn_task(benchmark: Benchmark, methods: Sequence[Method], number: int) -> None:
    task = benchmark.task(number)
    if number > 1:
        train_together(method.learn(task) for method in methods)
    for method in methods:
        method.remember(task)


def whole_runs(data: Saved, jobs: Sequence[Job]) -> list[Record]:
    """Each job through all tasks, with its test record after each."""
    benchmark, methods = Benchmark(*data, find_device()), [job.method() for job in jobs]
    rows, seeds = [], ", ".join(str(job.seed) for job in jobs)
    for number in range(1, benchmark.tasks + 1):
        learn_task(benchmark, methods, number)
        rows.append(records(benchmark, methods, number))
        sys.stderr.write(f"seed {seeds}: task {number} of {benchmark.tasks}\n")
    runs = zip(jobs, zip(*rows, strict=True), strict=True)
    return [{"seed": job.seed, "tasks": own, "machine": describe_machine()} for job, own in runs]


def validation_scores(data: Saved, jobs: Sequence[Job]) -> list[float]:
    """Each job's mean validation accuracy after the last task."""
    benchmark, methods = Benchmark(*data, find_device()), [job.method() for job in jobs]
    for number in range(1, benchmark.tasks + 1):
        learn_task(benchmark, methods, number)
    return [
        fmean(r["accuracy"]) for r in records(benchmark, methods, benchmark.tasks, "validation")
    ]


def records(
    benchmark: Benchmark, methods: Sequence[Method], number: int, split: Split = "test"
) -> list[Record]:
    """Each method's accuracies on the tasks so far, and its size."""
    known: dict[int, list[float]] = defaultdict(list)
    unknown, areas = known.copy(), known.copy()
    seen = benchmark.classes[number - 1].stop
    for task in range(1, number + 1):
        examples = benchmark.examples(task, split)
        for place, method in enumerate(methods):
            logits = outputs(method.model(), examples, partial(method.logits, task=task))
            own = own_logits(logits, examples)
            known[place].append(hit_rate(own, examples.labels))
            if not (benchmark.shared_head or method.told_task):
                unknown[place].append(hit_rate(logits[:, :seen], examples.labels))
            if number == benchmark.tasks and (area := auroc(own, examples.labels)) is not None:
                areas[place].append(area)
    return [
        {
            "accuracy": _rounded(known[place]),
            "accuracy_task_unknown": _rounded(unknown[place]) or None,
            "auroc": round(fmean(areas[place]), 5) if areas[place] else None,
            **_sizes(method),
            **method.describe(lambda net: round(accuracy(net, examples), 5)),
        }
        for place, method in enumerate(methods)
    ]


def _rounded(values: list[float]) -> list[float]:
    return [round(value, 5) for value in values]


def _sizes(method: Method) -> Record:
    held = [*method.state().values(), *(t for e in method.kept for t in (e.images, e.labels))]
    return {
        "params": count_parameters(method.model()),
        "state_bytes": sum(tensor.nbytes for tensor in held),
        "kept_examples": sum(map(len, method.kept)),
    }
