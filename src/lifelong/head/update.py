"""Bringing a task into the class statistics, also when training moves the features."""

import math

import torch
from torch import Tensor

from lifelong.data.examples import Examples, held_out
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.drift import Drift, logit_error
from lifelong.head.statistics import Statistics
from lifelong.nets.model import Model
from lifelong.training.device import precision
from lifelong.training.evaluation import outputs

MAX_FEATURES = 8192
CALIBRATION_SHARE, CALIBRATION_MOST = 0.1, 1000
MOST_WITNESSES, FEWEST_WITNESSES = 1000, 20  # examples on which the features' drift is measured
# On validation images of digits, CIFAR-100 and GTSRB, one update lost nothing up to an error of 2.
# Errors add up over updates, though: with a limit of 1, five of them lost up to 7 points.
LARGEST_LOGIT_ERROR = 0.5
LEAST_SHARE = 0.01  # of the weights' change; with less, the training is given up


def features(net: Model, examples: Examples) -> Tensor:
    found = outputs(net, examples, net.features).float().cpu()
    if not found.isfinite().all():
        raise InputError(f"{net.spec.name} gives features that are NaN or infinite")
    return found


def absorbed(statistics: Statistics, net: Model, task: Task, seed: int) -> Statistics:
    """The statistics with the task's examples in them."""
    if net.width > MAX_FEATURES:
        raise InputError(f"{net.spec.name} gives more than the limit of {MAX_FEATURES} features")
    examples, groups, statistics = task.examples, task.groups, statistics.grown(len(task.names))
    # n examples weigh √n together, so that a few of a new look count beside many of the old.
    weights = groups.bincount().float().rsqrt()[groups]
    count = min(CALIBRATION_MOST, math.ceil(CALIBRATION_SHARE * len(groups)))
    held = held_out(groups, count, seed)
    with precision(torch.device("cpu")):
        remaining = weights[~held].cpu()
        for chunk in examples[~held].chunks():
            own, remaining = remaining.tensor_split([len(chunk)])
            statistics = statistics.added(features(net, chunk), chunk.labels.cpu(), own)
        if not held.any():
            return statistics
        last = features(net, examples[held]), examples.labels[held].cpu()
        return statistics.calibrated(*last).added(*last, weights[held].cpu())


class HeadUpdate:
    """Gives the model a head that knows the task, and notes its weights before it trains."""

    def __init__(self, net: Model, old: Statistics, task: Task, seed: int) -> None:
        self.old, self.task, self.seed = old, task, seed
        self.unmoved = absorbed(old, net, task, seed)
        net.set_head(*self.unmoved.head())
        self.before = {name: tensor.clone() for name, tensor in _body(net).items()}

    def has_moved(self, net: Model) -> bool:
        now = _body(net)
        return now.keys() != self.before.keys() or not all(
            now[name].equal(tensor) for name, tensor in self.before.items()
        )

    @property
    def can_follow(self) -> bool:
        """Are there enough examples, and classes to hold out, to measure a drift on?"""
        labels = self.task.examples.labels
        return len(labels) >= FEWEST_WITNESSES and len(labels.unique()) > 1

    def followed(self, net: Model) -> tuple[Statistics, float]:
        """Take back as much of the training as the old classes need; returns the share that stays.

        Their images are gone, so their statistics are carried over to the new features.
        """
        trained = {name: tensor.clone() for name, tensor in _body(net).items()}
        witnesses = self.task.examples.sample(MOST_WITNESSES, self.seed)

        def features_at(share: float) -> Tensor:
            for name, tensor in _body(net).items():
                start, end = self.before[name], trained[name]
                tensor.copy_(start.lerp(end, share) if tensor.is_floating_point() else end)
            return outputs(net, witnesses, net.features).float().cpu()

        before, weight, share = features_at(0), self.unmoved.head()[0], 1.0
        while share >= LEAST_SHARE:
            after, error = features_at(share), math.inf
            if after.isfinite().all():
                error = logit_error(before, after, witnesses.labels.cpu(), weight)
            if error <= LARGEST_LOGIT_ERROR:
                carried = Drift.between(before, after).carried(self.old)
                return absorbed(carried, net, self.task, self.seed), share
            share *= 0.8 * LARGEST_LOGIT_ERROR / error  # a small change has an error in proportion
        features_at(0)
        return self.unmoved, 0.0


def _body(net: Model) -> dict[str, Tensor]:
    return {name: t for name, t in net.state_dict().items() if not name.startswith("head.")}
