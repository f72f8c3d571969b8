"""Renaming, removing, unlearning and merging, against models that never needed them."""

import pytest
import torch
import toys
from classifier.helpers import file_of
from head.clouds import Blocks, Clouds, joined
from torch import nn
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError


@pytest.fixture
def clouds():
    return Clouds(6, (16, 24), (4, 4))


def named(batch, names):
    return batch[0], [names[label] for label in batch[1].tolist()]


def assert_alike(ours, theirs, clouds, scatter=True):
    """The same statistics, class for class, and all but the same answers."""
    assert ours.info()["classes"] == theirs.info()["classes"]
    places = [theirs.classes.index(name) for name in ours.classes]
    torch.testing.assert_close(ours.statistics.means, theirs.statistics.means[places])
    if scatter:
        both = ours.statistics.scatter, theirs.statistics.scatter
        torch.testing.assert_close(*both, atol=1e-2, rtol=1e-4)
    points, _ = clouds.draw(100, [int(name) for name in ours.classes if name.isdigit()])
    pairs = zip(ours.predict(points), theirs.predict(points), strict=True)
    assert sum(a.label != b.label for a, b in pairs) <= 0.02 * len(points)


def test_a_new_name_changes_nothing_else(clouds):
    classifier, (points, _) = clouds.classifier(clouds.draw(20)), clouds.draw(5)
    before = classifier.predict(points)
    after = classifier.rename("1", "one").predict(points)
    assert classifier.classes == ["0", "one", "2", "3", "4", "5"]
    assert [(p.label.replace("one", "1"), p.confidence) for p in after] == [
        (p.label, p.confidence) for p in before
    ]


@pytest.mark.parametrize("slip_first", [True, False])
def test_renaming_onto_a_known_class_undoes_a_slip(clouds, slip_first):
    good, slipped = clouds.draw(30), clouds.draw(30, [2])
    batches = [good, named(slipped, {2: "tow"})][:: -1 if slip_first else 1]
    classifier = clouds.classifier(*batches).rename("tow", "2")
    assert_alike(classifier, clouds.classifier(joined(good, slipped)), clouds)
    assert_alike(classifier.unlearn(slipped), clouds.classifier(good), clouds)


def test_classes_that_share_images_are_not_joined(clouds):
    """A slip was first mended by learning the folder again under its right name."""
    good, slipped = clouds.draw(30), clouds.draw(30, [2])
    classifier = clouds.classifier(good, named(slipped, {2: "tow"}), slipped)
    with pytest.raises(InputError, match="30 images were learnt both as 'tow' and as '2'"):
        classifier.rename("tow", "2")
    classifier.unlearn(named(slipped, {2: "tow"}))
    assert_alike(classifier, clouds.classifier(joined(good, slipped)), clouds)


def test_joined_classes_are_as_sure_as_ones_that_were_never_split():
    clouds = Clouds(3, (16,), (6,))
    first, second, test = clouds.draw(60), clouds.draw(60), clouds.draw(200)
    classifier = clouds.classifier(first, named(second, "abc"))
    for slip, name in zip("abc", "012", strict=True):
        classifier.rename(slip, name)
    found, scores = classifier.predict(test[0]), classifier.evaluate(test)
    assert sum(p.confidence for p in found) / len(found) == pytest.approx(scores.accuracy, abs=0.03)


def test_one_join_among_many_classes_leaves_familiarity_its_share():
    clouds = Clouds(10, (16,), (6,))
    classifier = clouds.classifier(clouds.draw(60), named(clouds.draw(60, [0]), "a"))
    scores = classifier.rename("a", "0").evaluate(clouds.draw(100))
    assert scores.familiarity.known_kept == pytest.approx(0.95, abs=0.04)


def test_a_removed_class_leaves_no_mean_and_can_be_learnt_again(clouds):
    kept, gone = clouds.draw(100, range(1, 6)), clouds.draw(100, [0])
    classifier = clouds.classifier(gone, kept).remove("0")
    assert_alike(classifier, clouds.classifier(kept), clouds, scatter=False)
    assert len(classifier.statistics.members) == 500 and len(classifier.model.head.bias) == 5
    assert classifier.learn(gone).last_update.repeats == 0
    assert classifier.evaluate(clouds.draw(50)).accuracy > 0.95


@pytest.mark.parametrize("classes", [[4, 5], [0, 1], [1, 5]], ids=["new", "known", "both"])
@pytest.mark.parametrize("is_last", [True, False])
def test_unlearning_a_batch_is_as_good_as_never_learning_it(clouds, classes, is_last):
    kept, bad = clouds.draw(40, range(4)), clouds.draw(30, classes, look=2 * clouds.randn(6, 40))
    classifier = clouds.classifier(*[kept, bad][:: 1 if is_last else -1]).unlearn(bad)
    never = clouds.classifier(kept)
    assert_alike(classifier, never, clouds)
    assert classifier.statistics.members.digests.sort()[0].equal(
        never.statistics.members.digests.sort()[0]
    )


