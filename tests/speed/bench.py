"""Times lifelong beside its peers and the hardware's floor, and updates metrics/speed.json.

Run from the repository's root: `python tests/speed/bench.py [case ...]`. The cases of the CPU are
stored at the top level, and those of a GPU under "cuda".
"""

import copy
import importlib.util
import subprocess
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path
from statistics import fmean, median

import commands
import fine_tuning
import peers
import psutil
import torch
from clock import timed
from torch.utils.flop_counter import FlopCounterMode

from lifelong.data import splits
from lifelong.data.benchmark import Benchmark
from lifelong.data.examples import Examples
from lifelong.files import read_json, write_json
from lifelong.importance.memory import Importance, Memory
from lifelong.nets import backbones
from lifelong.study import sequence
from lifelong.study.jobs import Job, own_process, spread
from lifelong.study.preparing import prepare
from lifelong.study.setups import load_setups
from lifelong.study.workspace import Workspace
from lifelong.training.device import describe_machine, find_device, has_fast_bfloat16, precision
from lifelong.training.fit import Fit
from lifelong.training.loop import train, train_together

RESULTS = Path("metrics/speed.json")
STUDIES = {"mnist-permutation": Path("studies/mnist"), "cifar100": Path("studies/cifar100")}
ON_GPU = find_device().type == "cuda"
ROUNDS = 3  # rivals take turns, so that a busy spell of the machine falls on all of them


@cache
def prepared(benchmark):
    with chdir(STUDIES[benchmark]):
        space = Workspace(benchmark)
        return space, prepare(space)


def ours(benchmark, method, seeds=1, **training):
    """A whole run: the first task, every later one, and the test record after each."""
    space, data = prepared(benchmark)
    setup = space.setup.but(training=space.setup.training.but(**training))
    jobs = [Job(setup, seed, *space.params.method(benchmark, method)) for seed in range(seeds)]
    _, run = spread(sequence.whole_runs, data, jobs)[0]
    return fmean(run["tasks"][-1]["accuracy"])


def warm(benchmark, method="ewc"):
    """Loading the data and CUDA's kernels is not what is timed."""
    prepared(benchmark)
    if ON_GPU:
        ours(benchmark, method, epochs=0.1)


def ewc_mnist():
    warm("mnist-permutation")
    space, data = prepared("mnist-permutation")
    benchmark, training = Benchmark(data, find_device()), space.setup.training
    settings, found = space.params.method("mnist-permutation", "ewc")[1], {}
    runs = {
        "ours": lambda: ours("mnist-permutation", "ewc"),
        "plain": lambda: peers.plain_loop(benchmark, training, settings),
    }
    if importlib.util.find_spec("avalanche"):
        importlib.import_module("avalanche.training")
        runs["avalanche"] = lambda: peers.avalanche(benchmark, training, settings, False)
        runs["avalanche_bypassed"] = lambda: peers.avalanche(benchmark, training, settings, True)
    runs["floor"] = lambda: peers.matrix_products(benchmark, training)
    rounds = [{name: timed(run) for name, run in runs.items()} for _ in range(ROUNDS)]
    for name in runs:
        found[f"{name}_s"] = median(each[name][0] for each in rounds)
        if accuracy := rounds[0][name][1]:
            found[f"{name}_accuracy"] = round(accuracy, 4)
    return {"avalanche_s": None} | found


def ewc_floor():
    warm("mnist-permutation")
    space, data = prepared("mnist-permutation")
    floor = peers.matrix_products, Benchmark(data, find_device()), space.setup.training
    rounds = [(timed(ours, "mnist-permutation", "ewc")[0], timed(*floor)[0]) for _ in range(ROUNDS)]
    return dict(zip(("ours_s", "floor_s"), map(median, zip(*rounds, strict=True)), strict=True))


def one_run(benchmark, method, seeds=1):
    warm(benchmark)
    return {"ours_s": timed(ours, benchmark, method, seeds)[0]}


def each_method():
    """Seconds for the second task of `mnist-permutation`, with what is remembered of it."""
    space, data = prepared("mnist-permutation")
    benchmark, group, found = Benchmark(data, find_device()), space.lists.groups["run"], {}
    for name in [*group.methods, *group.chains]:
        job = Job(space.setup, 0, *space.params.method("mnist-permutation", name))
        method = job.method(benchmark)
        first = method.begin(benchmark.task(1))
        train_together([method.learn_first(first)])
        remember, _ = timed(method.finish, first)
        task, _ = timed(sequence.learn_task, benchmark, [method], 2)
        found[name] = {"task_s": task, "remember_s": remember}
    return found


