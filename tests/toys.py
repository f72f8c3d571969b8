"""Tiny networks, examples and benchmarks that the tests share."""

from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from lifelong.data.benchmark import Benchmark
from lifelong.data.examples import Examples
from lifelong.data.sources.source import Source
from lifelong.data.splits import gathered
from lifelong.methods import find
from lifelong.methods.rec import Merger
from lifelong.methods.rec.controller import Controller
from lifelong.nets.architecture import Blueprint
from lifelong.nets.backbones import create, is_pretrained
from lifelong.settings import Training, merged
from lifelong.study.jobs import Job
from lifelong.study.sequence import learn_task
from lifelong.study.setups import Setup
from lifelong.study.tuning import Tuner
from lifelong.training.device import find_device

SHAPE, RGB = (2, 4, 4), (3, 4, 4)
MLP = Blueprint(linears=(12, 8))
CONV = Blueprint(convs=(4, 6), kernel=3, pools=(1,), linears=(8,))
POOLED, NORMED = CONV.but(global_pool=True), CONV.but(batch_norm=True)
RESNET = Blueprint(backbone="test_resnet", pretrained=False, size=32)
VIT = RESNET.but(backbone="test_vit")
OWN, DROPPING = Blueprint(backbone="toys:Residual"), Blueprint(backbone="toys:dropping")
NETWORKS = {"dense": MLP, "conv": CONV, "normed": NORMED, "resnet": RESNET, "vit": VIT}
NETWORKS |= {"own": OWN, "dropping": DROPPING}
SIZES = {"train": 48, "validation": 20, "test": 24}  # of a task
FEW = {"train": 8, "validation": 4, "test": 4}
ENOUGH = FEW | {"train": 20}  # to measure a drift of the features on
TRAINING = {"rate": 0.05, "epochs": 3, "batch": 16}
PATIENT = {"optimizer": "adam", "rate": 0.02, "epochs": 12, "patience": 12}

RATE = {"rate": 0.05}
STRENGTH = RATE | {"strength": 10}
SPARSE = STRENGTH | {"l1": 1e-4, "l21": 1e-4}
BUFFER = RATE | {"buffer": 24}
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
    "rec-all": REC,
    "rec-plus": {
        "regularize": STRENGTH | {"old_outputs": 1},
        "expand": SEARCH | {"search": "controller"},
        "compress": RATE,
    },
    "rec-rehearsing": REC
    | {"regularize": STRENGTH | {"rehearse": 1}, "rehearsal": {"clusters": 2, "rank": 8}},
    "mas": RATE | {"strength": 1e-4},
    "selfless": RATE | {"strength": 1e-4, "inhibition": 1e-4},
    "finetune": RATE,
    "scratch": RATE,
    "boostnet": RATE | {"epochs": 6},
    "frostnet": RATE,
    "refit": {},
    "base": {},
    "unchanged": {},
    "er": BUFFER | {"rate": 0.1},
    "derpp": BUFFER | {"alpha": 0.1, "beta": 0.5},
    "icarl": BUFFER,
    "si": RATE | {"strength": 1},
    "ranpac": {"rank": 4, "width": 64},
    "slca": RATE | {"alignment_epochs": 1, "alignment_rate": 0.1},
}
FOR_STACKS = ("den", "pgn", "net2net", "net2net-ewc", "selfless", "scratch")
OWN_HEADS = ("er", "derpp", "icarl", "ranpac", "slca")  # they take none from class statistics
RETRAINERS = ("scratch", "finetune", "ewc", "mas", "selfless", "boostnet", "frostnet")


@pytest.fixture(autouse=True)
def cpu_only(monkeypatch):
    """Where this is imported, a GPU goes unnoticed."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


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


def shape_for(network):
    return RGB if network in (RESNET, VIT) else SHAPE


def net(network=MLP, seed=0, device="cpu"):
    return scrambled(create(network, shape_for(network), 0, list("abcd")), seed).to(device)


class Residual(nn.Module):
    """A user's own: three blocks and a head, and if `skip` a path round the second block."""

    def __init__(self, skip=False, dropout=0.0):
        super().__init__()
        self.stem, self.skip, self.head = nn.Linear(32, 10), skip, nn.Linear(10, 4)
        self.second, self.third = nn.Linear(10, 10), nn.Linear(10, 10)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs):
        first = self.stem(inputs.flatten(1)).relu()
        hidden = self.dropout(self.third(first + self.second(first).tanh()).tanh())
        return self.head(hidden + first if self.skip else hidden)


def dropping():
    return Residual(dropout=0.3)


def skipping():
    return Residual(skip=True)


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


