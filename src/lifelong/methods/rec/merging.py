"""`rec-plus` on a pretrained network: the three steps, in closed form where they can be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import torch

from lifelong.checkpoint import Saved, Tensors, nest, part
from lifelong.data.tasks import Task
from lifelong.head.room import Errors, leans_on_inner_layers
from lifelong.head.solving import Solution, cosine_head
from lifelong.head.update import HeadUpdate
from lifelong.importance.moments import input_moments, merged_change
from lifelong.methods.base import TOO_FEW, Budget, Head
from lifelong.methods.rec.safe_rate import at_safe_rate
from lifelong.methods.rec.steps import Stepwise
from lifelong.nets.heads import Cosine
from lifelong.nets.model import Model
from lifelong.nets.network import trainable
from lifelong.settings import Count, NonNegative, Positive, Settings, Share
from lifelong.training.fit import Steps

FEWEST_ERRORS = 5  # fewer held-out errors may well be mislabelled images
# The head leans on inner layers once the last layer alone has made so many times their errors,
# and so many more.
LEAN_RATIO, LEAN_MARGIN = 1.5, 8


class Decide(Settings):
    room: Share = 0.02  # of the held-out images; with fewer errors, nothing trains
    always: bool = False  # train whatever they say


class Teach(Budget):
    rate: Positive = 1.5e-4  # at most
    head_rate: Positive | None = 10


class Merge(Settings):
    # mean: the teacher counts for its share of the images. none: it replaces the network.
    importance: Literal["weighted", "plain", "mean", "none"] = "weighted"
    examples: Count = 256  # that the moments are taken on
    prior: NonNegative = 10  # the classes that the pretraining counts for
    carry: NonNegative = 0.4  # the share of the new images' drift that the old classes are given


class Merging(Head):
    head: Literal["statistics"] = "statistics"
    regularize: Decide = Decide()
    expand: Teach = Teach()
    compress: Merge = Merge()


class Learner(Stepwise):
    Settings = Merging
    settings: Merging

    def start(self) -> None:
        self.moments: Tensors = {}  # their mean over all images so far
        self.lean = 0.0  # the last layer's excess errors, as a running sum that stays above zero
        self.previous = self.net
        self.teacher: Model | None = None
        self._new_moments: Tensors = {}

    @property
    def leans(self) -> bool:
        return self.lean > LEAN_MARGIN

    def begin(self, task: Task) -> Task:
        self.teacher, self._new_moments = None, {}
        return super().begin(task)

    def may_train(self, task: Task) -> bool:
        return True  # `regularize` decides

    def learn_first(self, task: Task) -> Steps:
        return self.learn(task)

    def regularize(self, task: Task) -> Steps:
        """The head has taken in the task. Is there anything left that training would gain?"""
        how, sample = self.settings.regularize, self._update.batch.sample
        errors = Errors.of(sample[: 0 if self.leans else None], self.net.blocks)
        if not (self.leans or how.always):
            self._set_lean(max(0, self.lean + errors.last_layer - LEAN_RATIO * errors.all_layers))
        epochs = self.settings.expand.epochs or self.training.epochs
        if not (epochs and trainable(self.net.backbone)):
            self.untrained = "the settings leave nothing to train"
        elif self.leans:
            self.untrained = "it leans on inner layers, which training would spoil"
        elif not (errors.images and self._update.can_follow):
            self.untrained = TOO_FEW
        elif errors.all_layers < max(FEWEST_ERRORS, how.room * errors.images) and not how.always:
            self.untrained = "it already gets nearly all held-out images right"
        yield []

    def expand(self, task: Task) -> Steps:
        """A free copy learns the task's own classes. The old ones, as rivals, would push it far."""
        if self.untrained:
            return
        self.teacher, how = self.net.copy(), self.settings.expand
        self.teacher.set_layers(cosine_head(self._update.unmoved.statistics, len(task.names)))
        absent = task.examples.labels.bincount(minlength=len(task.names)) == 0
        task = replace(task, train=replace(task.train, mask=absent.expand(len(absent), -1)))
        fit = yield from at_safe_rate(self.teacher, self.fit(task, "expand", how, net=self.teacher))
        yield fit

    def compress(self, task: Task) -> Steps:
        """Each layer takes over as much of the teacher as the old tasks' inputs allow."""
        if self.teacher:
            how, statistics = self.settings.compress, self._update.unmoved.statistics
            share = self._update.batch.share
            self._new_moments = self._moments_on(self.teacher, task)
            self.previous, self.net = self.net, self.net.copy()
            damping = len(statistics.classes) / (len(statistics.classes) + how.prior)
            for name, weight in trainable(self.net.backbone).items():
                change = self.teacher.backbone.get_parameter(name).detach() - weight.detach()
                old, new = (m.get(f"backbone.{name}") for m in (self.moments, self._new_moments))
                if old is not None and new is not None:
                    change = damping * merged_change(change, old, new, share)
                elif how.importance != "none":
                    change *= damping * share
                weight.data += change
        yield []

    def remember(self, task: Task) -> None:
        """Also of a task that trained nothing, since a later one may."""
        share = self.batch.share if self.batch else 1
        new = {} if self.leans else self._new_moments or self._moments_on(self.net, task)
        self.moments = {n: self.moments.get(n, own).lerp(own, share) for n, own in new.items()}

    def take_over(self, task: Task) -> None:
        if self.statistics and leans_on_inner_layers(self.statistics):
            self.lean = LEAN_MARGIN + 1
        if task.old:  # moments of the new images would only repeat the teacher's
            super().take_over(task)

    def state(self) -> Tensors:
        return {"lean": torch.tensor(self.lean)} | nest("moments", self.moments)

    def restore(self, state: Tensors) -> None:
        self.moments, self.lean = part("moments", state), float(state["lean"])

    def notes(self) -> dict[str, int | str]:
        return {"trained": int(not self.untrained)}

    def left(self) -> tuple[Model, Saved]:
        net = (self.teacher or self.net).copy()
        if isinstance(net.head, Cosine):
            net.set_layers(net.head.as_linear())
        return net, ({}, {"lean": self.lean, "untrained": self.untrained})

    def take_up(self, steps: Sequence[tuple[Model, Saved]]) -> None:
        net, (_, decision) = steps[-1]
        self._set_lean(decision["lean"])
        self.untrained = decision["untrained"]
        if steps[1:] and not self.untrained:
            self.teacher = self.net.copy()
            self.teacher.backbone.load_state_dict(net.backbone.state_dict())

    def _set_lean(self, lean: float) -> None:
        self.lean = lean
        if self.leans:
            self._update.read_inner_layers()

    def _followed(self, update: HeadUpdate) -> Solution:
        """Nothing is taken back: the merge has kept the old classes' drift small already."""
        return update.carried(self.previous, self.net, self.settings.compress.carry)

    @property
    def _update(self) -> HeadUpdate:
        assert self._head_update
        return self._head_update

    def _moments_on(self, net: Model, task: Task) -> Tensors:
        how, seed = self.settings.compress, self.seed_for(task, "moments")
        if how.importance in ("mean", "none") or not trainable(net.backbone):
            return {}
        sample = task.examples.sample(how.examples, seed)
        return input_moments(net, sample, seed, how.importance == "weighted")
