"""Real digits, on which updates with few old images are tempted to lose the old classes."""

from functools import cache

import pytest
import torch
import toys
from classifier.helpers import file_of
from torch import nn
from torch.nn import functional as F
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError
from lifelong.data.sources import sample
from lifelong.head.gathering import digests
from lifelong.nets.network import seeded

SHAPE, OLD, NEW, LATER = (1, 14, 14), range(6), (6, 7), (8, 9)
read = cache(sample.read)


def digits(classes, count=None, start=0):
    """So many training images of each class; with no count, the test images."""
    source = read()
    images, labels = (
        (source.train_images, source.train_labels)
        if count
        else (source.test_images, source.test_labels)
    )
    labels = torch.from_numpy(labels)
    rows = torch.cat([(labels == own).nonzero()[start:, 0][:count] for own in classes])
    return F.avg_pool2d(torch.from_numpy(images)[rows] / 255, 2), labels[rows]


def module():
    with seeded(0):
        return nn.Sequential(nn.Flatten(), nn.Linear(196, 128), nn.ReLU(), nn.Linear(128, len(OLD)))


@cache
def trained():
    own, (images, labels) = module(), digits(OLD, 300)
    optimizer = torch.optim.Adam(own.parameters(), 0.005)
    for step in range(300):
        rows = torch.randint(len(labels), [64], generator=toys.generator(step))
        optimizer.zero_grad()
        F.cross_entropy(own(images[rows]), labels[rows]).backward()
        optimizer.step()
    return own.eval()


def adopted():
    return Classifier.wrap(trained(), SHAPE, list(OLD))


def score(classifier, classes):
    return 100 * classifier.evaluate(digits(classes)).accuracy


@pytest.fixture(scope="module")
def in_service(tmp_path_factory):
    """A file of a model that learnt the old classes in two batches."""
    path, classifier = (
        tmp_path_factory.mktemp("service") / "model",
        Classifier.wrap(module(), SHAPE, device="cpu"),
    )
    classifier.learn(digits(range(4), 150)).learn(digits((4, 5), 150)).save(path)
    return path


@pytest.mark.parametrize(
    ("old", "may_refuse"),
    [
        (lambda: digits(OLD, 2), True),
        (lambda: digits(OLD, 10), True),
        (lambda: digits((4, 5), 150), True),
        (lambda: [digits(range(4), 1), digits((4, 5), 150)], True),
        (lambda: digits(OLD, 20), True),
        (lambda: digits(OLD, 100), False),
        (lambda: digits(OLD, 150), False),
    ],
    ids=["2 a class", "10", "the last batch", "little but the last batch", "20", "most", "all"],
)
@pytest.mark.parametrize("method", ["frostnet", "boostnet"])
def test_retraining_on_few_old_images_sets_no_trap_for_the_next_update(
    method, old, may_refuse, in_service, tmp_path
):
    classifier, control = (Classifier.load(in_service, module()) for _ in range(2))
    control.learn(digits(NEW, 150))
    try:
        classifier.learn(digits(NEW, 150), old=old(), method=method)
    except InputError as refusal:
        assert may_refuse and "old" in str(refusal)
        assert file_of(classifier, tmp_path) == in_service.read_bytes()
        return
    assert score(classifier, OLD) > score(control, OLD) - 3
    for own in (classifier, control):
        own.learn(digits(LATER, 150))
    assert score(classifier, OLD) > score(control, OLD) - 3


@pytest.mark.parametrize("count", [1, 5, 20])
def test_a_trained_module_keeps_its_classes_on_few_old_examples(count):
    classifier = adopted()
    before = score(classifier, OLD)
    for new, old in ((NEW, digits(OLD, count, start=300)), (LATER, None)):
        try:
            classifier.learn(digits(new, 100), old=old)
        except InputError as refusal:
            assert count == 1 and "old" in str(refusal)
        else:
            assert score(classifier, new) > (15 if count == 1 else 40)
        assert score(classifier, OLD) > before - 3 > 90
    assert classifier.learnt.trained_head.trained.weight.equal(trained()[-1].weight)


@pytest.mark.parametrize("count", [2, 5, 20])
def test_old_examples_that_it_was_trained_on_protect_it_too(count):
    classifier = adopted().learn(digits(NEW, 100), old=digits(OLD, count))
    assert score(classifier, OLD) > score(adopted(), OLD) - 3


def test_with_no_old_examples_it_needs_a_check_and_refuses_a_loss():
    classifier, new, check = adopted(), digits(NEW, 100), digits(OLD)
    before = score(classifier, OLD)
    for how in ({}, {"old": digits(range(5), 20)}, {"check": digits(NEW)}):
        with pytest.raises(InputError, match="--old, or some as --check"):
            classifier.learn(new, **how)
    assert classifier.classes == list("012345")
    loss = adopted().learn(new, check=check, max_drop=100).last_update.check.old_drop
    if loss > 3:
        with pytest.raises(InputError, match=f"would lose {loss:.1f} points"):
            classifier.learn(new, check=check)
    else:
        assert score(classifier.learn(new, check=check), NEW) > 50
    assert score(classifier, OLD) >= before - 3


