"""Synaptic Intelligence (Zenke et al., 2017)."""

from dataclasses import replace

import torch
from torch import Tensor

from lifelong.data.tasks import Task
from lifelong.importance.memory import Memory, added
from lifelong.methods.base import Rate
from lifelong.methods.consolidation import Consolidating
from lifelong.nets.network import trainable
from lifelong.settings import NonNegative, Positive
from lifelong.training.fit import Fit, Steps
from lifelong.training.layout import views


class Learner(Consolidating):
    """EWC's penalty. A weight is as important as the fall in the loss that its moves brought."""

    class Settings(Rate):
        strength: NonNegative  # λ in Eq. 3, and so twice the authors' c
        damping: Positive = 0.1  # ξ, which bounds the importance of a weight that hardly moved

    def learn_first(self, task: Task) -> Steps:
        yield from self._integrated(super().learn_first(task))

    def learn(self, task: Task) -> Steps:
        yield from self._integrated(super().learn(task))

    def remember(self, task: Task) -> None:
        """The importances come from the training itself."""

    def _integrated(self, fits: Steps) -> Steps:
        for fit in fits:
            assert isinstance(fit, Fit)
            if not (parameters := trainable(self.net)):
                return
            path = Path(list(parameters.values()))
            yield replace(fit, steer=path.advance)
            path.advance(torch.zeros_like(path.start))
            distances = (path.weights - path.start).square() + self.settings.damping
            shapes = {name: parameter.shape for name, parameter in parameters.items()}
            rows = views((path.integral / distances)[None], shapes)
            total = added(self.memory.grown(self.net).diagonal, {n: r[0] for n, r in rows.items()})
            # A negative importance would push a weight away from its old value without bound.
            self.memory = Memory({name: own.clamp(min=0) for name, own in total.items()})


class Path:
    """For each weight, the sum over the steps of −gradient × change."""

    def __init__(self, parameters: list[torch.nn.Parameter]) -> None:
        self.parameters = parameters
        self.start = self.weights = self._now()
        self.gradient, self.integral = torch.zeros_like(self.start), torch.zeros_like(self.start)

    def advance(self, gradient: Tensor) -> None:
        """Count the step that was taken, and note the gradient that the next one starts from."""
        now = self._now()
        self.integral.addcmul_(self.gradient, self.weights - now)
        self.weights = now
        self.gradient.copy_(gradient)

    def _now(self) -> Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self.parameters])
