"""Taking methods through a benchmark's tasks. Only this side ever sees test examples."""

import sys
from collections.abc import Sequence
from functools import partial
from statistics import fmean

import torch
from torch.nn import functional as F

from lifelong.checkpoint import Saved
from lifelong.data.benchmark import Benchmark, Split
from lifelong.data.examples import MASKED, Examples
from lifelong.methods.base import Method
from lifelong.nets.network import count_parameters
from lifelong.study.jobs import Job, Record
from lifelong.study.setups import Scoring
from lifelong.study.stopwatch import Stopwatch
from lifelong.training.device import describe_machine
from lifelong.training.evaluation import accuracy, auroc, hit_rate, outputs, with_task_known
from lifelong.training.loop import train_together


def learn_task(benchmark: Benchmark, methods: Sequence[Method], number: int) -> None:
    """A method that learns all tasks at once does so in the place of the last."""
    task, is_last = benchmark.task(number), number == benchmark.tasks
    train_together(
        method.update(benchmark.whole() if method.at_once else task)
        for method in methods
        if is_last or not method.at_once
    )


def whole_runs(benchmark: Benchmark, jobs: Sequence[Job]) -> list[tuple[Saved, Record]]:
    """Each job through all tasks: its final model, and its test record after each task."""
    methods, scoring = [job.method(benchmark) for job in jobs], jobs[0].setup.scoring
    rows, seeds = [], ", ".join(str(job.seed) for job in jobs)
    for number in range(1, benchmark.tasks + 1):
        watch = Stopwatch(benchmark.device, len(jobs))
        learn_task(benchmark, methods, number)
        rows.append(task_records(benchmark, methods, number, scoring, watch))
        sys.stderr.write(f"seed {seeds}: task {number} of {benchmark.tasks}\n")
    return [
        (method.saved(whole=False), {"seed": job.seed, "tasks": own, "machine": describe_machine()})
        for job, method, own in zip(jobs, methods, zip(*rows, strict=True), strict=True)
    ]


def validation_scores(benchmark: Benchmark, jobs: Sequence[Job], tasks: int) -> list[float]:
    """Each job's validation accuracy after so many tasks, in the benchmark's own setting."""
    methods, benchmark = [job.method(benchmark) for job in jobs], benchmark.first(tasks)
    for number in range(1, tasks + 1):
        learn_task(benchmark, methods, number)
    last = records(benchmark, methods, tasks, "validation")
    pooled = benchmark.setting == "class"  # over all images, as tasks may be uneven
    return [fmean(own["accuracy"], own["examples"] if pooled else None) for own in last]


def task_records(
    benchmark: Benchmark, methods: Sequence[Method], number: int, scoring: Scoring, watch: Stopwatch
) -> list[Record]:
    """After a task. Unscored, a record has no accuracy."""
    timing = watch.record(scoring)
    if number < benchmark.tasks and (methods[0].at_once or not scoring.each_task):
        return [timing | method.notes() for method in methods]
    scored = zip(records(benchmark, methods, number, scoring.split), methods, strict=True)
    return [record | timing | method.notes() for record, method in scored]


def records(
    benchmark: Benchmark, methods: Sequence[Method], number: int, split: Split = "test"
) -> list[Record]:
    """Each method's accuracies on the tasks so far, and its size."""
    scores: list[list[Record]] = [[] for _ in methods]
    for task in range(1, number + 1):
        examples = benchmark.examples(task, split)
        for method, own in zip(methods, scores, strict=True):
            own.append(_scores(benchmark, method, examples, task, number))
    found = []
    for method, own in zip(methods, scores, strict=True):
        record: Record = {key: [round(task[key], 5) for task in own] for key in own[0]}
        areas = [area for area in record.pop("auroc", ()) if area >= 0]
        record["auroc"] = round(fmean(areas), 5) if areas else None
        record |= method.describe(lambda net: round(accuracy(net, examples), 5))
        found.append(record | _sizes(method, record["peak_params"], len(benchmark.names)))
    return found


def _scores(
    benchmark: Benchmark, method: Method, examples: Examples, task: int, number: int
) -> Record:
    logits = outputs(method.net, examples, partial(method.net.task_logits, task=task))
    unlearnt = max(0, benchmark.classes[number - 1].stop - logits.shape[1])
    logits, labels = F.pad(logits, (0, unlearnt), value=MASKED), examples.labels
    own = with_task_known(logits, examples)
    scores = {"accuracy": hit_rate(own, labels), "examples": len(examples)}
    if benchmark.setting == "task" and not method.told_task:
        scores["accuracy_task_unknown"] = hit_rate(logits, labels)
    if benchmark.setting == "class" and not method.told_task:
        present = benchmark.outputs_of(task)
        known = torch.full_like(logits, 2 * MASKED).index_copy_(1, present, logits[:, present])
        scores["accuracy_task_known"] = hit_rate(known, labels)
    if number == benchmark.tasks:
        scores["auroc"] = -1 if (area := auroc(own, labels)) is None else area
    return scores


def _sizes(method: Method, peak: int, classes: int) -> Record:
    """With a row of the head for every class of the benchmark, so that tasks compare."""
    net = method.net
    to_come = (classes - len(net.classes)) * ((sum(net.blocks) if net.is_wide else net.width) + 1)
    held = [*method.state().values(), *(t for e in method.kept for t in (e.images, e.labels))]
    held += method.statistics.tensors().values() if method.statistics else ()
    return {
        "params": count_parameters(method.net) + to_come,
        "peak_params": peak + to_come,
        "state_bytes": sum(tensor.nbytes for tensor in held),
        "kept_examples": sum(map(len, method.kept)),
        **({"epochs": method.epochs_run} if method.epochs_run else {}),
    }
