"""Test examples pick no setting, child or epoch."""

from dataclasses import replace

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong.data.benchmark import Benchmark
from lifelong.study.sequence import learn_task, records
from lifelong.study.tuning import points
from lifelong.training.device import find_device


def mislabelled(data, split="test"):
    """Classes come in pairs, whose labels are swapped."""
    own = data.examples[split]
    return replace(data, examples=data.examples | {split: replace(own, labels=own.labels ^ 1)})


@pytest.mark.parametrize("name", ["rec", "rec-all", "rec-plus", "den"])
def test_changing_the_test_labels_changes_no_child_and_no_weight(name):
    found = []
    for data in (toys.data(), mislabelled(toys.data())):
        benchmark = Benchmark(data, find_device())
        method = toys.job(name).method(benchmark)
        for number in (1, 2, 3):
            learn_task(benchmark, [method], number)
            [record] = records(benchmark, [method], number)
        found.append((record, [toys.flat(method.net), method.state()]))
    (right, weights), (wrong, other_weights) = found
    toys.assert_same(weights, other_weights)
    assert wrong["accuracy"] == pytest.approx([1 - x for x in right["accuracy"]], abs=1e-4)
    if right["choice"]:
        assert right["choice"]["actions"] == wrong["choice"]["actions"]


def test_validation_labels_pick_the_epoch_and_test_labels_do_not():
    data, job = toys.scenario_data(), toys.retraining_job("frostnet")
    right, wrong, misled = (
        toys.taught(job, Benchmark(own, find_device()), 1).net.state_dict()
        for own in (data, mislabelled(data), mislabelled(data, "validation"))
    )
    toys.assert_same(right, wrong)
    assert not right["head.weight"].equal(misled["head.weight"])


@pytest.mark.parametrize("retraining", [False, True])
def test_changing_or_removing_the_test_examples_changes_no_tuning_result(retraining):
    make = toys.retraining_job if retraining else toys.job
    data = toys.scenario_data() if retraining else toys.data("permutation")

    def trials(data):
        return toys.tuner(data, make).trials("ewc", points({"rate": [1e-7, 0.05]}, 9))

    found = trials(data)
    assert [point["rate"] for point, _ in found] == [0.05, 1e-7] and found[0][1] > found[1][1]
    assert trials(mislabelled(data)) == found
    assert (
        trials(replace(data, examples={n: e for n, e in data.examples.items() if n != "test"}))
        == found
    )
