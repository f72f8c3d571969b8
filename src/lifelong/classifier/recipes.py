"""The settings with which each method updates a classifier, unless the user gives others."""

import math
from collections.abc import Mapping
from typing import Any

from lifelong.classifier.options import METHODS, RETRAINING
from lifelong.errors import InputError
from lifelong.methods import find
from lifelong.methods.base import Head, Method
from lifelong.methods.rec import Merger
from lifelong.nets.model import Model
from lifelong.settings import NonNegative, Positive, Settings, Training, merged, parse

EPOCHS, LEAST_STEPS = 3, 50
FIRST_RATE, BOOSTER_RATE = 1e-3, 3e-3
FROSTING_RATES = {"stack": 3e-4, "module": 1e-4, "timm": 1e-5}
RATE = 1e-4
FROZEN_SHARE = 0.6  # of a timm backbone's blocks
MERGING = {"batch": 16, "warmup": 0.15}  # as in the study of pretrained networks
EXAMPLES, STRENGTH = 256, 3000


class Overall(Settings):
    """What applies to all of a method's steps."""

    rate: Positive | None = None
    epochs: NonNegative | None = None
    training: dict[str, Any] = {}


def recipe(
    name: str, model: Model, examples: int, changes: Mapping[str, Any]
) -> tuple[type[Method], Head, Training]:
    """`changes` has the method's own keys, and those of `Overall`."""
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose {', '.join(METHODS)}")
    kind, changes = model.spec.kind, merged({}, changes)
    if "head" in changes:
        raise InputError("head: with no task label it has to come from the class statistics")
    given = {key: changes.pop(key) for key in Overall.model_fields if key in changes}
    rate, epochs, loop = vars(parse(Overall, given)).values()
    usual = {"frostnet": FROSTING_RATES[kind], "boostnet": BOOSTER_RATE}.get(name, RATE)
    learner, preset = find(name, pretrained=kind != "stack" and model.spec.pretrained)
    if merges := learner is Merger:
        values: dict[str, Any] = {"expand": {"rate": rate}} if rate else {}
    else:
        values = merged(_settings(name, rate or usual), preset) | {"head": "statistics"}
    settings = parse(learner.Settings, merged(values, changes), name)

    defaults = {
        "optimizer": "adam",
        "rate": rate or (usual if model.spec.pretrained else FIRST_RATE),
        "batch": 32 if kind == "timm" else 128,
        "balanced": True,
    }
    if merges:
        defaults |= MERGING
    elif kind == "timm" and name not in ("refit", *RETRAINING):
        defaults |= {"optimizer": "adamw", "warmup": 0.1, "frozen": FROZEN_SHARE}
    training = parse(Training, defaults | loop, "training")
    if training.patience or getattr(getattr(settings, "expand", None), "reward", "new") != "new":
        raise InputError("training.patience and expand.reward need a study's validation examples")
    if epochs is None and "epochs" not in training.model_fields_set:
        epochs = max(EPOCHS, LEAST_STEPS / math.ceil(examples / training.batch))
    return learner, settings, training.but(epochs=epochs)


def _settings(name: str, rate: float) -> dict[str, Any]:
    step, held = {"rate": rate}, {"rate": rate, "strength": STRENGTH}
    sparse, sample = held | {"l1": 1e-7, "l21": 1e-6}, {"examples": EXAMPLES}
    each: dict[str, dict[str, Any]] = {
        "refit": {},
        "ewc": held | sample,
        "rewc": held | sample,
        "mwc": sparse | sample,
        "lwf": step | {"weight": 1},
        "rec": {
            "importance": sample,
            "regularize": sparse,
            "expand": step | {"updates": 2, "children": 2},
            "compress": step | {"weight": 0.01},
        },
        "rec-plus": {
            "importance": sample,
            "regularize": held | {"old_outputs": 1},
            "expand": step,
            "compress": step,
        },
        "frostnet": step,
        "boostnet": step | {"boosting": "logits", "width": None},
    }
    return each[name]
