"""Teach a neural network new tasks without forgetting old ones and without growing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lifelong.errors import InputError

if TYPE_CHECKING:
    from lifelong.classifier.api import Classifier
    from lifelong.classifier.predictor import Prediction
    from lifelong.classifier.scores import Check, CheckFailed, Score, Scores
    from lifelong.classifier.shipped import OnnxClassifier

__all__ = [
    "Check",
    "CheckFailed",
    "Classifier",
    "InputError",
    "OnnxClassifier",
    "Prediction",
    "Score",
    "Scores",
]
_HOMES = {"Classifier": "api", "OnnxClassifier": "shipped", "Prediction": "predictor"}


def __getattr__(name: str) -> Any:
    """Import on first use. Only `Classifier` needs torch, which takes seconds to load."""
    if name not in __all__:
        raise AttributeError(f"module 'lifelong' has no attribute {name!r}")
    return getattr(import_module(f"lifelong.classifier.{_HOMES.get(name, 'scores')}"), name)
