"""The property that defines each of the simpler methods."""

import copy
from statistics import fmean

import pytest
import torch
import toys

from lifelong.data.benchmark import Benchmark
from lifelong.data.lazy import CPU
from lifelong.study.sequence import learn_task, records, whole_runs
from lifelong.training.evaluation import accuracy, outputs
from lifelong.training.fit import cross_entropy
from lifelong.training.loop import train

WIDE = toys.MLP.but(linears=(64,))


def second_fit(name, **changes):
    method, benchmark = toys.learnt(name, 1, **changes)
    return next(method.update(benchmark.task(2))), method, benchmark


def drift(name, kind="permutation", **changes):
    """How far the second task moves the probabilities on the first task's examples."""
    method, benchmark = toys.learnt(name, 1, kind, **changes)
    examples = benchmark.examples(1, "train")
    before = outputs(method.net, examples).softmax(1)
    learn_task(benchmark, [method], 2)
    return float((outputs(method.net, examples).softmax(1) - before).square().mean())


def test_sn_trains_on_the_new_task_alone():
    fit, method, _ = second_fit("sn")
    assert (fit.loss, fit.penalty, method.state()) == (cross_entropy, None, {})
    assert fit.examples.labels.unique().tolist() == [2, 3]


@pytest.mark.parametrize(
    ("name", "free"), [("ewc", "sn"), ("rewc", "sn"), ("mwc", "sn"), ("net2net-ewc", "net2net")]
)
def test_consolidation_holds_the_old_tasks_outputs(name, free):
    assert drift(name, strength=300) < drift(free) / 4


def test_ewc_of_no_strength_is_fine_tuning():
    assert drift("ewc", strength=0) == pytest.approx(drift("sn"), rel=0.01)


@pytest.mark.parametrize(
    ("name", "terms"),
    [("ewc", (0, 0)), ("ewc-l1", (1e-4, 0)), ("ewc-l21", (0, 1e-4)), ("mwc", (1e-4, 1e-4))],
)
def test_each_ablation_of_mwc_has_its_own_terms_anchored_at_the_latest_weights(name, terms):
    method, benchmark = toys.learnt(name, 2)
    penalty = next(method.update(benchmark.task(3))).penalty
    assert (penalty.strength, penalty.l1, penalty.l21, penalty.bases) == (10, *terms, {})
    toys.assert_same(penalty.anchor, toys.snapshot(method.net))


def test_l1_zeroes_weights_and_l21_only_shrinks_them():
    plain, sparse, shrunk = (
        toys.flat(toys.learnt(name, 2, **changes)[0].net)
        for name, changes in (("ewc", {}), ("ewc-l1", {"l1": 0.05}), ("ewc-l21", {"l21": 0.05}))
    )
    assert (sparse == 0).sum() > (plain == 0).sum() + 100
    assert shrunk.norm() < 0.95 * plain.norm() and (shrunk == 0).sum() <= (plain == 0).sum()


def test_mwc_long_gets_the_epochs_of_recs_three_steps():
    assert second_fit("mwc-long")[0].training.epochs == 3 * second_fit("mwc")[0].training.epochs
    assert second_fit("mwc-long", epochs=2)[0].training.epochs == 6


def test_rewc_rotates_a_convs_channels_but_not_its_kernel():
    out, into, kernel = second_fit("rewc", network=toys.CONV)[0].penalty.bases[
        "backbone.conv2.weight"
    ]
    assert (kernel != 0).sum() == 9
    for basis in (out, into):
        assert (basis != 0).sum() > len(basis)
        torch.testing.assert_close(basis.T @ basis, torch.eye(len(basis)))


@pytest.mark.parametrize("name", ["net2net", "net2net-ewc"])
def test_net2net_starts_each_task_wider_with_the_same_function(name):
    fit, _, _ = second_fit(name, network=toys.CONV)
    before = toys.learnt(name, 1, network=toys.CONV)[0].net
    assert [layer.width for layer in fit.net.stack.architecture.layers] == [6, 8, 10]
    ours, theirs = (outputs(net, fit.examples)[:, :2] for net in (fit.net, before))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.02)


def test_every_parameter_of_a_grown_network_has_its_importance():
    fit, _, _ = second_fit("net2net-ewc")
    importance = fit.penalty.importance
    for name, parameter in fit.net.named_parameters():
        assert importance[name].shape == parameter.shape and importance[name].sum() > 0
    assert importance["backbone.fc1.weight"][12:].sum() > 0


def test_lwf_holds_the_old_outputs_on_the_new_images():
    def moved(weight):
        fit, method, _ = second_fit("lwf", weight=weight, epochs=20)
        before = outputs(method.net, fit.examples)[:, :2].softmax(1)
        train(fit)
        return (outputs(method.net, fit.examples)[:, :2].softmax(1) - before).abs().mean()

    assert moved(3) < moved(0) / 2


def test_joint_trains_on_all_tasks_so_far():
    method, benchmark = toys.learnt("joint", 2, epochs=20)
    fit = next(copy.deepcopy(method).update(benchmark.task(3)))
    assert fit.examples.labels.bincount().tolist() == [24] * 6
    learn_task(benchmark, [method], 3)
    [record] = records(benchmark, [method], 3)
    assert min(record["accuracy"]) > 0.8
    assert sum(record["accuracy_task_unknown"]) / 3 > 0.85


def test_lwf_with_overlapping_classes_distils_those_already_seen_and_learns_the_new_ones():
    benchmark = Benchmark(toys.listed([range(3), range(1, 5), range(5, 8)]), CPU)
    method = toys.taught(toys.job("lwf", training={"epochs": 10}), benchmark, 1)
    fit = next(method.update(benchmark.task(2)))
    [term], batch = fit.loss.terms, next(fit.examples.batches(48))
    assert term(toys.randn(48, 5), batch).any(0).tolist() == [True] * 3 + [False] * 2
    train(fit)
    tested = benchmark.examples(2, "test")
    assert accuracy(method.net, tested[tested.labels >= 3]) > 0.9


@pytest.mark.parametrize(
    ("setting", "key"), [("task", "accuracy_task_unknown"), ("class", "accuracy")]
)
def test_joint_is_a_ceiling_with_the_task_unknown(setting, key):
    jobs = [
        toys.job(name, training={"epochs": 10}) for name in ("joint", "sn", "ewc", "lwf", "gem")
    ]
    runs = whole_runs(toys.benchmark(setting=setting), jobs)
    joint, *others = (fmean(run["tasks"][-1][key]) for _, run in runs)
    assert joint > 0.9 and joint > max(others)


def test_refit_trains_nothing_after_the_first_task_and_knows_every_class():
    first, (last, benchmark) = (
        toys.learnt("refit", 1, network=WIDE, setting="class")[0],
        toys.learnt("refit", 3, network=WIDE, setting="class"),
    )
    toys.assert_same(last.net.backbone.state_dict(), first.net.backbone.state_dict())
    assert fmean(records(benchmark, [last], 3)[0]["accuracy"]) > 0.8
