"""What both forms of the chain share: three steps, each of which can be a stage of its own."""

from collections.abc import Sequence

from lifelong.checkpoint import Saved
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.nets.model import Model
from lifelong.training.fit import Steps


class Stepwise(Method):
    def learn(self, task: Task) -> Steps:
        yield from self.regularize(task)
        yield from self.expand(task)
        yield from self.compress(task)

    def regularize(self, task: Task) -> Steps:
        raise NotImplementedError

    def expand(self, task: Task) -> Steps:
        raise NotImplementedError

    def compress(self, task: Task) -> Steps:
        raise NotImplementedError

    def left(self) -> tuple[Model, Saved]:
        """The latest step's network, and what else the next steps need of it."""
        raise NotImplementedError

    def take_up(self, steps: Sequence[tuple[Model, Saved]]) -> None:
        """Go on from what `left` gave for each of the task's earlier steps."""
        raise NotImplementedError
