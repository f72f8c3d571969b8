"""Bringing a task into the class statistics, also when training moves the features."""

import math
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from lifelong.data.examples import Examples, concatenate
from lifelong.data.tasks import Task
from lifelong.head.drift import Drift, logit_error
from lifelong.head.gathering import HELD, completed, features, gathered, no_statistics
from lifelong.head.ridges import ridges_for
from lifelong.head.solving import Solution, solved
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample
from lifelong.head.whitening import Whitening
from lifelong.nets.model import Model
from lifelong.training.evaluation import outputs

MOST_WITNESSES, FEWEST_WITNESSES = 1000, 20  # examples on which the features' drift is measured
# On validation images of digits, CIFAR-100 and GTSRB, one update lost nothing up to an error of 2.
# Errors add up over updates, though: with a limit of 1, five of them lost up to 7 points.
LARGEST_LOGIT_ERROR = 0.5
LEAST_SHARE = 0.01  # of the weights' change; with less, the training is given up
CAUTIOUS_RIDGE = 3  # of a drift that is not tested
# The old images that can stand for a class: a share of all that it had, or ample ones.
SAMPLE_SHARE, AMPLE = 0.6, 250


def absorbed(
    statistics: Statistics | None, net: Model, task: Task, at_hand: Sample | None = None
) -> Solution:
    """With the task's examples in the statistics."""
    batch = gathered(statistics or no_statistics(net), net, task.examples, task.groups, at_hand)
    return solved(batch.statistics, len(task.names), batch)


class HeadUpdate:
    """The head for the task on the features as they are, and the way to another if they move."""

    def __init__(self, net: Model, old: Statistics | None, task: Task) -> None:
        self.old, self.task = old, task
        self.unmoved = absorbed(old, net, task)
        assert self.unmoved.batch
        self.batch = self.unmoved.batch
        self.before: dict[str, Tensor] | None = None
        # Are the examples enough to build all the statistics anew?
        self.has_past = not old or bool(torch.isin(old.keys, self.batch.keys).all())

    def read_inner_layers(self) -> None:
        """After all, where the update was made without them."""
        if self.batch.statistics.narrow:
            statistics = replace(self.batch.statistics, ridges=None, narrow=False)
            self.unmoved = solved(statistics, len(self.task.names), self.batch)

    def note_weights(self, net: Model, retrains: bool) -> None:
        """Before training. With `retrains`, a good sample of the past will do for all of it."""
        self.before = {name: tensor.clone() for name, tensor in _body(net).items()}
        if retrains and self.old and self.task.old and not self.has_past:
            self.has_past = is_good_sample(self.old, net, concatenate(self.task.old))

    def has_moved(self, net: Model) -> bool:
        now, before = _body(net), self.before
        return before is not None and (
            now.keys() != before.keys() or not all(now[n].equal(t) for n, t in before.items())
        )

    @cached_property
    def can_follow(self) -> bool:
        """Are there enough examples, and classes to hold out, to measure a drift on?"""
        labels = self.task.examples.labels
        return len(labels) >= FEWEST_WITNESSES and len(labels.unique()) > 1

    def followed(self, net: Model) -> tuple[Solution, float]:
        """Take back as much of the training as the old classes need; returns the share that stays.

        Their images are gone, so their statistics are carried over to the new features.
        """
        assert self.old and self.before
        trained, untrained = {name: t.clone() for name, t in _body(net).items()}, self.before

        def move_to(share: float) -> None:
            for name, tensor in _body(net).items():
                start, end = untrained[name], trained[name]
                tensor.copy_(start.lerp(end, share) if tensor.is_floating_point() else end)

        move_to(0)
        witnesses, before = self._witnesses(net)
        weight, share = self.unmoved.head.weight.detach(), 1.0
        while share >= LEAST_SHARE:
            move_to(share)
            after, error = outputs(net, witnesses, net.wide_features).float().cpu(), math.inf
            if after.isfinite().all():
                error = logit_error(before.features, after, before.labels, weight)
            if error <= LARGEST_LOGIT_ERROR:
                carried = Drift.between(before.features, after).carried(self.old)
                at_hand = replace(before, features=after)
                return absorbed(carried, net, self.task, at_hand), share
            share *= 0.8 * LARGEST_LOGIT_ERROR / error  # a small change has an error in proportion
        move_to(0)
        return self.unmoved, 0.0

    def carried(self, previous: Model, net: Model, share: float) -> Solution:
        """On the last layer alone, with the old classes moved by that share of the drift.

        Training moves its own images further than it does others.
        """
        assert self.old
        witnesses, before = self._witnesses(previous)
        after = replace(before, features=features(net, witnesses))
        moved = before.features.lerp(after.features, share)
        carried = Drift.between(before.features, moved, CAUTIOUS_RIDGE).carried(self.old)
        return absorbed(replace(carried, narrow=True), net, self.task, after)

    def _witnesses(self, unmoved: Model) -> tuple[Examples, Sample]:
        """The examples with the lowest digests, as in the batch's sample, and their features."""
        rows = self.batch.digests.argsort(stable=True)[:MOST_WITNESSES]
        examples, digests = self.task.examples, self.batch.digests[rows]
        examples = examples[rows.to(examples.device)]
        found = completed(self.batch.sample, unmoved, examples, digests)
        return examples, Sample(found, examples.labels.cpu(), digests)


def is_good_sample(old: Statistics, net: Model, given: Examples) -> bool:
    """Do the examples show every class of the statistics, and each look of it, often enough?"""
    looks, labels = old.looks, given.labels.cpu()
    whitening = Whitening(replace(old, ridges=old.ridges or ridges_for(old)))
    means, shown = whitening(looks.means), torch.zeros(len(looks))
    for rows in torch.arange(len(given)).split(HELD):
        points = whitening(features(net, given[rows.to(given.device)]))
        distances = torch.cdist(points, means) ** 2 - whitening.noise / looks.counts
        nearest = distances.masked_fill(labels[rows, None] != looks.owners, torch.inf).min(1)
        shown += nearest.indices[nearest.values.isfinite()].bincount(minlength=len(looks))
    by_class = torch.zeros(len(old.classes)).index_add(0, old.places, shown)
    by_look, whole = ((SAMPLE_SHARE * own.counts).clamp(max=AMPLE) for own in (looks, old.classes))
    # Images of one look are sometimes nearer to another. A migrated model's looks are unknown.
    is_listed = old.members.looks.bincount() == looks.counts
    by_look = torch.where(is_listed, by_look // 2, SAMPLE_SHARE * looks.counts)
    return bool((shown >= by_look).all() and (by_class >= whole).all())


def _body(net: Model) -> dict[str, Tensor]:
    return {n: t for n, t in net.state_dict().items() if n.startswith(("backbone.", "booster."))}
