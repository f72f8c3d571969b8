"""One update of a classifier: the checks, the task, and the method that learns it."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from lifelong.classifier import inputs
from lifelong.classifier.examples import labelled
from lifelong.classifier.inputs import Labelled
from lifelong.classifier.learnt import History, Learnt, fingerprint
from lifelong.classifier.options import RETRAINING
from lifelong.classifier.recipes import recipe
from lifelong.classifier.scores import Check
from lifelong.data.examples import Examples, concatenate
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.adoption import with_kept
from lifelong.head.gathering import Gathered, gathered, no_statistics
from lifelong.head.solving import solved
from lifelong.head.update import is_good_sample
from lifelong.methods.base import Method
from lifelong.nets.adopted import Adopted
from lifelong.nets.tapping import choose_taps
from lifelong.settings import derive_seed, merged
from lifelong.text import some_of
from lifelong.training.device import precision
from lifelong.training.evaluation import outputs
from lifelong.training.loop import train_together

FEWEST_OLD = 50  # images of each class, from which statistics can replace a trained head
FEWEST_WINS = 0.2  # the share of learnt images that a trained head must leave to them


@dataclass(frozen=True)
class Update:
    new_classes: list[str]
    images: int
    repeats: int  # of the new images, those that were learnt before and do not count again
    method: str
    share: float  # of the training that was kept; zero if there was none
    wins: float | None = None  # beside a trained head, the share of learnt images that it lets by
    untrained: str = ""  # why a method that trains changed only the head
    check: Check | None = None
    skipped: dict[str, str] = field(default_factory=dict)


def method_for(before: Learnt, method: str | None) -> str:
    return method or ("refit" if before.history.name in RETRAINING else before.history.name)


def unprotected(before: Learnt, parts: Sequence[Labelled]) -> list[str]:
    """The trained head's classes that there has never been an image of."""
    if (trained := before.trained_head) is None:
        return []
    given = {name for part in parts for name in part.names}
    seen = before.statistics.classes.owners.tolist() if before.statistics else []
    unseen = sorted(set(trained.owners.tolist()) - set(seen))
    return [name for place in unseen if (name := before.model.classes[place]) not in given]


def updated(
    before: Learnt,
    parts: Sequence[Labelled],
    name: str,
    settings: Mapping[str, Any],
    once: Mapping[str, Any],
    seed: int,
) -> tuple[Learnt, Update]:
    """From the new images and then the old. `before` stays as it is.

    Later updates keep the `settings`, but not those in `once`.
    """
    model, last = before.model, before.history
    kept = _as_stored(merged(last.settings if name == last.name else {}, settings))
    images = sum(len(part.names) for part in parts)
    kind, typed, training = recipe(name, model, images, {**kept, **once})
    task, seen = _task(before, name, parts), before.statistics.images if before.statistics else 0
    with precision(model.device):
        if before.trained_head and name == "refit":
            (after, wins, batch), share, untrained = _beside_trained_head(before, task), 1.0, ""
        else:
            learner = kind(model.copy(), typed, training, derive_seed(seed, seen))
            after, wins = _by_method(before, task, learner, name), None
            assert learner.batch
            batch, untrained = learner.batch, learner.untrained * learner.trains
            share = 0.0 if untrained else learner.share
    history = History(name=name, settings=kept, updates=task.number, share=share)
    after = replace(after, history=history).logged(
        action="learn",
        method=name,
        images=len(task.train),
        fingerprint=fingerprint(batch.digests[-len(task.train) :]),
        classes=sorted(set(parts[0].names)),
    )
    new_classes = task.names[len(model.classes) :]
    keys = batch.keys[-len(task.train) :].unique()
    unknown = ~torch.isin(keys, before.statistics.keys) if before.statistics else keys >= 0
    return after, Update(
        new_classes, images, len(task.train) - int(unknown.sum()), name, share, wins, untrained
    )


def _by_method(before: Learnt, task: Task, learner: Method, name: str) -> Learnt:
    """A trained head gives way, as its rows would not fit the features after training."""
    if trained := before.trained_head:
        _check_replaceable(before, trained, concatenate(task.old), name)
    learner.statistics = None if trained else before.statistics
    if name == before.history.name:
        learner.restore({key: t.to(learner.net.device) for key, t in before.state.items()})
    elif before.model.classes:
        learner.take_over(task)
    train_together([learner.update(task)])
    if learner.share == 0:
        raise InputError(
            f"{name} moved the features further than the old classes can follow, so nothing was"
            " learnt; lower the rate, give more old images, or use refit"
        )
    net, statistics = learner.net.eval(), learner.statistics
    return replace(before, model=net, statistics=statistics, state=learner.state())


def _check_replaceable(before: Learnt, trained: Adopted, old: Examples, name: str) -> None:
    """All that the model knows must show in the old images, as nothing else will be left of it."""
    model, owners = before.model, trained.owners.cpu()
    is_shown = not before.statistics or is_good_sample(before.statistics, model, old)
    if is_shown and (joined := owners.bincount()[owners] > 1).any():
        rows = outputs(model, old, lambda own: trained.trained(model.features(own))).argmax(1).cpu()
        is_shown = bool((rows.bincount(minlength=len(owners))[joined] >= FEWEST_OLD / 5).all())
    if not is_shown:
        raise InputError(
            f"{name} would replace the trained head, and the old images lack a look that was learnt"
            " or a class that was joined to another; give more of them, or use refit"
        )


def _beside_trained_head(before: Learnt, task: Task) -> tuple[Learnt, float | None, Gathered]:
    model = before.model.copy()
    choose_taps(model)
    batch = gathered(before.statistics or no_statistics(model), model, task.examples, task.groups)
    solution = solved(with_kept(batch.statistics, batch.sample), len(task.names), batch)
    after, wins = replace(before, model=model).with_head(task.names, solution, before.trained_head)
    if wins is not None and wins < FEWEST_WINS:
        raise InputError(
            f"with the trained classes kept safe, the others would win only {wins:.0%} of their"
            f" images; give more old images, or {FEWEST_OLD} of each class and a method that trains"
        )
    return after, wins, batch


def _as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    """Finds out before training whether the file can hold them. NumPy's numbers become floats."""
    try:
        return json.loads(json.dumps(settings, default=float))
    except (TypeError, ValueError):
        raise InputError(f"settings must be numbers, text, true or false: {settings}") from None


def _task(before: Learnt, method: str, parts: Sequence[Labelled]) -> Task:
    """Refuses an update that would lose a class."""
    model, known = before.model, before.model.classes
    if method in RETRAINING and not parts[1:]:
        raise InputError(f"{method} needs old images; give them, or use the default method")
    given = Counter(name for part in parts[1:] for name in part.names)
    if method in RETRAINING and (missing := [name for name in known if name not in given]):
        raise InputError(
            f"{method} needs old examples of every known class, and has none of {missing[0]!r}"
            + f" and {len(missing) - 1} more" * bool(missing[1:])
        )
    few = [name for name in known if given[name] < FEWEST_OLD]
    if few and before.trained_head and method != "refit":
        raise InputError(
            f"{method} would replace the trained head, for which it needs {FEWEST_OLD} old images"
            f" of every class, and has fewer of {some_of(few)}; give more, or use refit"
        )
    names = inputs.extended(known, [set(part.names) for part in parts])
    train, *old = labelled(parts, names, model.spec.preparation, model.device)
    number = before.history.updates + 1 if known else 1
    old_heads = (range(len(known)),) if known else ()
    return Task(number, "class", names, range(len(names)), old_heads, train, old=tuple(old))