def test_unlearning_images_that_were_far_out_of_range_restores_the_model(clouds):
    good, (points, labels) = clouds.draw(40), clouds.draw(4)
    classifier = clouds.classifier(good, (255 * points, labels)).unlearn((255 * points, labels))
    test = clouds.draw(200)
    expected = clouds.classifier(good).evaluate(test).accuracy
    assert classifier.evaluate(test).accuracy == pytest.approx(expected, abs=0.01)


def test_unlearning_a_large_batch_leaves_confidence_and_familiarity_as_they_were():
    clouds = Clouds(4, (16,), (4,))
    kept, large, test = clouds.draw(100), clouds.draw(600), clouds.draw(300)
    classifier = clouds.classifier(kept, large)
    for _ in range(2):
        classifier.learn(later := clouds.draw(300))
        large = joined(large, later)
    scores = classifier.unlearn(large).evaluate(test)
    confidence = sum(p.confidence for p in classifier.predict(test[0])) / scores.images
    assert confidence == pytest.approx(scores.accuracy, abs=0.04)
    assert scores.familiarity.known_kept == pytest.approx(0.95, abs=0.04)


def test_a_folder_that_is_learnt_twice_counts_once(clouds):
    first, more = clouds.draw(20), clouds.draw(5)
    once, twice = clouds.classifier(first), clouds.classifier(first, first)
    assert (twice.last_update.images, twice.last_update.repeats) == (120, 120)
    toys.assert_same(twice.model.state_dict(), once.model.state_dict())
    twice.learn(joined(more, first, more), old=first)
    assert (twice.last_update.images, twice.last_update.repeats) == (300, 150)  # of the new
    assert_alike(twice, clouds.classifier(joined(first, more)), clouds)
    assert_alike(twice.unlearn(joined(more, more)), once, clouds)


def test_an_image_is_the_same_as_bytes_and_as_floats(clouds):
    points, labels = clouds.draw(10)
    pixels = (20 * points + 60).clamp(0, 255).byte()
    classifier = clouds.classifier((pixels, labels), (pixels / 255, labels))
    assert classifier.last_update.repeats == 60


def test_merging_two_sites_is_learning_both_sites_images(clouds, tmp_path):
    here, there = clouds.draw(40, [2, 3, 5]), clouds.draw(30, [0, 1, 2, 3, 4])
    ours, theirs = clouds.classifier(here), clouds.classifier(there)
    before = file_of(theirs, tmp_path)
    assert ours.merge(theirs).classes == list("235014")
    assert file_of(theirs, tmp_path) == before
    assert_alike(ours, clouds.classifier(joined(here, there)), clouds)
    assert len(ours.statistics.looks) == 6
    assert_alike(ours.unlearn(here), theirs, clouds)


def test_sites_that_began_from_one_model_need_it_as_their_base(clouds):
    start, here, there = (clouds.draw(30, own) for own in ([0, 1], [1, 2, 3], [0, 4, 3, 5]))
    base, ours = clouds.classifier(start), clouds.classifier(start, here)
    theirs = clouds.classifier(start, there)
    with pytest.raises(InputError, match="same 60 images .* as the base"):
        ours.merge(theirs)
    assert_alike(ours.merge(theirs, base), clouds.classifier(joined(start, here, there)), clouds)
    assert [own["images"] for own in ours.info()["updates"]] == [60, 90, 120, 120]

    again = clouds.classifier(start, there, later := clouds.draw(10))
    ours.merge(again, theirs)
    assert_alike(ours, clouds.classifier(joined(start, here, there, later)), clouds)


def test_a_rare_look_of_another_site_survives_the_merge():
    clouds = Clouds(4, (60,), (9,))
    look = clouds.randn(4, 60) * 1.2 - clouds.means
    ours, theirs = clouds.classifier(clouds.draw(500)), clouds.classifier(clouds.draw(8, look=look))
    assert ours.merge(theirs).evaluate(clouds.draw(50, look=look)).accuracy > 0.9


