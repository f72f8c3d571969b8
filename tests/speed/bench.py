"""Times lifelong beside its peers and the hardware's floor, and updates metrics/speed.json.

Run from the repository's root: `python tests/speed/bench.py [case ...]`. The cases of the CPU are
stored at the top level, and those of a GPU under "cuda".
"""

import importlib.util
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, median

import peers
import psutil
import torch

from lifelong.data import splits
from lifelong.data.tasks import Benchmark
from lifelong.files import read_json, write_json
from lifelong.study import sequence
from lifelong.study.jobs import Job
from lifelong.study.workspace import Workspace
from lifelong.training.device import describe_machine, find_device

RESULTS = Path("metrics/speed.json")
ON_GPU = find_device().type == "cuda"


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    if ON_GPU:
        torch.cuda.synchronize()
    return round(time.perf_counter() - start, 2), result


@cache
def prepared(benchmark):
    space = Workspace("paper", benchmark)
    return space, space.prepare()


def ours(benchmark, method, seeds=1, **training):
    """A whole run: the first task, every later one, and the test record after each."""
    space, data = prepared(benchmark)
    setup = space.setup.but(training=space.setup.training.but(**training))
    jobs = [Job(setup, seed, *space.params.method(benchmark, method)) for seed in range(seeds)]
    firsts = sequence.first_networks(data, jobs)
    jobs = [replace(job, start=first) for job, first in zip(jobs, firsts, strict=True)]
    return fmean(sequence.whole_runs(data, jobs)[0]["tasks"][-1]["accuracy"])


def warm(benchmark, method="ewc"):
    """Loading the data and CUDA's kernels is not what is timed."""
    prepared(benchmark)
    if ON_GPU:
        ours(benchmark, method, epochs=0.1)


def ewc_mnist():
    warm("mnist-permutation")
    space, data = prepared("mnist-permutation")
    benchmark, training = Benchmark(*data, find_device()), space.setup.training
    settings, found = space.params.method("mnist-permutation", "ewc")[1], {}
    runs = {
        "ours": lambda: ours("mnist-permutation", "ewc"),
        "plain": lambda: peers.plain_loop(benchmark, training, settings),
    }
    if importlib.util.find_spec("avalanche"):
        importlib.import_module("avalanche.training")
        runs["avalanche"] = lambda: peers.avalanche(benchmark, training, settings, False)
        runs["avalanche_bypassed"] = lambda: peers.avalanche(benchmark, training, settings, True)
    found["floor_s"], _ = timed(peers.matrix_products, benchmark, training)
    for name, run in runs.items():
        found[f"{name}_s"], accuracy = timed(run)
        found[f"{name}_accuracy"] = round(accuracy, 4)
    return {"avalanche_s": None} | found


def one_run(benchmark, method, seeds=1):
    warm(benchmark)
    return {"ours_s": timed(ours, benchmark, method, seeds)[0]}


def each_method():
    """Seconds for the second task of `mnist-permutation`, with what is remembered of it."""
    space, data = prepared("mnist-permutation")
    benchmark, group = Benchmark(*data, find_device()), space.lists.group("mnist-permutation")
    first, found = sequence.first_networks(data, [Job(space.setup, 0)])[0], {}
    for name in [*group.methods, *group.chains]:
        method = Job(
            space.setup, 0, *space.params.method("mnist-permutation", name), first
        ).method()
        remember, _ = timed(sequence.learn_task, benchmark, [method], 1)
        task, _ = timed(sequence.learn_task, benchmark, [method], 2)
        found[name] = {"task_s": task, "remember_s": remember}
    return found


def start_up():
    """A stage's imports and the check of all params, beside those of torch alone."""
    stage = (
        "import stages, lifelong.study.sequence, lifelong.study.retraining;"
        "from lifelong.study.workspace import Workspace;"
        "stages.run(lambda: Workspace('quick', 'sample-permutation'))"
    )
    commands = {"stage_s": stage, "import_torch_s": "import torch"}
    return {
        name: median(
            timed(subprocess.check_call, [sys.executable, "-c", code])[0] for _ in range(5)
        )
        for name, code in commands.items()
    }


def hundred_tasks():
    """Seconds and memory for each task, early and late in a run of 100 one-epoch tasks."""
    space, _ = prepared("mnist-permutation")
    data = splits.prepare(space.setup.data.but(limit=1000), 100, Path("data/raw"), None)
    benchmark, found = Benchmark(*data, find_device()), {}
    setup = space.setup.but(training=space.setup.training.but(epochs=1))
    for name in ("ewc", "rewc", "lwf"):
        job = Job(setup, 0, *space.params.method("mnist-permutation", name))
        method = replace(job, start=sequence.first_networks(data, [job])[0]).method()
        rows = []
        for task in range(1, 101):
            seconds, _ = timed(sequence.learn_task, benchmark, [method], task)
            rows.append((seconds, psutil.Process().memory_info().rss / 1e6))
        for label, part in (("tasks_11_to_20", rows[10:20]), ("tasks_91_to_100", rows[90:])):
            seconds, megabytes = map(fmean, zip(*part, strict=True))
            found[f"{name}_{label}"] = {"seconds": round(seconds, 3), "mb": round(megabytes)}
    return found


CASES = {"ewc_mnist": ewc_mnist, "rec_mnist": lambda: one_run("mnist-permutation", "rec")}
if ON_GPU:
    CASES["ewc_mnist_20_seeds"] = lambda: one_run("mnist-permutation", "ewc", 20)
    CASES["ewc_cifar100"] = lambda: one_run("cifar100", "ewc")
else:
    CASES |= {"each_method": each_method, "start_up": start_up, "hundred_tasks": hundred_tasks}

if __name__ == "__main__":
    results = read_json(RESULTS) if RESULTS.exists() else {}
    section = results.setdefault("cuda", {}) if ON_GPU else results
    section["hardware"] = describe_machine()
    for case in sys.argv[1:] or CASES:
        section[case] = CASES[case]()
        print(case, section[case], flush=True)
        write_json(RESULTS, results)
