"""Multi-task Weight Consolidation, Eq. 5."""

from lifelong.methods.consolidation import Mwc


class Learner(Mwc):
    """EWC with the l2,1 and l1 terms."""
