"""Teach a neural network new tasks without forgetting old ones and without growing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lifelong.errors import InputError

if TYPE_CHECKING:
    from lifelong.classifier.api import Classifier, Prediction
    from lifelong.classifier.scores import Score, Scores

__all__ = ["Classifier", "InputError", "Prediction", "Score", "Scores"]


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes seconds to load."""
    if name not in __all__:
        raise AttributeError(f"module 'lifelong' has no attribute {name!r}")
    return getattr(import_module("lifelong.classifier.api"), name)
