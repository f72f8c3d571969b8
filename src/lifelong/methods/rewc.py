"""Rotated EWC (Liu et al., 2018)."""

from lifelong.importance.memory import Importance
from lifelong.methods.consolidation import Consolidating


class Learner(Consolidating):
    """EWC after each layer is turned to the eigenvectors of its inputs and output gradients."""

    importance = Importance(basis="channels")
