"""A single network, fine-tuned on each task in turn."""

from lifelong.methods.base import Method


class Learner(Method):
    """Does nothing against forgetting, beyond training on old examples where it is given any."""
