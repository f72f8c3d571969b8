"""Regularize, Expand and Compress: the paper's chain, and the one for pretrained networks."""

from lifelong.methods.rec.chain import Learner
from lifelong.methods.rec.merging import Learner as Merger

__all__ = ["Learner", "Merger"]
