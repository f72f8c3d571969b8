"""The base of the methods that hold weights near their old values (Eq. 3 to 5)."""

from typing import Any, ClassVar

from lifelong.checkpoint import Tensors
from lifelong.data.tasks import Task
from lifelong.importance.memory import Importance, Memory
from lifelong.methods.base import Method, Rate
from lifelong.settings import Count, NonNegative
from lifelong.training.fit import Steps
from lifelong.training.penalty import Penalty


class Strength(Rate):
    strength: NonNegative  # λ in Eq. 3
    examples: Count | None = None  # that the Fisher is taken on; None: all


class Consolidating(Method):
    Settings = Strength
    importance: ClassVar[Importance] = Importance()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.memory = Memory()

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty())

    def penalty(self, l1: float = 0, l21: float = 0) -> Penalty:
        return self.memory.penalty(self.net, self.settings.strength, l1, l21)

    def remember(self, task: Task) -> None:
        how = self.importance.but(examples=self.settings.examples)
        self.memory = self.memory.updated(self.net, task.train, how, self.seed_for(task, "fisher"))

    def state(self) -> Tensors:
        return self.memory.tensors()


class Mwc(Consolidating):
    class Settings(Strength):
        l1: NonNegative
        l21: NonNegative

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty(self.settings.l1, self.settings.l21))
