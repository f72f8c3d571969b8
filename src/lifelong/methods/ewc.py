"""Elastic Weight Consolidation (Kirkpatrick et al., 2017), Eq. 3."""

from lifelong.methods.consolidation import Consolidating


class Learner(Consolidating):
    """The diagonal Fisher, summed over all past tasks and anchored at the latest weights."""
