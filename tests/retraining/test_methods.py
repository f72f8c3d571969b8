import math
import pkgutil

import pytest
import torch
import toys

from lifelong.importance.diagonal import fisher, mas
from lifelong.nets.network import count_parameters
from lifelong.retraining import methods
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.methods.selfless import coupling, inhibition
from lifelong.retraining.scenario import Scenario
from lifelong.study.retraining import base_runs, retraining_runs
from lifelong.training.device import find_device
from lifelong.training.loop import train, train_together


def started(name, **changes):
    """A method, its buffer, and a copy of its base."""
    job, scenario = (
        toys.retraining_job(name, **changes),
        Scenario(*toys.scenario_data(), find_device()),
    )
    examples, validation = (
        [scenario.examples(age, split) for age in ("old", "new")]
        for split in ("train", "validation")
    )
    return job.method(), Buffer(*examples, validation), job.network()


def test_no_method_is_left_out_of_these_tests():
    assert {module.name for module in pkgutil.iter_modules(methods.__path__)} == set(
        toys.RETRAINERS
    )


def test_the_base_knows_the_old_classes_only():
    [run] = base_runs(toys.scenario_data(), [toys.retraining_job("finetune")])
    assert run["old"] > 0.9 and run["new"] < 0.1


@pytest.mark.parametrize("name", toys.RETRAINERS)
def test_every_method_learns_the_new_classes_and_only_boostnet_grows(name):
    [run] = retraining_runs(toys.scenario_data(), [toys.retraining_job(name)])
    assert min(run["old"], run["new"]) > 0.7
    assert run["params_last"] == run["params_first"] * (2 if name == "boostnet" else 1)


@pytest.mark.parametrize("name", ["scratch", "finetune"])
def test_scratch_starts_anew_and_finetune_from_the_base(name):
    method, buffer, base = started(name)
    fit = next(method.learn(buffer))
    assert torch.equal(toys.flat(fit.net), toys.flat(base)) == (name == "finetune")
    assert (fit.penalty, fit.order) == (None, buffer.order)


@pytest.mark.parametrize("name", ["ewc", "mas", "selfless"])
def test_the_penalty_holds_the_base_by_its_importance_for_the_old_examples(name):
    method, buffer, base = started(name)
    penalty = next(method.learn(buffer)).penalty
    expected = fisher(base, buffer.old, 0) if name == "ewc" else mas(base, buffer.old)
    assert buffer.old.labels.unique().tolist() == [0, 1]
    torch.testing.assert_close(penalty.importance, expected)
    toys.assert_same(penalty.anchor, dict(base.named_parameters()))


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
        method, buffer, _ = started("selfless", inhibition=weight)
        fit = next(method.learn(buffer))
        return fit.loss(fit.net, next(buffer.examples.batches(96))).item()

    none, some, twice = map(loss, (0, 1000, 2000))
    assert some > none and twice - none == pytest.approx(2 * (some - none), rel=0.01)


@pytest.mark.parametrize("boosting", ["residual", "logits"])
def test_boostnet_leaves_the_base_untouched_and_its_booster_can_be_smaller(boosting):
    method, buffer, base = started("boostnet", boosting=boosting, width=0.5)
    train_together([method.learn(buffer)])
    toys.assert_same(method.net.base.state_dict(), base.state_dict())
    assert count_parameters(method.net.booster) < count_parameters(base) / 2
    assert method.net.booster.head.weight.any()


def test_frostnet_trains_weights_and_factors_and_ends_as_a_plain_network():
    method, buffer, base = started("frostnet")
    steps = method.learn(buffer)
    fit = next(steps)
    assert count_parameters(fit.net) > 1.8 * count_parameters(base)
    assert all(parameter.requires_grad for parameter in fit.net.parameters())
    train(fit)
    assert next(steps, None) is None
    assert list(method.net.state_dict()) == list(base.state_dict())
