"""The control for REC: MWC with as many epochs as regularize, expand and compress together."""

from typing import Any

from lifelong.methods.consolidation import Mwc


class Learner(Mwc):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.training = self.training.but(epochs=3 * self.training.epochs)
