import pytest
import torch
import toys

from lifelong.head.drift import Drift, logit_error
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample

LABELS = torch.arange(400) % 4
OLD, NEW = (toys.randn(400, 8, seed=n) + 2 * toys.randn(4, 8, seed=n + 2)[LABELS] for n in (0, 1))
MATRIX, SHIFT = torch.eye(8) + 0.2 * toys.randn(8, 8, seed=4), toys.randn(8, seed=5)


def statistics_of(features):
    return Statistics.empty((8,)).added(Sample(features, LABELS, 8 * torch.arange(400)), LABELS)


def test_a_linear_drift_of_new_classes_carries_the_old_ones_to_where_they_went():
    carried = Drift.between(NEW, NEW @ MATRIX + SHIFT, ridge=1e-6).carried(statistics_of(OLD))
    expected = statistics_of(OLD @ MATRIX + SHIFT)
    assert (expected.means - statistics_of(OLD).means).abs().mean() > 0.5
    torch.testing.assert_close(carried.tensors(), expected.tensors(), rtol=1e-3, atol=1e-2)


def test_no_drift_leaves_the_statistics_as_they_are():
    old = statistics_of(OLD)
    torch.testing.assert_close(Drift.between(NEW, NEW).carried(old).tensors(), old.tensors())


def test_the_error_counts_only_the_drift_that_other_classes_do_not_show():
    weight, by_class = toys.randn(4, 8, seed=6), toys.randn(4, 8, seed=7)[LABELS]
    assert logit_error(NEW, NEW + SHIFT, LABELS, weight) == pytest.approx(0, abs=1e-4)
    error = logit_error(NEW, NEW + by_class, LABELS, weight)
    assert error > 1
    assert logit_error(NEW, NEW + by_class / 4, LABELS, weight) == pytest.approx(error / 4, 1e-3)