def cifar_network():
    """Twenty steps and a Fisher of 256 images, beside the arithmetic at a large product's rate."""
    setup = load_setups(STUDIES["cifar100"]).setup("cifar100")
    draw = torch.Generator().manual_seed(0)
    images = torch.randint(256, (20 * setup.training.batch, 3, 32, 32), generator=draw).byte()
    examples = Examples(images, torch.arange(len(images)) % 100, shift=4, flip=True)
    net = backbones.create(setup.network, (3, 32, 32), 0, list(map(str, range(100))))
    with FlopCounterMode(display=False) as counter:
        net(images[:1] / 255).sum().backward()
    kind = torch.bfloat16 if has_fast_bfloat16(find_device()) else torch.float32
    square = torch.randn(2048, 2048).to(kind)
    rate = 2 * len(square) ** 3 / min(timed(torch.mm, square, square)[0] for _ in range(9))
    found = {
        "steps_s": timed(train, Fit(net, examples, setup.training.but(epochs=1), 0))[0],
        "floor_s": round(counter.get_total_flops() * len(images) / rate, 3),
    }
    for basis in ("diagonal", "kronecker"):
        how = Importance(basis=basis, examples=256)
        found[f"{basis}_s"] = timed(Memory().updated, net, examples, how, 0)[0]
    return found


def start_up():
    """A stage's imports and the check of all params, beside those of torch alone."""
    stage = (
        "import gc; gc.disable();"  # as lifelong.stages.main does
        "from lifelong.stages.method import Workspace;"
        "gc.freeze(); Workspace('sample-permutation')"
    )
    commands = {"stage_s": stage, "import_torch_s": "import torch"}
    return {
        name: median(
            timed(subprocess.check_call, [sys.executable, "-c", code])[0] for _ in range(5)
        )
        for name, code in commands.items()
    }


def hundred_tasks():
    """Seconds and memory for each task, early and late in a run of 100 one-epoch tasks.

    Tasks 11 to 20 are timed on a copy of the method, in turn with tasks 91 to 100.
    """
    space, _ = prepared("mnist-permutation")
    data = splits.prepare(space.setup.data.but(limit=1000, task_count=100), Path("data/raw"), None)
    benchmark, found = Benchmark(data, find_device()), {}
    setup = space.setup.but(training=space.setup.training.but(epochs=1))
    for name in ("sn", "ewc", "mwc", "rewc", "lwf", "rec", "rec-plus"):
        job = Job(setup, 0, *space.params.method("mnist-permutation", name))
        method = job.method(benchmark)
        early, late, megabytes = [], [], []
        for task in range(1, 101):
            if task == 11:
                young = copy.deepcopy(method)
            if task > 90:
                early.append(timed(sequence.learn_task, benchmark, [young], task - 80)[0])
            late.append(timed(sequence.learn_task, benchmark, [method], task)[0])
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
        for label, times, sizes in (
            ("tasks_11_to_20", early, megabytes[10:20]),
            ("tasks_91_to_100", late[90:], megabytes[90:]),
        ):
            found[f"{name}_{label}"] = {"seconds": round(median(times), 3), "mb": round(max(sizes))}
    return found


CASES = {
    "ewc_mnist": ewc_mnist,
    "ewc_floor": ewc_floor,
    "rec_mnist": lambda: one_run("mnist-permutation", "rec"),
}
if ON_GPU:
    CASES["ewc_mnist_20_seeds"] = lambda: one_run("mnist-permutation", "ewc", 20)
    CASES["ewc_cifar100"] = lambda: one_run("cifar100", "ewc")
else:
    CASES["rec_plus_mnist"] = lambda: one_run("mnist-permutation", "rec-plus")
    CASES["ewc_mnist_4_seeds"] = lambda: one_run("mnist-permutation", "ewc", 4)
    others = each_method, cifar_network, start_up, hundred_tasks, commands.many_classes
    others += fine_tuning.rec_plus_task, fine_tuning.er_vit
    others += commands.pipeline, commands.digits, commands.photos
    CASES |= {case.__name__: case for case in others}

if __name__ == "__main__":
    own_process()
    results = read_json(RESULTS) if RESULTS.exists() else {}
    section = results.setdefault("cuda", {}) if ON_GPU else results
    for case in sys.argv[1:] or CASES:
        with precision(find_device(), training=True):  # the peers' too
            section[case] = CASES[case]() | {"machine": describe_machine()}
        print(case, section[case], flush=True)
        write_json(RESULTS, results)
