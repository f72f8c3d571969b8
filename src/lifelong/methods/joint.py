"""Joint training, the ceiling: it keeps every example and trains on all tasks so far."""

from dataclasses import replace
from typing import Self

from pydantic import model_validator

from lifelong.data.examples import concatenate
from lifelong.data.tasks import Task
from lifelong.head.solving import cosine_head
from lifelong.methods.base import Method, Rate
from lifelong.nets.heads import Cosine
from lifelong.training.evaluation import hit_rate, outputs
from lifelong.training.fit import Steps


class Learner(Method):
    class Settings(Rate):
        once: bool = False  # train only on all tasks together, and so have no earlier results
        best_head: bool = False  # the one that it trained under, if that validates better

        @model_validator(mode="after")
        def _has_two_heads(self) -> Self:
            if self.best_head and not (self.once and self.head == "statistics"):
                raise ValueError("best_head needs `once` and `head: statistics`")
            return self

    @property
    def at_once(self) -> bool:
        return self.settings.once

    def begin(self, task: Task) -> Task:
        """Unmasked after the first task, so that it is a ceiling with the task unknown too."""
        self.kept.append(task.train)
        if self.kept[1:]:
            task = replace(task, train=replace(concatenate(self.kept), mask=None), old=())
        return super().begin(task)

    def learn_first(self, task: Task) -> Steps:
        if self.settings.best_head and self._head_update:
            self.net.set_layers(cosine_head(self._head_update.unmoved.statistics, len(task.names)))
        yield from self.learn(task) if self.at_once else super().learn_first(task)

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, examples=task.train)

    def finish(self, task: Task) -> None:
        net, trained, given = self.net, self.net.head, self._task
        super().finish(task)
        if self.settings.best_head and given and (held := given.validation):
            trained = trained.as_linear() if isinstance(trained, Cosine) else trained
            features = outputs(net, held, net.wide_features)
            logits = trained(features[:, : net.width]), net.head(features)
            if hit_rate(logits[0], held.labels) > hit_rate(logits[1], held.labels):
                net.set_layers(trained)
                self.statistics = None

    def notes(self) -> dict[str, int | str]:
        if not (self.settings.best_head and self.kept):
            return {}
        return {"head": "statistics" if self.statistics else "trained"}
