"""What the head makes of few, uneven and differently dealt images."""

import pytest
import torch
from head.clouds import Clouds, dealt, joined, labels_of
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lifelong.head import ridges


def test_with_many_images_it_is_the_textbook_discriminant():
    clouds = Clouds(5, (10,), (3,))
    train, (points, _) = clouds.draw(400), clouds.draw(400)
    expected = torch.tensor(LinearDiscriminantAnalysis().fit(*train).predict(points))
    assert (labels_of(clouds.classifier(train), points) == expected).float().mean() > 0.98


def test_an_inner_block_counts_if_it_tells_the_classes_apart_and_noise_does_not():
    clouds = Clouds(8, (20, 30, 300), (2, 5, 0))
    train, test = clouds.draw(20), clouds.draw(200)
    wide = clouds.classifier(train)
    last = Clouds(8, (20,), (2,)).classifier((train[0][:, :20], train[1]))
    assert last.evaluate((test[0][:, :20], test[1])).accuracy < 0.5
    assert wide.evaluate(test).accuracy > 0.88
    _, telling, noise = (own.norm() for own in wide.model.head.weight.split(clouds.widths, 1))
    assert noise < telling / 5


@pytest.mark.parametrize("count", [2, 5, 10])
def test_noise_in_the_inner_layers_costs_less_than_a_point(count):
    clouds = Clouds(10, (30, 200, 200), (6, 0, 0))
    train, test = clouds.draw(count), clouds.draw(200)
    last = Clouds(10, (30,), (6,)).classifier((train[0][:, :30], train[1]))
    alone = last.evaluate((test[0][:, :30], test[1])).accuracy
    assert clouds.classifier(train).evaluate(test).accuracy > alone - 0.01


def test_one_more_image_needs_no_search_but_many_do(monkeypatch):
    clouds, searches, estimate = Clouds(20, (20, 30), (3, 3)), [], ridges.Estimate
    classifier = clouds.classifier(clouds.draw(10, range(19)))
    monkeypatch.setattr(ridges, "Estimate", lambda own: searches.append(1) or estimate(own))
    classifier.learn(clouds.draw(1, [0])).learn(clouds.draw(1, [19]))
    assert not searches
    classifier.learn(clouds.draw(5))
    assert len(searches) == 1


@pytest.mark.parametrize("apart", [(4, 4, 0), (5, 1, 1), (2, 3, 3)])
def test_other_batches_give_the_same_accuracy(apart):
    clouds = Clouds(10, (20, 40, 60), apart)
    train, (points, labels) = clouds.draw(30), clouds.draw(400)
    expected = labels_of(clouds.classifier(train), points)
    for sizes, order in (
        (60, train[1].argsort()),
        ([1, 2, 250, 40, 6, 1], torch.randperm(300, generator=clouds.draws)),
        ([280, 20], None),
        (20, None),
    ):
        found = labels_of(clouds.classifier(*dealt(train, sizes, order)), points)
        assert (found == expected).float().mean() > 0.9
        assert abs(int((found == labels).sum() - (expected == labels).sum())) <= 0.005 * len(labels)


def test_samples_of_one_look_stay_one_look():
    clouds = Clouds(5)
    classifier = clouds.classifier(*(clouds.draw(count) for count in (50, 1, 3, 20, 5, 100)))
    assert len(classifier.statistics.looks) == 5


def test_a_class_of_three_is_not_drowned_by_classes_of_hundreds():
    clouds = Clouds(12, (150,), (9,))
    large, small = range(6), range(6, 12)
    classifier = clouds.classifier(clouds.draw(300, large), clouds.draw(3, small))
    assert classifier.evaluate(clouds.draw(100, small)).accuracy > 0.9
    assert classifier.evaluate(clouds.draw(100, large)).accuracy > 0.95


@pytest.mark.parametrize("size", [20, 4, 1], ids=["at once", "one of each", "one at a time"])
def test_a_few_images_of_a_new_look_count_beside_thousands(size):
    clouds = Clouds(4, (60,), (9,))
    look = clouds.randn(4, 60) * 1.2 - clouds.means  # nothing of the old look is left in it
    classifier, test = clouds.classifier(clouds.draw(1000)), clouds.draw(100, look=look)
    assert classifier.evaluate(test).accuracy < 0.6
    for batch in dealt(clouds.draw(5, look=look), size):
        classifier.learn(batch)
    assert classifier.evaluate(test).accuracy > 0.9
    assert classifier.evaluate(clouds.draw(200)).accuracy > 0.99


def test_a_mislabelled_image_takes_no_ground():
    clouds = Clouds(4)
    classifier, test = clouds.classifier(clouds.draw(200)), clouds.draw(500)
    before = classifier.evaluate(test).accuracy
    classifier.learn((clouds.draw(1, [0])[0], [1]))
    assert classifier.evaluate(test).accuracy > before - 0.005


def test_looks_are_bounded_in_number(monkeypatch):
    monkeypatch.setattr("lifelong.head.looks.MOST_EXTRA", 4)
    clouds = Clouds(2)
    batches = [clouds.draw(10, look=3 * clouds.randn(2, 32)) for _ in range(6)]
    statistics = clouds.classifier(*batches).statistics
    assert len(statistics.looks) == 2 + 4
    whole = clouds.classifier(joined(*batches)).statistics
    torch.testing.assert_close(statistics.means, whole.means)


@pytest.mark.parametrize("change", [1e-6, 1e6, "constant", "copied"])
def test_the_features_scale_and_idle_features_change_nothing(change):
    clouds = Clouds(4, (16, 16), (6, 6))
    points, labels = clouds.draw(130)
    if change == "constant":
        points[:, 16:] = 7
    elif change == "copied":
        points[:, 16:] = points[:, :16]
    else:
        points *= change
    train, test = dealt((points, labels), [120, 400])
    scores = clouds.classifier(train).evaluate(test)
    assert scores.accuracy > 0.97 and scores.familiarity.known_kept > 0.88
