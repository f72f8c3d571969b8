from statistics import fmean

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong.errors import InputError
from lifelong.study.tuning import points
from lifelong.training.evaluation import accuracy


def scores_by_rate(rates, seeds, count, name="ewc"):
    tuner = toys.tuner(toys.data("permutation"), toys.job, seeds, count)
    found = tuner.trials(name, points({"rate": rates}, 9))
    return {point["rate"]: score for point, score in found}


def test_a_trial_over_several_seeds_scores_their_mean():
    rates = [1e-7, 0.05]
    first, second = scores_by_rate(rates, [0, 1], 1), scores_by_rate(rates, [1], 1)
    assert first != second
    means = {rate: (first[rate] + second[rate]) / 2 for rate in rates}
    assert scores_by_rate(rates, [0, 1], 2) == pytest.approx(means)


@pytest.mark.parametrize("name", ["sn", "gem"])
def test_a_trial_that_diverges_scores_zero_and_spares_the_others(name):
    alone = scores_by_rate([0.05], [0], 1, name)
    assert alone[0.05] > 0.3
    assert scores_by_rate([1e30, 0.05], [0], 1, name) == pytest.approx(alone | {1e30: 0})
    with pytest.raises(InputError, match=f"every trial of {name} diverged"):
        scores_by_rate([1e30], [0], 1, name)


def test_every_grid_gets_the_same_budget_of_distinct_points():
    chosen = points({"rate": range(5), "a.l1+b.l1": range(4)}, 6)
    assert len({tuple(point.values()) for point in chosen}) == len(chosen) == 6
    assert all(point["a.l1"] == point["b.l1"] for point in chosen)
    assert points({"rate": [1, 2]}, 6) == [{"rate": 1}, {"rate": 2}]


def test_a_trial_is_scored_in_the_benchmarks_own_setting():
    scores = {}
    for setting in ("task", "class"):
        [(_, scores[setting])] = toys.tuner(toys.data(setting=setting)).trials("sn", [{}])
        method, benchmark = toys.learnt("sn", 3, setting=setting)
        each = [accuracy(method.net, benchmark.examples(n, "validation")) for n in (1, 2, 3)]
        assert scores[setting] == pytest.approx(fmean(each), abs=1e-4)
    assert scores["task"] > scores["class"] + 0.2
