from dataclasses import replace

import pytest
import torch
import toys
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.importance.memory import Importance, Memory
from lifelong.settings import Training
from lifelong.training.fit import Fit, cross_entropy
from lifelong.training.gradients import Autograd, Dense
from lifelong.training.loop import Run, stack_key, train, train_together
from lifelong.training.objective import Objective

EXAMPLES = toys.examples(40)
TRAINING = Training(rate=0.02, epochs=3, batch=16)


@pytest.mark.parametrize("kind", ["linear", "conv"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize(("schedule", "clip"), [("linear", 0.3), ("constant", None)])
def test_the_loop_equals_torch_optim(kind, optimizer, schedule, clip):
    training = TRAINING.model_copy(
        update={"optimizer": optimizer, "schedule": schedule, "clip": clip}
    )
    fit, plain = Fit(toys.module(kind), EXAMPLES, training, 5), toys.module(kind)
    train(fit)

    if optimizer == "sgd":
        theirs = torch.optim.SGD(plain.parameters(), 0.02, momentum=0.9)
    else:
        theirs = torch.optim.Adam(plain.parameters(), 0.02)
    generator = toys.generator(5)
    for step, rows in enumerate(torch.cat([fit.shuffle(generator) for _ in range(3)])):
        group = theirs.param_groups[0]
        group["lr"] = 0.02 * (1 - step / 9 if schedule == "linear" else 1)
        # Kingma and Ba's faster form, which ours is, adds ε before the bias correction.
        group["eps"] = 1e-8 / (1 - 0.999 ** (step + 1)) ** 0.5
        theirs.zero_grad()
        F.cross_entropy(plain(EXAMPLES.images[rows]), EXAMPLES.labels[rows]).backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(plain.parameters(), clip)
        theirs.step()
    torch.testing.assert_close(toys.flat(fit.net), toys.flat(plain), rtol=0, atol=2e-5)


@pytest.mark.parametrize("own_outputs", [False, True])
def test_the_dense_fast_path_equals_autograd(own_outputs):
    task = torch.tensor([0, 0, 1, 1])
    examples = replace(EXAMPLES, foreign=task[:, None] != task if own_outputs else None)
    fast = Run([Fit(toys.net(), examples, TRAINING, 0)])
    plain = Run([Fit(toys.net(), examples, TRAINING, 0, lambda *given: cross_entropy(*given))])
    assert (type(fast.differentiate), type(plain.differentiate)) == (Dense, Autograd)
    assert sum(fast) == sum(plain) == 9
    torch.testing.assert_close(fast.layout.weights, plain.layout.weights)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("basis", ["diagonal", "kronecker"])
def test_stacked_fits_equal_separate_ones(basis, optimizer):
    def fit(seed):
        net = toys.net(seed=seed)
        memory = Memory().updated(net, EXAMPLES, Importance(basis=basis), seed)
        penalty = memory.penalty(net, 5 * seed, 1e-3 * (seed == 1), 1e-3 * (seed == 2))
        training = TRAINING.but(rate=0.01 * (seed + 1), optimizer=optimizer)
        return Fit(net, EXAMPLES, training, seed, penalty=penalty)

    stacked = [fit(seed) for seed in range(3)]
    assert len(set(map(stack_key, stacked))) == 1
    list(Run(stacked))
    for seed, ours in enumerate(stacked):
        train(alone := fit(seed))
        # Adam magnifies the rounding in directions that have next to no gradient.
        error = (toys.flat(ours.net) - toys.flat(alone.net)).abs()
        assert error.quantile(1 if optimizer == "sgd" else 0.9) < 1e-4


def test_fits_that_differ_in_more_than_values_are_not_stacked():
    fit = Fit(toys.net(), EXAMPLES, TRAINING, 0)
    changes = [
        {"net": toys.net(toys.MLP.but(linears=(5,)))},
        {"examples": toys.examples(40, seed=1)},
        {"training": TRAINING.but(epochs=1)},
        {"rates": {"head.bias": 0.0}},
        {"stop": lambda: False},
        {"loss": lambda net, batch: net(batch.inputs).sum()},
    ]
    fits = [fit, *(replace(fit, **change) for change in changes)]
    assert len(set(map(stack_key, fits))) == len(fits)


def test_an_epoch_shows_every_example_and_a_part_of_one_takes_its_share_of_steps():
    fit = Fit(toys.net(), EXAMPLES, TRAINING.but(epochs=1.5), 0)
    order = fit.shuffle(toys.generator())
    assert order.shape == (3, 16) and order.unique().tolist() == list(range(40))
    assert sum(Run([fit])) == 5


def test_a_rate_of_zero_freezes_a_layer_or_a_single_weight():
    net, before = toys.net(toys.CONV), toys.net(toys.CONV)
    rates = {"head.bias": torch.tensor([0.0, 1, 0, 1])}
    train(Fit(net, EXAMPLES, TRAINING.but(conv_rate=0), 0, rates=rates))
    assert (net.head.bias != before.head.bias).tolist() == [False, True, False, True]
    assert torch.equal(net.conv2.weight, before.conv2.weight)
    assert not torch.equal(net.fc1.weight, before.fc1.weight)


def test_a_methods_own_code_may_use_autograd_in_a_dense_step():
    def slope(values):
        leaf = values.clone().requires_grad_()
        return torch.autograd.grad(leaf.square().sum(), leaf)[0]

    def weights(**changes):
        train(fit := Fit(toys.net(), EXAMPLES, TRAINING, 0, **changes))
        return toys.flat(fit.net)

    for field, use in (
        ("steer", lambda of: lambda gradient: gradient.add_(of(gradient))),
        ("loss", lambda of: Objective((lambda logits, _: of(logits),))),
    ):
        toys.assert_same(weights(**{field: use(slope)}), weights(**{field: use(lambda x: 2 * x)}))


def test_divergence_is_an_error_that_names_the_rate():
    training = Training(rate=1e20, clip=None)
    with pytest.raises(InputError, match=r"rate 1e\+20"):
        train(Fit(toys.net(), EXAMPLES, training, 0))


def test_methods_go_on_only_when_their_fits_are_trained():
    moved = []

    def method(rounds):
        for _ in range(rounds):
            yield []
            yield Fit(net := toys.net(), EXAMPLES, TRAINING, 0)
            moved.append(not torch.equal(toys.flat(net), toys.flat(toys.net())))

    train_together([method(1), method(3), method(0)])
    assert moved == [True] * 4
