"""One update of a classifier: the checks, the task, and the method that learns it."""

import json
from collections.abc import Mapping
from typing import Any

from lifelong.classifier import inputs
from lifelong.classifier.inputs import Data
from lifelong.classifier.model_file import History, Learnt
from lifelong.classifier.options import RETRAINING
from lifelong.classifier.recipes import recipe
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.settings import derive_seed, merged
from lifelong.training.device import precision
from lifelong.training.loop import train_together


def updated(
    before: Learnt,
    new: Data,
    olds: list[Data],
    method: str | None,
    settings: Mapping[str, Any],
    once: Mapping[str, Any],
    seed: int,
) -> Learnt:
    """`before` stays as it is. Later updates keep the `settings`, but not those in `once`."""
    model, last = before.model, before.history
    name = method or ("refit" if last.name in RETRAINING else last.name)
    goes_on = name == last.name
    kept = _as_stored(merged(last.settings if goes_on else {}, settings))
    task = _task(before, name, new, olds)
    kind, typed, training = recipe(name, model, len(task.groups), {**kept, **once})
    seen = int(before.statistics.counts.sum()) if before.statistics else 0
    with precision(model.device):
        learner = kind(model.copy(), typed, training, derive_seed(seed, seen))
        learner.statistics = before.statistics
        if goes_on:
            learner.restore({key: t.to(model.device) for key, t in before.state.items()})
        elif model.classes:
            learner.take_over(task)
        train_together([learner.update(task)])
    if learner.share == 0:
        raise InputError(
            f"{name} moved the features further than the old classes can follow, so nothing was"
            " learnt; lower the rate, give some old images, or use refit"
        )
    history = History(name=name, settings=kept, updates=task.number, share=learner.share or 0)
    return Learnt(learner.net.eval(), learner.statistics, history, learner.state())


def _as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    """Finds out before training whether the file can hold them. NumPy's numbers become floats."""
    try:
        return json.loads(json.dumps(settings, default=float))
    except (TypeError, ValueError):
        raise InputError(f"settings must be numbers, text, true or false: {settings}") from None


def _task(before: Learnt, method: str, new: Data, olds: list[Data]) -> Task:
    """Refuses an update that would lose a class."""
    model, known = before.model, before.model.classes
    if model.tasks:
        raise InputError("the model was trained with the task known, so it cannot learn on")
    if method in RETRAINING and not olds:
        raise InputError(f"{method} needs old images; give them, or use the default method")
    parts = [inputs.listed(data) for data in (new, *olds)]
    given = {name for _, names in parts[1:] for name in names}
    missing = [name for name in known if name not in given]
    if missing and (method in RETRAINING or not before.statistics):
        who = method if method in RETRAINING else "a model with no class statistics"
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(
            f"{who} needs old examples of every known class, and has none of {missing[0]!r}{others}"
        )
    names = inputs.extended(known, [set(names) for _, names in parts])
    train, *old = inputs.labelled(parts, names, model.spec.shape, model.device)
    number = before.history.updates + 1 if known else 1
    old_heads = (range(len(known)),) if known else ()
    return Task(number, "class", names, range(len(names)), old_heads, train, old=tuple(old))