def test_a_check_of_one_class_does_not_vouch_for_the_others():
    """Fours lose most to sevens and nines, and zeros hardly at all."""
    classifier = adopted()
    try:
        classifier.learn(digits((7, 9), 100), check=digits([0]))
    except InputError as refusal:
        assert "--check" in str(refusal)
    assert score(classifier, OLD) > score(adopted(), OLD) - 3


@pytest.mark.parametrize("method", ["frostnet", "ewc"])
def test_training_replaces_a_trained_head_only_with_enough_old_examples(method):
    classifier = adopted()
    with pytest.raises(InputError, match="50 old images of every class"):
        classifier.learn(digits(NEW, 100), old=digits(OLD, 49), method=method)
    classifier.learn(digits(NEW, 100), old=digits(OLD, 100), method=method)
    assert score(classifier, OLD) > score(adopted(), OLD) - 5 and score(classifier, NEW) > 85


@pytest.mark.parametrize("hidden", ["a learnt look", "a joined class"])
def test_training_replaces_a_trained_head_only_if_the_old_examples_show_all_it_knows(hidden):
    """Sevens are learnt as a look of 0, or fives are joined to 0. `old` shows only zeros as 0."""
    kind, shown = (7, OLD) if hidden == "a learnt look" else (5, range(5))
    classifier, test = adopted(), (digits([kind])[0], [0] * 100)
    if kind in OLD:
        classifier.rename("5", "0")
    else:
        classifier.learn((digits([7], 60)[0], [0] * 60), old=digits(OLD, 20))
    before = classifier.evaluate(test).accuracy
    try:
        classifier.learn(digits((6, 8), 60), old=digits(shown, 80), method="ewc", epochs=1)
    except InputError as refusal:
        assert "old" in str(refusal)
    assert classifier.evaluate(test).accuracy > before - 0.1 > 0.4


def test_more_images_of_its_own_classes_change_no_answer():
    classifier, (images, _) = adopted(), digits(OLD)
    before = classifier.predict(images)
    after = classifier.learn(digits(OLD, 30, start=300)).predict(images)
    assert [(p.label, p.confidence) for p in after] == [(p.label, p.confidence) for p in before]
    assert before[0].familiarity is None and after[0].familiarity is not None


def test_unlearning_and_removing_give_the_trained_module_back():
    old, new, later, (images, _) = digits(OLD, 5), digits(NEW, 60), digits([8], 60), digits(OLD)
    classifier = adopted().learn(new, old=old).learn(later)
    for own in (classifier.unlearn(new).remove("8"), None):
        own = own or classifier.unlearn(old)
        assert own.classes == list("012345")
        found = own.model(images).softmax(1)
        torch.testing.assert_close(found, trained()(images).softmax(1))
    assert classifier.statistics is None


def test_trained_classes_can_be_joined_and_removed():
    images, _ = digits(OLD)
    logits = trained()(images).index_fill(1, torch.tensor([0]), -torch.inf)
    expected = ["-14345"[place] for place in logits.argmax(1)]
    classifier = adopted().rename("2", "4").remove("0")
    assert [p.label for p in classifier.predict(images)] == expected
    classifier.learn(digits(NEW, 60), old=digits([1, 3, 4, 5], 10))
    assert score(classifier, [1, 3, 4, 5]) > 90


def test_sites_that_adopted_one_module_merge():
    first, second = digits(OLD, 10), digits(OLD, 10, start=10)
    ours = adopted().learn(digits(NEW, 60), old=first)
    ours.merge(adopted().learn(digits(LATER, 60), old=second))
    both = adopted().learn(digits(NEW, 60), old=first).learn(digits(LATER, 60), old=second)
    assert score(ours, range(10)) == pytest.approx(score(both, range(10)), abs=0.5)
    assert [own["action"] for own in ours.info()["updates"]].count("adopt") == 1


def test_unlearning_the_images_that_the_gate_is_set_on_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("lifelong.head.adoption.MOST_KEPT", 1)
    (images, labels), old = digits([7], 30), digits(OLD, 10)
    classifier = adopted().learn((images, labels), old=old)
    kept = torch.isin(digests(images), classifier.statistics.kept.digests)
    before = file_of(classifier, tmp_path)
    with pytest.raises(InputError, match="that the gate is set on"):
        classifier.unlearn((images[kept], labels[kept]))
    assert file_of(classifier, tmp_path) == before
    assert classifier.unlearn((images[~kept], labels[~kept])).info()["classes"]["7"] == 5
    assert classifier.unlearn((images[kept], labels[kept])).classes == list("012345")
