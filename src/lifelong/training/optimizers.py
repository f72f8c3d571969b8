"""SGD and Adam on flat weights, one row for each network."""

import torch
from torch import Tensor

from lifelong.settings import Training

SECOND_DECAY, EPSILON = 0.999, 1e-8


class Sgd:
    def __init__(self, weights: Tensor, training: Training) -> None:
        self.momentum = training.momentum
        self.mean = torch.zeros_like(weights)

    def rates(self, schedule: Tensor) -> Tensor:
        """A steady gradient g moves a weight by g·rate / (1 − momentum) a step."""
        return schedule / (1 - self.momentum)

    def update(self, weights: Tensor, gradient: Tensor, rate: Tensor) -> Tensor:
        """Move the weights, and return the step size that a proximal step has to match."""
        weights.addcmul_(self.mean.lerp_(gradient, 1 - self.momentum), rate, value=-1)
        return rate


class Adam(Sgd):
    def __init__(self, weights: Tensor, training: Training) -> None:
        super().__init__(weights, training)
        self.square = torch.zeros_like(weights)

    def rates(self, schedule: Tensor) -> Tensor:
        """Both bias corrections, folded into the rate."""
        steps = torch.arange(1, len(schedule) + 1)
        return schedule * (1 - SECOND_DECAY**steps).sqrt() / (1 - self.momentum**steps)

    def update(self, weights: Tensor, gradient: Tensor, rate: Tensor) -> Tensor:
        self.square.mul_(SECOND_DECAY).addcmul_(gradient, gradient, value=1 - SECOND_DECAY)
        step = self.square.sqrt().add_(EPSILON)
        return super().update(weights, gradient, torch.div(rate, step, out=step))


OPTIMIZERS = {"sgd": Sgd, "adam": Adam, "adamw": Adam}  # the loop applies the weight decay
