"""Tiny networks, examples and benchmarks that the tests share."""

from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from lifelong.config import BenchmarkSetup, ScenarioSetup
from lifelong.data.examples import Examples
from lifelong.data.sources.source import Source
from lifelong.data.tasks import Benchmark
from lifelong.methods import find
from lifelong.nets.architecture import Blueprint
from lifelong.nets.network import Net
from lifelong.study.jobs import Job
from lifelong.study.retraining import base_networks
from lifelong.study.sequence import first_networks, learn_task
from lifelong.training.device import find_device
from lifelong.tuning import Tuner

SHAPE = (2, 4, 4)
MLP = Blueprint(linears=(12, 8))
CONV = Blueprint(convs=(4, 6), kernel=3, pools=(1,), linears=(8,))
POOLED = CONV.but(global_pool=True)
TRAINING = {"rate": 0.05, "epochs": 3, "batch": 16}

RATE = {"rate": 0.05}
STRENGTH = RATE | {"strength": 10}
SPARSE = STRENGTH | {"l1": 1e-4, "l21": 1e-4}
SEARCH = RATE | {"updates": 2, "children": 2, "child_epochs": 0.5}
REC = {"regularize": SPARSE, "expand": SEARCH, "compress": RATE | {"weight": 0.01}}
METHODS = {
    "sn": RATE,
    "net2net": RATE | {"units": 2},
    "ewc": STRENGTH,
    "net2net-ewc": STRENGTH | {"units": 2},
    "ewc-l1": STRENGTH | {"l1": 1e-4},
    "ewc-l21": STRENGTH | {"l21": 1e-4},
    "mwc": SPARSE,
    "mwc-long": SPARSE,
    "den": RATE | {"units": 3},
    "rewc": STRENGTH,
    "lwf": RATE | {"weight": 1},
    "gem": RATE | {"memory": 8, "margin": 0.5},
    "pgn": RATE,
    "joint": RATE,
    "rec": REC,
    "rec-all": REC | {"expand": SEARCH | {"reward": "all"}},
    "rec-plus": {
        "importance": {"basis": "kronecker"},
        "regularize": STRENGTH | {"old_outputs": 1},
        "expand": SEARCH | {"free": True},
        "compress": RATE | {"loss": "kl"},
    },
    "rec-rehearsing": REC
    | {"regularize": STRENGTH | {"rehearse": 1}, "rehearsal": {"clusters": 2, "rank": 8}},
}
RETRAINERS = {
    "scratch": {"rate": 0.02},
    "finetune": {"rate": 0.02},
    "ewc": {"rate": 0.02, "strength": 0.1},
    "mas": {"rate": 0.02, "strength": 1e-4},
    "selfless": {"rate": 0.02, "strength": 1e-4, "inhibition": 1e-4},
    "boostnet": {"rate": 0.02},
    "frostnet": {"rate": 0.02},
}


