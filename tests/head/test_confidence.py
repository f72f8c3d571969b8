"""Confidences match the accuracy, and familiarity is the share that it claims to be."""

import pytest
import torch
from head.clouds import Clouds, dealt
from sklearn.metrics import roc_auc_score


def gap(classifier, test):
    """The mean confidence less the accuracy."""
    found = classifier.predict(test[0])
    return sum(
        own.confidence - (int(own.label) == label)
        for own, label in zip(found, test[1].tolist(), strict=True)
    ) / len(found)


def familiarity(classifier, points):
    return torch.tensor([own.familiarity for own in classifier.predict(points)])


@pytest.mark.parametrize(
    ("classes", "widths", "apart", "count"),
    [
        (2, (100,), (2.5,), 300),
        (10, (300,), (5,), 40),
        (60, (40, 100), (4, 4), 10),
        (100, (8,), (6,), 10),
    ],
)
@pytest.mark.parametrize("batches", [1, 5])
def test_confidences_match_the_accuracy(classes, widths, apart, count, batches):
    clouds = Clouds(classes, widths, apart)
    train, test = clouds.draw(count), clouds.draw(3000 // classes)
    classifier = clouds.classifier(*dealt(train, len(train[1]) // batches, train[1].argsort()))
    assert 0.4 < classifier.evaluate(test).accuracy < 0.95
    assert abs(gap(classifier, test)) < 0.04


def test_confidences_stay_honest_over_many_one_image_updates():
    clouds = Clouds(5, (60,), (4.5,))
    classifier = clouds.classifier(clouds.draw(2), *dealt(clouds.draw(30), 1))
    test = clouds.draw(600)
    assert abs(gap(classifier, test)) < 0.05
    assert classifier.evaluate(test).familiarity.known_kept > 0.92
    strangers = clouds.draw(50, look=3 * clouds.randn(5, 60))[0]
    assert (familiarity(classifier, strangers) < 0.05).float().mean() > 0.9


def test_mislabelled_images_do_not_make_a_good_model_timid():
    clouds = Clouds(4, apart=(10,))
    points, labels = clouds.draw(100)
    labels[:4] = labels[:4].roll(1)
    assert abs(gap(clouds.classifier((points, labels)), clouds.draw(200))) < 0.03


@pytest.mark.parametrize(
    ("classes", "widths", "apart", "count"),
    [
        (1, (30,), (10,), 400),
        (2, (30,), (10,), 200),
        (10, (30, 100), (8, 8), 50),
        (60, (8,), (16,), 15),
    ],
    ids=["one class", "two", "ten", "more than features"],
)
@pytest.mark.parametrize("batches", [1, 5])
def test_familiarity_keeps_its_share_and_finds_strangers(classes, widths, apart, count, batches):
    kept = []
    for seed in range(3):  # the share is measured on a few hundred images, and so varies
        clouds = Clouds(classes + 20, widths, apart, seed)
        train = clouds.draw(count, range(classes))
        classifier = clouds.classifier(*dealt(train, len(train[1]) // batches, train[1].argsort()))
        known = familiarity(classifier, clouds.draw(1200 // classes, range(classes))[0])
        kept.append((known[:, None] >= torch.tensor([0.05, 0.2, 0.5])).float().mean(0))

        strangers = familiarity(classifier, clouds.draw(20, range(classes, classes + 20))[0])
        truth = [1] * len(known) + [0] * len(strangers)
        assert roc_auc_score(truth, torch.cat([known, strangers])) > 0.9
        far = 3 + 30 * clouds.randn(50, sum(widths))
        assert all(own.unknown for own in classifier.predict(far, unknown=True))
    default, *others = torch.stack(kept).mean(0).tolist()
    assert default == pytest.approx(0.95, abs=0.025)
    assert others == pytest.approx([0.8, 0.5], abs=0.06)


def test_a_rare_look_is_familiar_once_it_is_learnt():
    clouds = Clouds(4, (40,), (9,))
    look = 2 * clouds.randn(4, 40)
    classifier, (points, _) = clouds.classifier(clouds.draw(300)), clouds.draw(50, look=look)
    assert (familiarity(classifier, points) < 0.05).float().mean() > 0.9
    classifier.learn(clouds.draw(15, look=look))
    assert (familiarity(classifier, points) >= 0.05).float().mean() > 0.75


def test_there_is_no_familiarity_until_a_class_has_two_images():
    clouds = Clouds(3)
    classifier, (points, _) = clouds.classifier(clouds.draw(1)), clouds.draw(1)
    assert {own.familiarity for own in classifier.predict(points)} == {None}
    assert all(0 <= own <= 1 for own in familiarity(classifier.learn(clouds.draw(1)), points))
