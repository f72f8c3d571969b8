import math
from dataclasses import replace

import pytest
import torch
import toys
from torch import nn
from torch.nn import functional as F

from lifelong.data.examples import Batch
from lifelong.importance.diagonal import fisher, mas, mean_size
from lifelong.importance.memory import Importance, Memory
from lifelong.importance.signals import Signals, fisher_probe
from lifelong.training import evaluation

EXAMPLES = toys.examples(7)
CLOSE = {"rtol": 1e-3, "atol": 1e-6}


def one_by_one(net, examples, loss):
    """Each parameter's gradients, stacked, from a backward pass for every example."""
    named = dict(net.eval().named_parameters())
    each = [
        torch.autograd.grad(loss(net(image[None]), label[None]), list(named.values()))
        for image, label in zip(examples.images, examples.labels, strict=True)
    ]
    return dict(zip(named, map(torch.stack, zip(*each, strict=True)), strict=True))


def label_probe(logits, batch):
    return logits.softmax(1) - F.one_hot(batch.labels, 4)


@pytest.mark.parametrize("kind", toys.MODULES)
def test_the_fisher_equals_a_per_example_autograd_loop(kind):
    net = toys.module(kind)
    found = fisher(net, EXAMPLES, seed=3)
    batch = next(EXAMPLES.batches(7))
    vectors = iter(fisher_probe(3, EXAMPLES.device)(evaluation.outputs(net, EXAMPLES), batch))
    each = one_by_one(net, EXAMPLES, lambda logits, _: (logits * next(vectors)).sum())
    torch.testing.assert_close(found, {n: g.square().mean(0) for n, g in each.items()}, **CLOSE)
    assert max((found[n] - g.mean(0).square()).max() for n, g in each.items()) > 1e-3


@pytest.mark.parametrize("kind", toys.MODULES)
def test_mas_equals_a_per_example_autograd_loop_over_several_batches(kind, monkeypatch):
    monkeypatch.setitem(evaluation.VALUES_AT_ONCE, "cpu", 3 * 32)
    net = toys.module(kind)
    found = mas(net, EXAMPLES)
    each = one_by_one(net, EXAMPLES, lambda logits, _: logits.square().sum())
    torch.testing.assert_close(found, {n: g.abs().mean(0) for n, g in each.items()}, **CLOSE)


@pytest.mark.parametrize("count", [7, 8])
def test_tokens_are_not_taken_for_examples_when_they_are_equally_many(count):
    net, examples = toys.scrambled(toys.Attending(batch_first=False)), toys.examples(count)
    each = one_by_one(net, examples, F.cross_entropy)
    found = mean_size(Signals(net, examples), label_probe, torch.square)
    torch.testing.assert_close(found, {n: g.square().mean(0) for n, g in each.items()}, **CLOSE)


def assert_memory_equals_the_loop(net, examples, basis):
    """Returns the layers that got bases."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lifelong.importance.memory.fisher_probe", lambda *_: label_probe)
        memory = Memory().updated(net, examples, Importance(basis=basis), 0)
    bases, each = memory.penalty(net, 1).bases, one_by_one(net, examples, F.cross_entropy)
    assert memory.diagonal.keys() == each.keys()
    for name, gradients in each.items():
        rotated = gradients.reshape(len(examples), *map(len, bases.get(name, ())), -1)
        for axis, matrix in enumerate(bases.get(name, ()), 1):
            rotated = (rotated.movedim(axis, -1) @ matrix).movedim(-1, axis)
        expected = rotated.square().mean(0).flatten()
        torch.testing.assert_close(memory.diagonal[name].flatten(), expected, **CLOSE)
        assert (memory.diagonal[name].flatten() - expected).norm() <= 1e-3 * expected.norm() + 1e-12
    return set(memory.bases)


@pytest.mark.parametrize("basis", ["channels", "kronecker"])
@pytest.mark.parametrize("kind", [*toys.MODULES, "wide-input"])
def test_the_fisher_in_a_kronecker_basis_equals_the_loop(kind, basis):
    # So few weights for its inputs that the input factor is split in two.
    net = toys.net(toys.MLP.but(linears=(2,))) if kind == "wide-input" else toys.module(kind)
    plain = {
        name
        for name, layer in net.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and getattr(layer, "groups", 1) == 1
    }
    # Attention's own projection is never called, and a tied weight goes by its first name.
    left_out = {"attention.out_proj", "5" * (kind == "tied"), "qkv" * (kind == "windows-first")}
    assert assert_memory_equals_the_loop(net, EXAMPLES, basis) == plain - left_out


@pytest.mark.parametrize("basis", ["diagonal", "kronecker"])
@pytest.mark.parametrize(("name", "layers"), [("resnet", 16), ("vit", 26)])
def test_the_fisher_of_timms_networks_equals_the_loop_for_any_number_of_examples(
    name, layers, basis
):
    net = toys.net(toys.NETWORKS[name])
    for count in (1, 5, 12):  # the ViT has five tokens
        found = assert_memory_equals_the_loop(net, toys.examples(count, shape=toys.RGB), basis)
        assert len(found) == (layers if basis == "kronecker" else 0)


def test_the_probe_has_the_covariance_of_the_gradient_under_the_models_labels():
    logits, mask = torch.tensor([2.0, 0, -1, 5]), torch.tensor([False, False, False, True])
    probe = fisher_probe(0, torch.device("cpu"))
    vectors = probe(logits.repeat(40_000, 1), Batch(None, None, None, mask[None]))
    softmax = logits.masked_fill(mask, -math.inf).softmax(0)
    exact = softmax.diag() - softmax.outer(softmax)
    torch.testing.assert_close(vectors.T @ vectors / 40_000, exact, rtol=0, atol=3e-3)


def test_the_fisher_equals_the_exact_one_in_expectation_and_needs_no_labels():
    net, exact = toys.net(), 0
    probabilities = net(EXAMPLES.images).softmax(1).detach()
    for label in range(4):
        labelled = replace(EXAMPLES, labels=torch.full((7,), label))
        each = one_by_one(net, labelled, F.cross_entropy)
        gradients = torch.cat([g.flatten(1) for g in each.values()], dim=1)
        exact += probabilities[:, label] @ gradients.square() / 7
    found = fisher(net, labelled[torch.arange(7).repeat(2000)], seed=0)
    found = torch.cat([values.flatten() for values in found.values()])
    torch.testing.assert_close(found, exact, rtol=0.1, atol=1e-7)


def test_importance_passes_and_evaluation_leave_batch_norm_statistics_alone():
    net = toys.module("batch-norm").train()
    net.backbone.conv1_norm.eval()
    before, modes = toys.snapshot(net), [module.training for module in net.modules()]
    fisher(net, EXAMPLES, 0)
    mas(net, EXAMPLES)
    Memory().updated(net, EXAMPLES, Importance(basis="kronecker"), 0)
    evaluation.accuracy(net, EXAMPLES)
    toys.assert_same(net.state_dict(), before)
    assert [module.training for module in net.modules()] == modes
    assert all(parameter.grad is None for parameter in net.parameters())


def test_a_network_with_nothing_to_train_has_no_importances():
    net = toys.net().requires_grad_(False)
    assert mas(net, EXAMPLES) == fisher(net, EXAMPLES, 0) == {}
