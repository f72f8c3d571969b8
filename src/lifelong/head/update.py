"""Bringing a task into the class statistics, also when training moves the features."""

import math

import torch
from torch import Tensor

from lifelong.data.examples import Examples, held_out
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.drift import Drift
from lifelong.head.statistics import Statistics
from lifelong.nets.model import Model
from lifelong.training.device import precision
from lifelong.training.evaluation import outputs

MAX_FEATURES = 8192
CALIBRATION_SHARE, CALIBRATION_MOST = 0.1, 1000
WITNESSES = 1000  # examples on which the drift of the features is measured
SHARES = (1.0, 0.5, 0.25, 0.125)  # of the weights' change, tried in turn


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

    def followed(self, net: Model) -> tuple[Statistics, float]:
        """Take back as much of the training as the old classes need; returns the share that stays.

        Their images are gone, so their statistics are carried over to the new features.
        """
        trained = {name: tensor.clone() for name, tensor in _body(net).items()}
        if trained.keys() != self.before.keys():
            raise InputError("with no old examples, class statistics cannot follow new layers")

        def move(share: float) -> None:
            for name, tensor in _body(net).items():
                if tensor.is_floating_point():
                    torch.lerp(self.before[name], trained[name], share, out=tensor)

        witnesses = self.task.examples.sample(WITNESSES, self.seed)
        move(0)
        earlier = features(net, witnesses)
        for share in SHARES:
            move(share)
            drift = Drift(earlier, features(net, witnesses), witnesses.labels.cpu())
            statistics = absorbed(drift.carried(self.old), net, self.task, self.seed)
            if drift.is_safe(self.old, self.unmoved, statistics):
                return statistics, share
        move(0)
        return self.unmoved, 0.0


def _body(net: Model) -> dict[str, Tensor]:
    return {name: t for name, t in net.state_dict().items() if not name.startswith("head.")}
