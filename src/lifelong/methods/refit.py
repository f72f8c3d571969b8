"""Streaming linear discriminant analysis on features that stay as they are."""

from typing import Literal

from lifelong.data.tasks import Task
from lifelong.methods.base import Head, Method
from lifelong.training.fit import Steps


class Learner(Method):
    """Trains only a backbone that knows nothing yet, on the first task."""

    trains = False

    class Settings(Head):
        head: Literal["statistics"] = "statistics"

    def learn_first(self, task: Task) -> Steps:
        if not self.net.spec.pretrained:
            yield from super().learn_first(task)

    def learn(self, task: Task) -> Steps:
        yield []
