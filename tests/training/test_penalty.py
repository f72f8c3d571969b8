"""Training under a penalty ends where L-BFGS puts the minimum of the paper's objective."""

import numpy as np
import pytest
import torch
import toys
from scipy.optimize import minimize
from torch import nn
from torch.nn import functional as F

from lifelong.importance.memory import Importance, Memory
from lifelong.settings import Training
from lifelong.training.fit import Fit
from lifelong.training.loop import train
from lifelong.training.penalty import Penalty

EXAMPLES = toys.examples(24, range(3), shape=(4,), noise=1.5)
ANCHOR, IMPORTANCE = toys.randn(3, 4, seed=1) / 2, toys.randn(3, 4, seed=2).square() + 0.3
BASES = [torch.linalg.qr(toys.randn(size, size)).Q for size in (3, 4)]
INHERITED = torch.tensor([1.0, 1, 0, 0]).repeat(3, 1)
STRENGTH, L1, L21 = 0.3, 0.12, 0.05


def minimiser(importance, rotated, l1, l21):
    """With θ = u − v and u, v ≥ 0, the l1 term is smooth."""
    rotation = toys.kron(BASES).double() if rotated else torch.eye(12).double()

    def objective(halves):
        halves = torch.tensor(halves, requires_grad=True)
        up, down = halves.view(2, 3, 4)
        weight = up - down
        value = F.cross_entropy(EXAMPLES.images.double() @ weight.T, EXAMPLES.labels)
        change = (weight - ANCHOR).flatten() @ rotation
        value += STRENGTH / 2 * (importance.flatten() * change**2).sum()
        value += (l21 * (weight**2 + ANCHOR**2).sqrt() + l1 * (up + down)).sum()
        return value.item(), torch.autograd.grad(value, halves)[0].numpy()

    found = minimize(objective, np.zeros(24), jac=True, bounds=[(0, None)] * 24, tol=1e-13).x
    return torch.tensor(found[:12] - found[12:]).float().view(3, 4)


def trained(penalty, optimizer, epochs=500):
    net = toys.scrambled(nn.Linear(4, 3, bias=False))
    training = Training(optimizer=optimizer, rate=0.05, epochs=epochs, batch=24, clip=None)
    train(Fit(net, EXAMPLES, training, 0, penalty=penalty))
    return net.weight.detach()


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize(
    ("equation", "rotated"), [(3, False), (3, True), (5, False), (5, True), (8, False)]
)
def test_penalty_steps_minimise_the_papers_objective(equation, rotated, optimizer):
    l1, l21 = (0, 0) if equation == 3 else (L1, L21)
    importance, bases = IMPORTANCE, {"weight": BASES} if rotated else {}
    inherited, weighted = None, (l1, l21)
    if equation == 8:
        importance, inherited = IMPORTANCE * INHERITED, {"weight": INHERITED}
        weighted = l1 * (1 - INHERITED), l21 * INHERITED
    expected = minimiser(importance, rotated, *weighted)
    given = {"weight": ANCHOR}, {"weight": importance}, STRENGTH, l1, l21, bases, inherited
    found = trained(Penalty(*given), optimizer)
    torch.testing.assert_close(found, expected, rtol=0, atol=5e-3 if rotated and l1 else 1e-3)
    if l1 and not rotated:
        assert (expected == 0).any() and torch.equal(found == 0, expected == 0)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("bases", [{}, {"weight": BASES}], ids=["plain", "rotated"])
def test_no_strength_makes_training_diverge(bases, optimizer):
    penalty = Penalty({"weight": ANCHOR}, {"weight": IMPORTANCE}, 1e12, bases=bases)
    torch.testing.assert_close(trained(penalty, optimizer, 5), ANCHOR)


def test_parameters_are_paired_by_name_not_by_position():
    net, anchor = toys.net(), {"head.bias": torch.arange(4.0), "backbone.fc1.bias": torch.ones(12)}
    importance = {name: torch.ones_like(anchor[name]) for name in reversed(anchor)}
    fit = Fit(net, toys.examples(), Training(), 0, penalty=Penalty(anchor, importance, 1e9))
    train(fit)
    torch.testing.assert_close({name: net.get_parameter(name) for name in anchor}, anchor)
    assert (
        net.backbone.fc2.bias != toys.net().backbone.fc2.bias
    ).any() and net.backbone.fc2.bias.abs().max() > 0.1


def test_a_penalty_for_another_shape_is_refused_not_broadcast():
    penalty = Penalty({"head.weight": torch.ones(1, 8)}, {}, 1)
    with pytest.raises(ValueError, match="head.weight"):
        train(Fit(toys.net(), toys.examples(), Training(), 0, penalty=penalty))


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_rate_of_zero_freezes_exactly_under_a_kronecker_penalty(optimizer):
    net, examples = toys.net(toys.CONV, seed=1), toys.examples()
    memory = Memory().updated(net, examples, Importance(basis="kronecker"), 0)
    penalty, before = memory.penalty(toys.net(toys.CONV), 1), toys.snapshot(net)
    free = toys.randn(4, 8) > 0
    rates = {"head.weight": free.float(), "backbone.conv1.weight": 0.0}
    train(Fit(net, examples, Training(optimizer=optimizer), 0, penalty=penalty, rates=rates))
    change = (net.head.weight - before["head.weight"]).abs()
    assert not change[~free].any() and change[free].mean() > 1e-3
    assert torch.equal(net.backbone.conv1.weight, before["backbone.conv1.weight"])
