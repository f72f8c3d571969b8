"""What every retraining method is made of."""

from dataclasses import replace
from typing import Any, ClassVar

from torch import nn

from lifelong.methods.base import Rate
from lifelong.nets.network import Net
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.early_stopping import stopping_early
from lifelong.settings import Count, Settings, Training, derive_seed
from lifelong.training.fit import Fit, Steps


class Patient(Training):
    patience: Count = 10


class Retrainer:
    """Takes over a trained network. A method's file is named after it and has a `Learner`."""

    Settings: ClassVar[type[Settings]] = Rate

    def __init__(self, base: Net, settings: Any, training: Patient, seed: int) -> None:
        self.base, self.settings, self.training, self.seed = base, settings, training, seed
        self.net: nn.Module = base
        self.epochs = 0

    def learn(self, buffer: Buffer) -> Steps:
        yield from self.retrain(buffer)

    def retrain(self, buffer: Buffer, **changes: Any) -> Steps:
        training = self.training.but(rate=self.settings.rate, epochs=self.settings.epochs)
        seed = derive_seed(self.seed, "retrain")
        fit = replace(Fit(self.net, buffer.examples, training, seed, order=buffer.order), **changes)
        self.epochs = yield from stopping_early(fit, buffer.validation, training.patience)
