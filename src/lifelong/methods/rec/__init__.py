"""Regularize, Expand and Compress. `rec`, `rec-all` and `rec-plus` differ in settings only."""

from lifelong.methods.rec.chain import Learner

__all__ = ["Learner"]
