"""What every lifelong method is made of."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.data.tasks import Task
from lifelong.nets.architecture import Blueprint
from lifelong.nets.network import Net, count_parameters
from lifelong.settings import Positive, Settings, Training, derive_seed
from lifelong.training.fit import Fit, Steps


class Rate(Settings):
    rate: Positive
    epochs: Positive | None = None  # None: the benchmark's


class Method:
    """Takes over the first task's network, and is then handed one task at a time.

    A method's file is named after it and calls its class `Learner`.
    """

    Settings: ClassVar[type[Settings]] = Rate
    told_task: ClassVar[bool] = False  # does it need the task at test time even with a shared head?

    def __init__(self, net: Net, settings: Any, training: Training, seed: int) -> None:
        self.net, self.settings, self.training, self.seed = net, settings, training, seed
        self.kept: list[Examples] = []  # the only place for old examples, so that they are counted

    @classmethod
    def refuses(cls, network: Blueprint) -> str | None:
        """Why the method cannot run on this network, if it cannot."""
        return None

    def learn(self, task: Task) -> Steps:
        """Yield the fits that learn a task after the first."""
        yield self.fit(task)

    def remember(self, task: Task) -> None:
        """Keep what later tasks need. Called after every task, the first included."""

    def logits(self, inputs: Tensor, task: int) -> Tensor:
        return self.net(inputs)

    def model(self) -> nn.Module:
        """All that prediction needs."""
        return self.net

    def state(self) -> Tensors:
        """What is kept besides the model and `kept`."""
        return {}

    def describe(self, score: Callable[[nn.Module], float]) -> dict[str, Any]:
        """For the report: the latest task's largest network, and the search if there was one."""
        return {"peak_params": count_parameters(self.model()), "children": 0, "choice": None}

    def fit(self, task: Task, phase: str = "learn", how: Rate | None = None, **changes: Any) -> Fit:
        """Training of the network on the task, at the rate of `how` or else of the settings."""
        how = how or self.settings
        training = self.training.but(rate=how.rate, epochs=how.epochs)
        return replace(Fit(self.net, task.train, training, self.seed_for(task, phase)), **changes)

    def seed_for(self, task: Task, *purpose: int | str) -> int:
        return derive_seed(self.seed, task.number, *purpose)