REFUSALS = {
    "never learnt x": lambda own, *_: own.rename("x", "y"),
    "has that name already": lambda own, *_: own.rename("a", "a"),
    "'B' differs from class 'b'": lambda own, *_: own.rename("a", "B"),
    "never learnt y": lambda own, *_: own.remove("y"),
    "with no class": lambda own, batch, _: own.unlearn(batch),
    "6 of the 6 images were never learnt": lambda own, _, other: own.unlearn(other),
    "1 of the 60 images were never": lambda own, batch, _: own.unlearn(
        (batch[0], ["b", *batch[1][1:]])
    ),
    "count twice": lambda own, *_: own.merge(own),
    "networks differ": lambda own, *_: own.merge(
        Clouds(2, (24, 16), (4, 4)).classifier((torch.eye(40), torch.arange(40) % 2))
    ),
    "learned nothing yet": lambda own, *_: own.merge(Clouds(2, (16, 24), (4, 4)).classifier()),
    "the base has images": lambda own, batch, other: own.merge(
        *(Clouds(2, (16, 24), (4, 4)).classifier(other) for _ in range(2))
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refused_repair_changes_nothing(clouds, message, tmp_path):
    batch, other = (named(clouds.draw(count), "abcdef") for count in (10, 1))
    classifier = clouds.classifier(batch)
    before = file_of(classifier, tmp_path)
    with pytest.raises(InputError, match=message):
        REFUSALS[message](classifier, batch, other)
    assert file_of(classifier, tmp_path) == before


def test_images_that_weights_were_trained_on_cannot_be_unlearnt_but_later_ones_can(clouds):
    first, second = clouds.draw(20, range(3)), clouds.draw(20, range(3, 6))
    module = nn.Sequential(nn.Linear(40, 32), nn.Tanh(), nn.Linear(32, 2))
    classifier = Classifier.wrap(toys.scrambled(module), [40])
    classifier.learn(first, epochs=1).learn(second)
    with pytest.raises(InputError, match="weights were trained on these images"):
        classifier.unlearn(first)
    assert classifier.unlearn(second).classes == list("012")
    classifier.learn(second).learn(clouds.draw(20), method="ewc", epochs=1)
    with pytest.raises(InputError, match="weights were trained on these images"):
        classifier.unlearn(second)


def test_info_tells_each_update_and_survives_a_file(clouds, tmp_path):
    first, second, check = clouds.draw(10, range(3)), clouds.draw(4, [2, 3]), clouds.draw(5, [0, 1])
    classifier = clouds.classifier(first).learn(second, old=clouds.draw(1, [0]), check=check)
    info = classifier.unlearn(second).rename("0", "a").remove("1").info()
    assert info["classes"] == {"a": 11, "2": 10}
    assert (info["method"], info["can_learn"]) == ("refit", True)
    assert (info["backbone"]["name"], info["backbone"]["features"]) == ("Blocks", 40)
    assert info["backbone"]["layers"] == ["inner.0"]  # as the user named it
    assert [(own["action"], own["images"], own["classes"]) for own in info["updates"]] == [
        ("learn", 30, ["0", "1", "2"]),
        ("learn", 8, ["2", "3"]),
        ("unlearn", 8, ["2", "3"]),
        ("rename", 0, ["0", "a"]),
        ("remove", 0, ["1"]),
    ]
    learnt, checked, unlearnt, *_ = info["updates"]
    assert learnt["fingerprint"] != checked["fingerprint"] == unlearnt["fingerprint"]
    assert (checked["check"]["images"], checked["check"]["classes_unchecked"]) == (10, 1)
    backwards = clouds.classifier(tuple(own.flip(0) for own in first))
    assert backwards.info()["updates"] == [learnt]
    classifier.save(tmp_path / "model")
    assert Classifier.load(tmp_path / "model", Blocks(clouds.widths)).info() == info


def test_the_gate_refuses_an_update_that_costs_a_class_too_much(clouds, tmp_path):
    classifier, check = clouds.classifier(clouds.draw(30, range(3))), clouds.draw(40, [0, 1])
    before, slip = file_of(classifier, tmp_path), named(clouds.draw(30, [1]), {1: "slip"})
    with pytest.raises(InputError, match="more than 5 points were lost by .?1") as refusal:
        classifier.learn(slip, check=check, max_drop=5)
    assert refusal.value.check.drops["1"] > 20 and refusal.value.check.unchecked == ["2"]
    for how, message in (
        ({"max_drop": 5}, "needs images to check on"),
        ({"max_drop": float("nan"), "check": check}, "0 to 100"),
        ({"max_drop": 5, "check": slip}, "no images of any known class"),
    ):
        with pytest.raises(InputError, match=message):
            classifier.learn(slip, **how)
    assert file_of(classifier, tmp_path) == before

    drop = refusal.value.check.drops["1"]
    assert classifier.learn(slip, check=check, max_drop=drop).last_update.check.drops["1"] == drop
    assert classifier.info()["classes"] == {"0": 30, "1": 30, "2": 30, "slip": 30}
