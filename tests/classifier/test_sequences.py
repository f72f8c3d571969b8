"""Any sequence of changes keeps the classes that it does not touch."""

import os
import random
from contextlib import suppress
from functools import cache

import pytest
import torch
import toys
from classifier.helpers import file_of
from head.clouds import Clouds, joined
from torch import nn
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError
from lifelong.classifier.options import METHODS

SEEDS = int(os.environ.get("SEQUENCES", 3))
KINDS, WIDTH, STEPS, TRAINED = 16, 24, 10, 4
CENTRES = toys.randn(KINDS + 1, WIDTH, seed=7)  # the last is for the update that follows a step


def module(outputs=TRAINED):
    return toys.scrambled(nn.Sequential(nn.Linear(WIDTH, 96), nn.ReLU(), nn.Linear(96, outputs)))


@cache
def trained():
    own, labels = module(), torch.arange(400) % TRAINED
    points = CENTRES[labels] + 0.2 * toys.randn(400, WIDTH)
    optimizer = torch.optim.Adam(own.parameters(), 0.01)
    for _ in range(30):
        optimizer.zero_grad()
        nn.functional.cross_entropy(own(points), labels).backward()
        optimizer.step()
    return own


class Service:
    """A classifier and what it ought to know. A kind is a cluster; a class has one or more."""

    def __init__(self, seed, is_adopted, folder):
        self.random, self.draws, self.folder = random.Random(seed), toys.generator(seed), folder
        self.batches, self.diary, self.counter = [], [], 0
        self.unlearnt = set()  # kinds that may have no images left
        if is_adopted:
            self.names = {kind: f"trained {kind}" for kind in range(TRAINED)}
            self.own = Classifier.wrap(trained(), [WIDTH], list(self.names.values()))
        else:
            self.names = {kind: f"first {kind}" for kind in range(3)}
            self.own = Classifier.wrap(module(), [WIDTH]).learn(self.draw(self.names, 30), epochs=5)

    def draw(self, names, count):
        kinds = list(names) * count
        noise = torch.randn(len(kinds), WIDTH, generator=self.draws)
        return CENTRES[kinds] + 0.2 * noise, [names[kind] for kind in kinds]

    def fresh_name(self):
        self.counter += 1
        return f"class {self.counter}"

    def news(self, taken=()):
        """New classes, new looks of known ones, and more of the same."""
        free = [kind for kind in range(KINDS) if kind not in {*self.names, *taken}]
        names = {
            kind: self.fresh_name()
            if self.random.random() < 0.7
            else self.random.choice(self.own.classes)
            for kind in self.random.sample(free, min(len(free), self.random.randint(0, 2)))
        }
        known = self.random.sample(list(self.names.items()), self.random.randint(not names, 1))
        return names | dict(known)

    def copy(self):
        self.own.save(self.folder / "copy")
        return Classifier.load(self.folder / "copy", module())

    def accuracies(self, classifier):
        points, names = self.draw(self.names, 20)
        hits = [p.label == name for p, name in zip(classifier.predict(points), names, strict=True)]
        shares = torch.tensor(hits).view(20, -1).float().mean(0).tolist()
        return dict(zip(self.names, shares, strict=True))

    def learn(self):
        method = self.random.choice([None] * 5 + list(METHODS))
        names, count = self.news(), self.random.choice([1, 5, 30, 30])
        olds = self.random.choice([0, 0, 1, 2, 5, 25, 60])
        shown = {k: n for k, n in self.names.items() if self.random.random() < 0.9} if olds else {}
        check = self.draw(self.names, 20) if self.random.random() < 0.3 else None
        self.diary.append(f"{method}: {count} of {names}, {olds} of {list(shown)}, {bool(check)}")
        batch, old = self.draw(names, count), self.draw(shown, olds) if shown else None
        self.own.learn(
            batch, old=old, method=method, epochs=self.random.choice([2, 8]), check=check
        )
        self.batches.append((batch[0], list(names) * count))
        self.unlearnt -= set(names)
        self.names |= names
        return set()

    def rename(self):
        old = self.random.choice(self.own.classes)
        new = self.random.choice([self.fresh_name(), self.random.choice(self.own.classes)])
        self.diary.append(f"{old} to {new}")
        self.own.rename(old, new)
        self.names = {kind: new if name == old else name for kind, name in self.names.items()}
        return {new}

    def remove(self):
        self.diary.append(name := self.random.choice(self.own.classes))
        self.own.remove(name)
        return {name}

    def unlearn(self):
        points, kinds = self.random.choice(self.batches or [(CENTRES[:1], [0])])
        self.diary.append(f"{len(kinds)} of {set(kinds)}")
        self.own.unlearn((points, names := [self.names.get(kind, "gone") for kind in kinds]))
        self.unlearnt |= set(kinds)
        return set(names)

    def merge(self):
        base, other, theirs = self.copy(), self.copy(), self.news()
        ours = self.news(taken=theirs)
        self.diary.append(f"{ours} and {theirs}")
        other.learn(self.draw(theirs, 20), old=self.draw(self.names, 2), method="refit")
        own = self.copy().learn(self.draw(ours, 20), old=self.draw(self.names, 2), method="refit")
        self.own = own.merge(other, self.random.choice([base, base, base, None]))
        self.names |= ours | theirs
        return set()

    def reload(self):
        before, self.own = file_of(self.own, self.folder), self.copy()
        is_same = file_of(self.own, self.folder) == before
        assert is_same
        return set()

    def step(self):
        """Returns the name of the step if it was accepted."""
        action = self.random.choice(
            [self.learn] * 5 + [self.rename, self.remove, self.unlearn, self.merge, self.reload]
        )
        self.diary.append(action.__name__)
        before, content = self.accuracies(self.own), file_of(self.own, self.folder)
        before = {kind: share for kind, share in before.items() if kind not in self.unlearnt}
        try:
            touched = action()
        except InputError as refusal:
            self.diary.append(f"refused: {refusal}")
            is_same = file_of(self.own, self.folder) == content
            assert is_same and "\n" not in str(refusal), self.diary
            return None
        self.names = {k: name for k, name in self.names.items() if name in self.own.classes}
        kept = [
            k for k, name in self.names.items() if name not in touched and before.get(k, 0) > 0.9
        ]
        old = self.draw(self.names, 1) if self.own.learnt.trained_head else None
        later = self.copy()
        with suppress(InputError):  # a trained head may leave the new class no room
            later.learn(self.draw({KINDS: "later"}, 30), old=old, method="refit")
        assert "later" in later.classes or later.learnt.trained_head
        for when, classifier in (("at once", self.own), ("one update later", later)):
            now = self.accuracies(classifier)
            lost = {kind: now[kind] for kind in kept if now[kind] < 0.69}
            assert not lost, "\n".join([f"{lost} {when}", *self.diary])
        return action.__name__


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("start", ["new", "adopted"])
def test_no_accepted_step_wrecks_a_class_and_a_refused_one_changes_nothing(seed, start, tmp_path):
    service = Service(seed, start == "adopted", tmp_path)
    assert any([service.step() for _ in range(STEPS)])  # noqa: C419


def test_twelve_updates_end_within_a_point_of_learning_all_at_once():
    clouds = Clouds(14, (24, 40), (4, 4))
    looks = [0, *(0.4 * clouds.randn(64) + 0.2 * clouds.randn(14, 64) for _ in range(5))]
    months = [(range(4), 0)]
    for month in range(1, 12):  # two new classes, or a new look of those known so far
        count = min(14, 4 + 2 * (month // 2))
        months.append(
            (range(count), looks[month // 2 % 5 + 1]) if month % 2 else (range(count - 2, count), 0)
        )
    batches = [clouds.draw(25, classes, look) for classes, look in months]
    test = joined(*(clouds.draw(100, classes, look) for classes, look in months))
    stepwise, at_once = clouds.classifier(*batches), clouds.classifier(joined(*batches))
    assert 0.8 < (expected := at_once.evaluate(test).accuracy) < 0.99
    assert stepwise.evaluate(test).accuracy > expected - 0.01
