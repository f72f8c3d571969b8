import math
from dataclasses import replace

import pytest
import torch
import toys
from torch.nn import functional as F

from lifelong.data.examples import Batch
from lifelong.importance.diagonal import fisher, mas, mean_size
from lifelong.importance.memory import Importance, Memory
from lifelong.importance.signals import fisher_probe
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
def test_fault_1_the_fisher_equals_a_per_example_autograd_loop(kind):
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
    found = mean_size(net, examples, label_probe, torch.square)
    torch.testing.assert_close(found, {n: g.square().mean(0) for n, g in each.items()}, **CLOSE)


@pytest.mark.parametrize("basis", ["channels", "kronecker"])
@pytest.mark.parametrize("kind", ["linear", "conv", "batch-norm", "strided", "wide-input"])
def test_the_fisher_in_a_kronecker_basis_equals_the_loop(kind, basis):
    # So few weights for its inputs that the input factor is split in two.
    net = toys.net(toys.MLP.but(linears=(2,))) if kind == "wide-input" else toys.module(kind)
    memory = Memory().updated(net, EXAMPLES, Importance(basis=basis), 0)
    found = mean_size(net, EXAMPLES, label_probe, torch.square, memory.bases)
    bases = memory.penalty(net, 1).bases
    assert len(bases) >= 3
    for name, gradients in one_by_one(net, EXAMPLES, F.cross_entropy).items():
        turned = gradients.flatten(1) @ toys.kron(bases.get(name, [torch.eye(gradients.shape[1])]))
        torch.testing.assert_close(found[name].flatten(), turned.square().mean(0), **CLOSE)


def test_the_probe_has_the_covariance_of_the_gradient_under_the_models_labels():
    logits, foreign = torch.tensor([2.0, 0, -1, 5]), torch.tensor([False, False, False, True])
    probe = fisher_probe(0, torch.device("cpu"))
    vectors = probe(logits.repeat(40_000, 1), Batch(None, None, None, foreign))
    chance = logits.masked_fill(foreign, -math.inf).softmax(0)
    exact = chance.diag() - chance.outer(chance)
    torch.testing.assert_close(vectors.T @ vectors / 40_000, exact, rtol=0, atol=3e-3)


def test_the_fisher_equals_the_exact_one_in_expectation_and_needs_no_labels():
    net, exact = toys.net(), 0
    chances = net(EXAMPLES.images).softmax(1).detach()
    for label in range(4):
        labelled = replace(EXAMPLES, labels=torch.full((7,), label))
        each = one_by_one(net, labelled, F.cross_entropy)
        gradients = torch.cat([g.flatten(1) for g in each.values()], dim=1)
        exact += chances[:, label] @ gradients.square() / 7
    found = fisher(net, labelled[torch.arange(7).repeat(2000)], seed=0)
    found = torch.cat([values.flatten() for values in found.values()])
    torch.testing.assert_close(found, exact, rtol=0.1, atol=1e-7)


def test_fault_2_importance_passes_and_evaluation_leave_batch_norm_statistics_alone():
    net = toys.module("batch-norm").train()
    net.conv1_norm.eval()
    before, modes = toys.snapshot(net), [module.training for module in net.modules()]
    fisher(net, EXAMPLES, 0)
    mas(net, EXAMPLES)
    Memory().updated(net, EXAMPLES, Importance(basis="kronecker"), 0)
    evaluation.accuracy(net, EXAMPLES)
    toys.assert_same(net.state_dict(), before)
    assert [module.training for module in net.modules()] == modes
    assert all(parameter.grad is None for parameter in net.parameters())
