"""Every change of the statistics, against sums over the images themselves in float64."""

from dataclasses import replace

import pytest
import torch
import toys

from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample

BLOCKS, COUNT = (4, 2), 120
ROWS = torch.arange(COUNT)
LABELS = torch.tensor([0, 1, 1, 3, 3, 3]).repeat(COUNT // 6)  # output 2 has no images
# Far from zero, where sums of squares would cancel in float32.
FEATURES = toys.randn(COUNT, 6) + 3 * toys.randn(4, 6, seed=1)[LABELS] + 100
IMAGES = Sample(FEATURES, LABELS, 1000 * torch.randperm(COUNT, generator=toys.generator()))


def learnt(*batches, start=None):
    statistics = start or Statistics.empty(BLOCKS)
    for rows in batches:
        statistics = statistics.added(IMAGES[rows], LABELS[rows])
    return statistics


def without(statistics, rows):
    return statistics.without(FEATURES[rows], statistics.find(IMAGES.digests[rows], LABELS[rows]))


def scatter_of(rows, labels=LABELS):
    parts = (FEATURES[rows][labels[rows] == own].double() for own in labels[rows].unique())
    return sum((part - part.mean(0)).T @ (part - part.mean(0)) for part in parts).float()


def assert_holds(statistics, rows, labels=LABELS, scatter=None):
    owners, counts = labels[rows].unique(return_counts=True)
    assert statistics.classes.owners.equal(owners) and statistics.counts.equal(counts)
    means = torch.stack([FEATURES[rows][labels[rows] == own].mean(0) for own in owners])
    torch.testing.assert_close(statistics.means, means, atol=1e-3, rtol=0)
    expected = scatter_of(rows, labels) if scatter is None else scatter
    torch.testing.assert_close(statistics.scatter, expected, atol=0.02, rtol=1e-4)

    places = statistics.find(IMAGES.digests, labels)
    assert (places >= 0).equal(torch.isin(ROWS, rows))
    looks = statistics.members.looks[places[rows]]
    assert looks.bincount().equal(statistics.looks.counts)
    for look, mean in enumerate(statistics.looks.means):
        torch.testing.assert_close(mean, FEATURES[rows][looks == look].mean(0), atol=1e-3, rtol=0)


@pytest.mark.parametrize("sizes", [COUNT, 1, 7, [7, 1, 70, 42]])
@pytest.mark.parametrize("order", [ROWS, LABELS.argsort()], ids=["mixed", "class by class"])
def test_any_split_into_batches_gives_the_same_means_and_scatter(sizes, order):
    statistics = learnt(*order.split(sizes))
    assert_holds(statistics, ROWS)
    assert (statistics.images, statistics.freedom) == (COUNT, COUNT - 3)
    assert_holds(statistics.with_looks_joined(statistics.looks.owners), ROWS)


@pytest.mark.parametrize(
    "out",
    [ROWS == 5, ROWS >= 60, ROWS % 7 == 0, LABELS == 1, (LABELS == 1) | (ROWS < 9), ROWS > 0],
    ids=["one", "a batch", "scattered", "a class", "a class and more", "all but one"],
)
@pytest.mark.parametrize("size", [COUNT, 5])
def test_images_that_are_taken_out_leave_what_never_learning_them_would(out, size):
    statistics = learnt(*ROWS.split(60))
    for rows in ROWS[out].split(size):
        statistics = without(statistics, rows)
    assert_holds(statistics, ROWS[~out])
    assert_holds(learnt(ROWS[out], start=statistics), ROWS)


def test_an_image_is_known_only_under_its_own_label():
    assert (learnt(ROWS).find(IMAGES.digests, LABELS + 1) == -1).all()


@pytest.mark.parametrize("ours", [ROWS < 50, LABELS == 1, LABELS != 0])
def test_merging_gives_what_learning_both_would(ours):
    assert_holds(learnt(ROWS[ours]).merged(learnt(*ROWS[~ours].split(30))), ROWS)


@pytest.mark.parametrize("joins", [False, True])
def test_what_came_since_a_base_merges_with_another_of_its_heirs(joins):
    early, late = ROWS[:40], ROWS[40:]
    base, second = learnt(early), late[LABELS[late] != 1]
    ours, theirs = learnt(late[LABELS[late] == 1], start=base), learnt(second, start=base)
    theirs = theirs.with_looks_joined(theirs.looks.owners) if joins else theirs
    assert theirs.holds(base) and not theirs.holds(ours)
    assert_holds(theirs.since(base), second)
    assert_holds(ours.merged(theirs.since(base)), ROWS)


@pytest.mark.parametrize("outputs", [[0, 0, 1, 1], [2, 1, 3, 0], [0, 0, 0, 0]])
def test_classes_that_get_one_output_become_one_class(outputs):
    outputs = torch.tensor(outputs)
    assert_holds(learnt(*ROWS.split(50)).relabelled(outputs), ROWS, outputs[LABELS])


def test_a_removed_class_leaves_its_spread_and_the_covariance_stays():
    whole = learnt(*ROWS.split(50))
    rest = whole.without_class(1)
    assert_holds(rest, ROWS[LABELS != 1], scatter=scatter_of(ROWS))
    assert rest.freedom == whole.freedom


def test_the_last_layer_alone_is_the_first_block():
    narrow = learnt(ROWS).last_layer()
    torch.testing.assert_close(narrow.scatter, scatter_of(ROWS)[:4, :4], atol=0.02, rtol=1e-4)
    assert narrow.blocks == (4,) and narrow.means.shape == (3, 4)


def test_they_come_back_from_tensors_that_hold_half_of_the_scatter():
    statistics = replace(learnt(*ROWS.split(50)).without_class(0).sealed(), prior=(0.3, 2.0))
    tensors = statistics.tensors()
    assert tensors["scatter"].numel() == 21
    loaded = Statistics.from_tensors(tensors)
    assert_holds(loaded, ROWS[LABELS != 0], scatter=scatter_of(ROWS))
    assert (loaded.spare, loaded.prior) == (19, (0.3, 2)) and loaded.members.sealed.all()
