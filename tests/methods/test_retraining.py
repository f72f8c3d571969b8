"""The methods of "Frosting Weights", on two tasks of which the second has the old examples."""

import math

import pytest
import torch
import toys

from lifelong.importance.diagonal import fisher, mas
from lifelong.methods.selfless import coupling, inhibition
from lifelong.nets.network import count_parameters
from lifelong.study.sequence import whole_runs
from lifelong.training.loop import train, train_together


def started(name, **changes):
    """A method, its second task, and a copy of its base with the new classes' rows."""
    scenario = toys.scenario()
    method = toys.taught(toys.retraining_job(name, **changes), scenario, 1)
    return method, method.begin(scenario.task(2)), method.net.copy()


def records_of(name):
    return whole_runs(toys.scenario(), [toys.retraining_job(name)])[0][1]["tasks"]


def test_the_base_knows_the_old_classes_only():
    old, new = records_of("base")[1]["accuracy"]
    assert old > 0.9 and new < 0.1


@pytest.mark.parametrize("name", toys.RETRAINERS)
def test_every_method_learns_the_new_classes_and_only_boostnet_grows(name):
    first, last = records_of(name)
    assert min(last["accuracy"]) > 0.7
    assert last["params"] == first["params"] * (2 if name == "boostnet" else 1)


@pytest.mark.parametrize("name", ["scratch", "finetune"])
def test_scratch_starts_anew_and_finetune_from_the_base(name):
    method, task, base = started(name)
    fit = next(method.learn(task))
    assert torch.equal(toys.flat(fit.net), toys.flat(base)) == (name == "finetune")
    assert fit.penalty is None
    assert (fit.examples.labels[fit.order(toys.generator())] >= 2).tolist() == [False, True] * 24


@pytest.mark.parametrize("name", ["ewc", "mas", "selfless"])
def test_the_penalty_holds_the_base_by_its_importance_for_the_old_examples(name):
    method, task, base = started(name)
    penalty, [old] = next(method.learn(task)).penalty, task.old
    toys.assert_same(penalty.anchor, dict(base.named_parameters()))
    base.set_head(base.head.weight[:2], base.head.bias[:2])
    seed = method.seed_for(toys.scenario().task(1), "fisher")
    expected = fisher(base, old, seed) if name == "ewc" else mas(base, old)
    for key in ("head.weight", "head.bias"):
        expected[key] = torch.cat([expected[key], torch.zeros_like(expected[key])])
    assert old.labels.unique().tolist() == [0, 1]
    torch.testing.assert_close(penalty.importance, expected)


def test_selfless_inhibition_is_the_papers_sum_over_pairs_of_neurons():
    hidden, importance = toys.randn(9, 12).relu(), toys.randn(12, seed=1).abs()
    expected = sum(
        (hidden[:, i] * hidden[:, j]).mean()
        * math.exp(-((i - j) ** 2) / (2 * 2**2) - importance[i] - importance[j])
        for i in range(12)
        for j in range(12)
        if i != j
    )
    torch.testing.assert_close(inhibition(hidden, coupling(importance)), expected)


def test_selfless_adds_the_weighted_inhibition_to_the_loss():
    def loss(weight):
        method, task, _ = started("selfless", inhibition=weight)
        fit = next(method.learn(task))
        return fit.loss(fit.net, next(task.examples.batches(96))).item()

    none, some, twice = map(loss, (0, 1000, 2000))
    assert some > none and twice - none == pytest.approx(2 * (some - none), rel=0.01)


@pytest.mark.parametrize("boosting", ["residual", "logits"])
def test_boostnet_leaves_the_base_untouched_and_its_booster_can_be_smaller(boosting):
    method, task, base = started("boostnet", boosting=boosting, width=0.5)
    train_together([method.learn(task)])
    head, width = method.net.head, base.width
    toys.assert_same(method.net.backbone.state_dict(), base.backbone.state_dict())
    weight = head.base.weight if boosting == "residual" else head.weight[:, :width]
    toys.assert_same(weight, base.head.weight)
    assert count_parameters(method.net) < 1.5 * count_parameters(base)
    assert (head.booster.weight if boosting == "residual" else head.weight[:, width:]).any()


def test_frostnet_trains_weights_and_factors_and_ends_as_a_plain_network():
    method, task, base = started("frostnet")
    steps = method.learn(task)
    fit = next(steps)
    assert count_parameters(fit.net) > 1.8 * count_parameters(base)
    assert all(parameter.requires_grad for parameter in fit.net.parameters())
    train(fit)
    assert next(steps, None) is None
    assert list(method.net.state_dict()) == list(base.state_dict())
