from collections import Counter

import pytest
import torch
import toys
from torch import nn

from lifelong.nets.architecture import Blueprint, Spec
from lifelong.nets.backbones import on_module
from lifelong.nets.blocks import blocks
from lifelong.nets.prefix import freeze
from lifelong.study.sequence import learn_task

SKIPPING = Blueprint(backbone="toys:skipping")
SIZES = toys.FEW | {"train": 16}


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr("lifelong.training.gradients.has_fast_bfloat16", lambda _: False)


def second_task(network, frozen):
    """The weights before and after it, and how many examples the first block was run on."""
    method, benchmark = toys.learnt("sn", 1, network=network, sizes=SIZES)
    method.training, seen = method.training.but(frozen=frozen), Counter()
    first = method.net.get_submodule(blocks(method.net)[0])
    layer = next(own for own in first.modules() if isinstance(own, nn.Linear | nn.Conv2d))
    forward, before = layer.forward, toys.snapshot(method.net)

    def counting(inputs):
        seen[len(inputs)] += len(inputs)
        return forward(inputs)

    # A hook would count the calls that a frozen block answers without running, too.
    layer.__class__ = type("Counting", (type(layer),), {"forward": staticmethod(counting)})
    learn_task(benchmark, [method], 2)
    assert method.net.prefix is None and all(p.requires_grad for p in method.net.parameters())
    return before, toys.snapshot(method.net), seen[SIZES["train"]]


@pytest.mark.parametrize(
    ("name", "frozen"),
    [("dense", 1), ("normed", 2), ("own", 2), ("resnet", 7), ("vit", 0.5), ("vit", 99)],
)
def test_frozen_blocks_run_once_for_each_example_and_change_no_result(name, frozen, monkeypatch):
    before, once, count = second_task(toys.NETWORKS[name], frozen)
    monkeypatch.setattr("lifelong.nets.prefix._checked", lambda *_: None)
    _, always, count_always = second_task(toys.NETWORKS[name], frozen)
    assert (count, count_always) == (16, 3 * 16)
    torch.testing.assert_close(once, always, rtol=0, atol=1e-4)
    moved = [not tensor.equal(before[key]) for key, tensor in once.items()]
    assert not any(moved[:2]) and moved[-1]


def test_a_long_skip_connection_makes_the_frozen_blocks_run_at_every_step():
    before, after, count = second_task(SKIPPING, 2)
    moved = {key.split(".")[-2] for key, tensor in after.items() if not tensor.equal(before[key])}
    assert (moved, count) == ({"third", "head"}, 3 * 16)
    net, inputs = toys.net(SKIPPING), toys.examples().images
    logits = net(inputs)
    assert len(freeze(net, 2)) == 4 and net.prefix is None
    toys.assert_same(net(inputs), logits)


class Checking(toys.Residual):
    def forward(self, inputs):
        hidden = self.third(self.second(self.stem(inputs.flatten(1))))
        assert len(hidden) == len(inputs)
        return self.head(hidden)


def test_a_module_that_cannot_be_entered_midway_is_frozen_all_the_same():
    net = on_module(Checking(), Spec(kind="module", name="checking", shape=toys.SHAPE))
    assert len(freeze(net, 1)) == 2 and net.prefix is None