@pytest.fixture(autouse=True)
def cpu_only(monkeypatch):
    """Where this is imported, a GPU goes unnoticed."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    find_device.cache_clear()
    yield
    find_device.cache_clear()


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=generator(seed))


def examples(count=32, classes=range(4), seed=0, shape=SHAPE, device="cpu", noise=0.5):
    """Noisy copies of one pattern for each class."""
    labels = torch.tensor(classes).repeat(count)[:count]
    images = randn(16, *shape, seed=99)[labels] + noise * randn(count, *shape, seed=seed)
    return Examples(images.to(device), labels.to(device))


def scrambled(module, seed=0):
    """The module with seeded weights, biases and BatchNorm statistics, none of them trivial."""
    draws = generator(seed)
    for name, tensor in module.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.5, 1.5, generator=draws)
        elif tensor.is_floating_point():
            scale = tensor[0].numel() ** -0.5 if tensor.dim() > 1 else 0.3
            tensor.normal_(0.2 * (tensor.dim() == 1), scale, generator=draws)
    return module


def net(blueprint=MLP, seed=0, batch_norm=False, device="cpu"):
    return scrambled(Net(blueprint.architecture(SHAPE, 4, batch_norm)), seed).to(device)


class Attending(nn.Module):
    """Treats an image as eight tokens of four numbers."""

    def __init__(self, batch_first=True):
        super().__init__()
        self.embed, self.norm, self.head = nn.Linear(4, 6), nn.LayerNorm(6), nn.Linear(6, 4)
        self.attention = nn.MultiheadAttention(6, 2, batch_first=batch_first)

    def forward(self, inputs):
        axis = int(self.attention.batch_first)
        tokens = self.embed(inputs.reshape(-1, 8, 4).movedim(1, axis))
        return self.head(self.norm(tokens + self.attention(tokens, tokens, tokens)[0]).mean(axis))


def _tied():
    first, second = nn.Linear(6, 6), nn.Linear(6, 6)
    second.weight = first.weight
    layers = nn.Linear(32, 6), nn.Tanh(), first, nn.Tanh(), second, nn.Linear(6, 4)
    return nn.Sequential(nn.Flatten(), *layers)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.twice, self.head = nn.Linear(32, 6), nn.Linear(6, 6), nn.Linear(6, 4)

    def forward(self, inputs):
        return self.head(self.twice(self.twice(self.embed(inputs.flatten(1))).tanh()))


def _convolving(*layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 4))


MODULES = {
    "linear": net,
    "conv": lambda: net(CONV),
    "batch-norm": lambda: net(CONV, batch_norm=True),
    "in-place-relu": lambda: _convolving(nn.Conv2d(2, 4, 3), nn.ReLU(inplace=True)),
    "strided": lambda: _convolving(nn.Conv2d(2, 4, (3, 2), (2, 1), (1, 0), bias=False), nn.Tanh()),
    "depthwise": lambda: _convolving(nn.Conv2d(2, 4, 3, groups=2), nn.GroupNorm(2, 4), nn.GELU()),
    "attention": Attending,
    "tied": _tied,
    "called-twice": Recurrent,
}


def module(kind, seed=0):
    return scrambled(MODULES[kind](), seed)


def flat(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])


def kron(bases):
    """The one matrix that turns a flattened parameter as the bases turn its axes."""
    return reduce(torch.kron, [basis.contiguous() for basis in bases])


def snapshot(module):
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def source():
    """A data set of six classes, with 20 training and 5 test images of each."""
    images = np.random.default_rng(0).integers(0, 256, (150, 1, 6, 6), np.uint8)
    labels = np.arange(150) % 6
    return Source(images[:120], labels[:120], images[120:], labels[120:], list("abcdef"))


def _stored(prefix, part):
    return {f"{prefix}/images": part.images, f"{prefix}/labels": part.labels}


def data(kind="classes", tasks=3):
    """A benchmark as it is saved: two new classes a task, or four classes with pixels permuted."""
    tensors, plan = {}, {"shift": 0, "flip": False, "rows": {}, "shared_head": kind != "classes"}
    own = list(pairwise(range(0, 2 * tasks + 1, 2)))
    plan["classes"] = own if kind == "classes" else [(0, 4)] * tasks
    for seed, (split, count) in enumerate({"train": 48, "validation": 20, "test": 24}.items()):
        if kind == "classes":
            whole = examples(count * tasks, range(2 * tasks), seed, noise=1)
            whole = whole[whole.labels.argsort(stable=True)]
            plan["rows"][split] = list(pairwise(range(0, count * tasks + 1, count)))
        else:
            whole, plan["rows"][split] = examples(count, seed=seed), [(0, count)] * tasks
        tensors |= _stored(split, whole)
    if kind != "classes":
        orders = [torch.randperm(16, generator=generator(task)) for task in range(tasks)]
        tensors["permutations"] = torch.stack(orders)
    return tensors, plan


def benchmark(kind="classes", tasks=3):
    return Benchmark(*data(kind, tasks), find_device())


@cache
def _first(kind, tasks, network, seed, device):
    named = {"source": "sample", "tasks": kind}
    job = Job(BenchmarkSetup(network=network, seeds=[seed], data=named, training=TRAINING), seed)
    return replace(job, start=first_networks(data(kind, tasks), [job])[0])


def job(name, kind="classes", tasks=3, network=MLP, seed=0, **changes):
    """A method on the first task's network; a dict among the changes updates a chain's step."""
    learner, values = find("rec" if "expand" in METHODS[name] else name), dict(METHODS[name])
    for key, value in changes.items():
        values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
    first = _first(kind, tasks, network, seed, find_device())
    return replace(first, learner=learner, settings=learner.Settings(**values))


def learnt(name, upto, kind="classes", tasks=3, **changes):
    """A method after its first `upto` tasks, and the benchmark."""
    method, tasks_of = job(name, kind, tasks, **changes).method(), benchmark(kind, tasks)
    for number in range(1, upto + 1):
        learn_task(tasks_of, [method], number)
    return method, tasks_of


def scenario_data():
    """A retraining scenario as it is saved: classes 0 and 1 are old, 2 and 3 new."""
    tensors = {}
    for age, classes in (("old", range(2)), ("new", range(2, 4))):
        for seed, (split, count) in enumerate({"train": 48, "validation": 20, "test": 24}.items()):
            tensors |= _stored(f"{age}/{split}", examples(count, classes, seed))
    return tensors, {"outputs": 4}


@cache
def _base(device):
    training = TRAINING | {"optimizer": "adam", "rate": 0.02, "epochs": 12, "patience": 12}
    change = {"source": "sample", "change": "split"}
    job = Job(ScenarioSetup(network=CONV, seeds=[0], data=change, training=training), 0)
    return replace(job, start=base_networks(scenario_data(), [job])[0])


def retraining_job(name, **changes):
    learner = find(name, "lifelong.retraining.methods")
    settings = learner.Settings(**RETRAINERS[name] | changes)
    return replace(_base(find_device()), learner=learner, settings=settings)


def tuner(data, make, seeds=(0,), count=1):
    """Searches `data` on the first `count` seeds, with the jobs of `make(name, **point)`."""

    def method(_, name, point):
        return (made := make(name, **point)).learner, made.settings

    setup = make("ewc").setup.but(seeds=list(seeds))
    space = SimpleNamespace(
        prepare=lambda: data,
        setup=setup,
        retraining=isinstance(setup, ScenarioSetup),
        benchmark="toy",
        params=SimpleNamespace(method=method),
    )
    return Tuner(space, count)
