from functools import partial

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong.errors import InputError
from lifelong.tuning import points


def scores_by_rate(rates, seeds, count, name="ewc"):
    make = partial(toys.job, kind="permutation")
    tuner = toys.tuner(toys.data("permutation"), make, seeds, count)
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
