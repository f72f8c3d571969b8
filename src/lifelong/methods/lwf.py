"""Learning without Forgetting (Li and Hoiem, 2017)."""

from typing import Any

from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.settings import NonNegative, Positive
from lifelong.training.distillation import old_outputs, with_labels
from lifelong.training.fit import Steps


class Learner(Method):
    """The old tasks' outputs on the new task's images stay as the previous network gave them."""

    class Settings(Rate):
        weight: NonNegative
        temperature: Positive = 2

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.heads: list[range] = []

    def learn(self, task: Task) -> Steps:
        weight, temperature = self.settings.weight, self.settings.temperature
        term = old_outputs(self.net.copy(), task.train, self.heads, weight, temperature)
        yield self.fit(task, loss=with_labels(term))

    def remember(self, task: Task) -> None:
        if task.classes not in self.heads:
            self.heads.append(task.classes)
