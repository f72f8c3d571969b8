"""The closed form, against heads that are solved again without the image, in float64."""

from dataclasses import replace

import pytest
import torch
from head.clouds import Clouds, joined

from lifelong.head.discriminant import Rows
from lifelong.head.familiarity import Distances
from lifelong.head.left_out import evidence_of
from lifelong.head.ridges import ridges_for
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample
from lifelong.head.whitening import Whitening


def tried(clouds, points, labels):
    """The evidence of all the points, in their order; and the rows that it came from."""
    sample = Sample(points, labels, 100 * torch.arange(len(labels)))
    statistics = Statistics.empty(clouds.widths).added(sample, labels)
    statistics = replace(statistics, ridges=ridges_for(statistics))
    rows = Rows(statistics, Whitening(statistics))
    distances = Distances(statistics, rows)
    return evidence_of(sample, len(sample), statistics, rows, distances), rows, distances


def leads_without(out, row, points, labels, rows):
    """The ridges, the units and the divisor of the scatter stay those of the whole."""
    rest, own, whitening = points[~out].double(), labels[~out], rows.whitening
    means = torch.stack([rest[own == label].mean(0) for label in own.unique()])
    covariance = (rest - means[own]).T @ (rest - means[own]) / whitening.freedom
    apart = points[row] - means
    squared = (apart @ (covariance + whitening.ridges.diag()).inverse() * apart).sum(1)
    logits = (whitening.noise / own.bincount() - squared) / (2 * rows.temperature)
    leads = (logits - logits[labels[row]])[own.unique() != labels[row]]
    return leads.sort(descending=True).values.float()


@pytest.mark.parametrize(
    ("widths", "apart", "count"),
    [((40,), (3,), 30), ((40,), (4,), 2), ((200,), (5,), 6), ((20, 30), (2, 4), 20)],
)
def test_each_image_fares_as_under_a_head_that_never_learnt_it(widths, apart, count):
    clouds = Clouds(4, widths, apart)
    points, labels = clouds.draw(count)
    evidence, rows, _ = tried(clouds, points, labels)
    each = enumerate(torch.eye(len(labels)).bool())
    expected = torch.stack([leads_without(out, row, points, labels, rows) for row, out in each])
    is_same = torch.isclose(evidence.leads[:, :3], expected, atol=0.01, rtol=0.01).all(1)
    assert is_same.float().mean() > 0.9  # by chance, a few have a near copy that goes with them
    assert (evidence.leads[:, 3:] < -1000).all()
    assert evidence.weights.sum() == pytest.approx(len(labels))


def test_the_frames_of_a_burst_are_left_out_together():
    clouds = Clouds(3, (100,), (3,))
    shots, labels = clouds.draw(6)
    points, labels = joined(*((shots + 0.02 * clouds.randn(18, 100), labels) for _ in range(4)))
    evidence, rows, _ = tried(clouds, points, labels)
    bursts = torch.arange(72) % 18
    expected = [leads_without(bursts == bursts[n], n, points, labels, rows) for n in range(72)]
    torch.testing.assert_close(evidence.leads[:, :2], torch.stack(expected), atol=0.02, rtol=0.02)


def test_a_class_s_only_image_is_no_evidence():
    clouds = Clouds(3)
    evidence, *_ = tried(clouds, *joined(clouds.draw(5, [0, 1]), clouds.draw(1, [2])))
    assert evidence.digests.tolist() == list(range(0, 1000, 100))
    assert not tried(clouds, *clouds.draw(1))[0]


@pytest.mark.parametrize(("width", "count"), [(20, 60), (100, 40), (300, 30)])
def test_left_out_images_look_as_strange_as_new_ones(width, count):
    clouds = Clouds(8, (width,), (8,))
    evidence, _, distances = tried(clouds, *clouds.draw(count))
    layer, (points, _) = distances.layer, clouds.draw(200)
    plain = layer.plain.nearest(layer.plain(points[:, : layer.plain.weight.shape[1]]))
    new = layer.strangeness(layer.between(points), plain)
    assert (new < evidence.strangeness.median()).float().mean() == pytest.approx(0.5, abs=0.1)
