"""The base of the methods that hold weights near their old values (Eq. 3 to 5)."""

from lifelong.checkpoint import Tensors
from lifelong.data.tasks import Task
from lifelong.importance.memory import Basis, Importance, Memory
from lifelong.methods.base import Method, Rate
from lifelong.settings import Count, NonNegative
from lifelong.training.fit import Steps
from lifelong.training.penalty import Penalty


class Strength(Rate):
    strength: NonNegative  # λ in Eq. 3
    examples: Count | None = None  # that the importances are taken on; None: all


class Consolidating(Method):
    Settings = Strength

    def start(self) -> None:
        self.memory = Memory()

    @property
    def basis(self) -> Basis:
        return "diagonal"

    def learn(self, task: Task) -> Steps:
        yield self.fit(task, penalty=self.penalty())

    def penalty(self, l1: float = 0, l21: float = 0) -> Penalty:
        return self.memory.penalty(self.net, self.settings.strength, l1, l21)

    def remember(self, task: Task) -> None:
        how = Importance(basis=self.basis, examples=self.settings.examples)
        self.memory = self.memory.updated(
            self.net, task.examples, how, self.seed_for(task, "fisher")
        )

    def state(self) -> Tensors:
        return self.memory.tensors()

    def restore(self, state: Tensors) -> None:
        self.memory = Memory.from_tensors(state)
