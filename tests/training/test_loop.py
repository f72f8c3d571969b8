import copy
from dataclasses import replace

import pytest
import torch
import toys

from lifelong.errors import InputError
from lifelong.importance.memory import Importance, Memory
from lifelong.nets.network import seeded
from lifelong.settings import Training
from lifelong.training.fast.dense import Dense
from lifelong.training.fit import Fit, cross_entropy
from lifelong.training.gradients import Autograd
from lifelong.training.loop import Run, stack_key, train, train_together
from lifelong.training.objective import Objective

EXAMPLES = toys.examples(40)
TRAINING = Training(rate=0.02, epochs=3, batch=16)


def trained_by_torch(fit):
    net, how, generator = copy.deepcopy(fit.net), fit.training, toys.generator(fit.seed)
    if how.optimizer == "sgd":
        theirs = torch.optim.SGD(net.parameters(), how.rate, momentum=0.9)
    elif how.optimizer == "adam":
        theirs = torch.optim.Adam(net.parameters())
    else:
        matrices = {"params": [p for p in net.parameters() if p.dim() > 1]}
        spared = {"params": [p for p in net.parameters() if p.dim() == 1], "weight_decay": 0}
        theirs = torch.optim.AdamW([matrices, spared], weight_decay=how.weight_decay)
    for step, rows in enumerate(torch.cat([fit.shuffle(generator) for _ in range(3)])):
        for group in theirs.param_groups:
            group["lr"] = how.rate * (1 - step / 9 if how.schedule == "linear" else 1)
            # Kingma and Ba's faster form, which ours is, adds ε before the bias correction.
            group["eps"] = 1e-8 / (1 - 0.999 ** (step + 1)) ** 0.5
        theirs.zero_grad()
        fit.loss(net, EXAMPLES.batch(rows)).backward()
        if how.clip:
            torch.nn.utils.clip_grad_norm_(net.parameters(), how.clip)
        theirs.step()
    return net


@pytest.mark.parametrize("kind", ["linear", "conv", "depthwise"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
@pytest.mark.parametrize(("schedule", "clip"), [("linear", 0.3), ("constant", None)])
def test_the_loop_equals_torch_optim(kind, optimizer, schedule, clip):
    training = TRAINING.model_copy(
        update={"optimizer": optimizer, "schedule": schedule, "clip": clip, "weight_decay": 0.5}
    )
    fit = Fit(toys.module(kind), EXAMPLES, training, 5)
    plain = trained_by_torch(fit)
    train(fit)
    torch.testing.assert_close(toys.flat(fit.net), toys.flat(plain), rtol=0, atol=2e-5)


@pytest.mark.parametrize("rotated", [False, True])
def test_adamw_decays_the_weights_themselves_under_a_kronecker_penalty_of_no_strength(rotated):
    training = TRAINING.but(optimizer="adamw", weight_decay=0.5)
    anchor, fit = toys.net(seed=1), Fit(toys.net(), EXAMPLES, training, 0)
    penalty = (
        Memory().updated(anchor, EXAMPLES, Importance(basis="kronecker"), 0).penalty(anchor, 0)
    )
    if rotated:  # Adam's own step depends on the basis, so the decay is taken alone
        fit = replace(fit, loss=lambda net, batch: 0 * net(batch.inputs).sum())
    else:  # Adam commutes with a change of the units' order
        bases = {n: [torch.eye(len(b)).roll(1, 0) for b in own] for n, own in penalty.bases.items()}
        penalty = replace(penalty, bases=bases)
    plain = trained_by_torch(fit)
    train(replace(fit, penalty=penalty))
    torch.testing.assert_close(toys.flat(fit.net), toys.flat(plain), rtol=0, atol=2e-5)
    assert not torch.allclose(plain.head.weight, toys.net().head.weight, rtol=0.02)


def test_dropout_follows_the_fits_seed_and_leaves_the_hosts_stream_alone():
    def weights(seed, host_seed, network=toys.DROPPING):
        fit = Fit(toys.net(network), EXAMPLES, TRAINING, seed, order=lambda _: torch.arange(40))
        with seeded(host_seed):
            state = torch.get_rng_state()
            train(fit)
            assert torch.equal(torch.get_rng_state(), state)
        return toys.flat(fit.net)

    toys.assert_same(weights(0, 1), weights(0, 2))
    assert not torch.equal(weights(0, 1), weights(1, 1))
    toys.assert_same(weights(0, 1, toys.OWN), weights(1, 1, toys.OWN))


@pytest.mark.parametrize("own_outputs", [False, True])
def test_the_dense_fast_path_equals_autograd(own_outputs):
    task = torch.tensor([0, 0, 1, 1])
    examples = replace(EXAMPLES, mask=task[:, None] != task if own_outputs else None)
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
    assert torch.equal(net.backbone.conv2.weight, before.backbone.conv2.weight)
    assert not torch.equal(net.backbone.fc1.weight, before.backbone.fc1.weight)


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
