"""Elastic Weight Consolidation (Kirkpatrick et al., 2017), Eq. 3; and R-EWC (Liu et al., 2018)."""

from lifelong.importance.memory import Basis
from lifelong.methods.consolidation import Consolidating, Strength


class Learner(Consolidating):
    """The Fisher, summed over all past tasks and anchored at the latest weights."""

    class Settings(Strength):
        basis: Basis = "diagonal"

    @property
    def basis(self) -> Basis:
        return self.settings.basis