class Windowed(nn.Module):
    """As in Swin, each example's two windows of four tokens go through attention as a batch."""

    def __init__(self):
        super().__init__()
        self.norm, self.qkv, self.head = nn.LayerNorm(4), nn.Linear(4, 18), nn.Linear(6, 4)

    def forward(self, inputs):
        parts = self.qkv(self.norm(self.split(inputs))).chunk(3, dim=-1)
        return self.head(self.merge(nn.functional.scaled_dot_product_attention(*parts)).mean(1))

    def split(self, inputs):
        return inputs.reshape(-1, 4, 4)

    def merge(self, windows):
        return windows.reshape(-1, 8, 6)


class WindowsFirst(Windowed):
    """All examples' first windows, and then their second ones."""

    def split(self, inputs):
        return torch.cat(inputs.unbind(1))

    def merge(self, windows):
        return torch.cat(windows.chunk(2), dim=1)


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
    "batch-norm": lambda: net(NORMED),
    "in-place-relu": lambda: _convolving(nn.Conv2d(2, 4, 3), nn.ReLU(inplace=True)),
    "strided": lambda: _convolving(nn.Conv2d(2, 4, (3, 2), (2, 1), (1, 0), bias=False), nn.Tanh()),
    "depthwise": lambda: _convolving(nn.Conv2d(2, 4, 3, groups=2), nn.GroupNorm(2, 4), nn.GELU()),
    "attention": Attending,
    "sequence-first": lambda: Attending(batch_first=False),
    "windows": Windowed,
    "windows-first": WindowsFirst,
    "tied": _tied,
    "called-twice": Recurrent,
}


def module(kind, seed=0):
    return scrambled(MODULES[kind](), seed)


def flat(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])


def kron(bases):
    """The one matrix that rotates a flattened parameter as the bases rotate its axes."""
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


def _part(classes, sizes=SIZES, **how):
    return {s: examples(n, classes, seed, **how) for seed, (s, n) in enumerate(sizes.items())}


def listed(classes, setting=None, sizes=SIZES, shape=SHAPE, noise=0.5, **plan):
    """Splits with a task for each range of classes."""
    parts = [_part(own, sizes, shape=shape, noise=noise) for own in classes]
    how = {"source": "folders", "tasks": list(map(str, range(len(parts)))), "setting": setting}
    return gathered(parts, list("abcdefgh"), how, **plan)


def data(kind="classes", tasks=3, setting=None, shape=SHAPE, sizes=SIZES):
    """A benchmark's splits: two new classes a task, or four classes with pixels permuted."""
    if kind == "classes":
        pairs = [range(2 * task, 2 * task + 2) for task in range(tasks)]
        return listed(pairs, setting, sizes, shape, noise=1)
    how = {"source": "sample", "tasks": kind, "task_count": tasks, "setting": setting}
    return gathered([_part(range(4), sizes, shape=shape)], list("abcd"), how)


def scenario_data():
    """A retraining scenario: classes 0 and 1 are old, 2 and 3 new."""
    return listed([range(2), range(2, 4)], "class", retraining=True)


def benchmark(*given, **how):
    return Benchmark(data(*given, **how), find_device())


def scenario():
    return Benchmark(scenario_data(), find_device())


def job(name, network=MLP, seed=0, training=None, **changes):
    """A dict among the changes updates a chain's step."""
    learner, preset = find(name, "lifelong.methods.rec", is_pretrained(network))
    usual = {} if learner is Merger else METHODS[name]
    settings = learner.Settings(**reduce(merged, (preset, usual, changes), {}))
    training = Training(**TRAINING | (training or {}))
    setup = Setup(data=None, network=network, training=training, seeds=[seed])
    return Job(setup, seed, learner, settings)


def retraining_job(name, **changes):
    gentler = {"rate": 0.02} | ({"strength": 0.1} if name == "ewc" else {})
    return job(name, NORMED, training=PATIENT, **(gentler if METHODS[name] else {}) | changes)


def taught(job, benchmark, upto=None):
    """The job's method after the first `upto` tasks, or after all."""
    method = job.method(benchmark)
    for number in range(1, (upto or benchmark.tasks) + 1):
        learn_task(benchmark, [method], number)
    return method


def learnt(name, upto, kind="classes", network=MLP, setting=None, sizes=SIZES, **changes):
    """A method after its first `upto` of three tasks, and the benchmark."""
    tasks = benchmark(kind, 3, setting, shape_for(network), sizes)
    return taught(job(name, network, **changes), tasks, upto), tasks


def always_propose(monkeypatch, plan):
    propose = Controller.propose
    monkeypatch.setattr(Controller, "propose", lambda *given: (plan, propose(*given)[1]))


def tuner(splits, make=job, seeds=(0,), count=1):
    """Searches `splits` on the first `count` seeds, with the jobs of `make(name, **point)`."""

    def method(_, name, point):
        return (made := make(name, **point)).learner, made.settings

    setup = make("ewc").setup.but(seeds=list(seeds))
    params = SimpleNamespace(setup=lambda _: setup, method=method, run=SimpleNamespace(source=None))
    return Tuner(params, "toy", splits, seeds[:count])
