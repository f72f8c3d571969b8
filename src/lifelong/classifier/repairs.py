"""Changes to a classifier that need no training: renaming, removing and unlearning."""

from dataclasses import replace

import torch

from lifelong.classifier import inputs
from lifelong.classifier.examples import labelled
from lifelong.classifier.inputs import Labelled
from lifelong.classifier.learnt import Learnt, fingerprint, places_of
from lifelong.errors import InputError
from lifelong.head.evidence import MEASURED_WEIGHT
from lifelong.head.gathering import forgotten
from lifelong.head.solving import solved
from lifelong.head.statistics import Statistics
from lifelong.text import some_of


def renamed(before: Learnt, old: str, new: str) -> Learnt:
    (old, new), classes = inputs.class_names([old, new]), before.model.classes
    _check_known([old], classes)
    if old == new:
        raise InputError(f"{old!r} has that name already")
    names = [new if name == old else name for name in classes]
    if new in classes:
        _check_apart(before, old, new)
        after = _relabelled(before, before.statistics, names, [n for n in classes if n != old])
    else:
        inputs.extended([name for name in classes if name != old], [{new}])
        after = replace(before, model=before.model.copy())
        after.model.classes = names
    return after if before.shipped else after.logged(action="rename", classes=[old, new])


def removed(before: Learnt, name: str) -> Learnt:
    [name] = inputs.class_names([name])
    classes, statistics = before.model.classes, before.statistics
    _check_known([name], classes)
    rest = statistics and statistics.without_class(classes.index(name))
    after = _relabelled(before, rest, classes, [other for other in classes if other != name])
    return after.logged(action="remove", classes=[name])


def unlearnt(before: Learnt, given: Labelled) -> Learnt:
    """A class that has no images left goes too, unless the trained head knows it."""
    before.check_changeable()
    model, classes, trained = before.model, before.model.classes, before.trained_head
    _check_known(sorted(set(given.names)), classes)
    if not before.statistics:
        raise InputError("the model's weights were trained on its images, so none can be taken out")
    [examples] = labelled([given], classes, model.spec.preparation, model.device)
    rest, digests = forgotten(before.statistics, model, examples)
    places = {*rest.looks.owners.tolist(), *(trained.owners.tolist() if trained else ())}
    after = _relabelled(before, rest, classes, [classes[place] for place in sorted(places)])
    return after.logged(
        action="unlearn",
        images=len(examples),
        fingerprint=fingerprint(digests),
        classes=sorted(set(given.names)),
    )


def _relabelled(
    before: Learnt, statistics: Statistics | None, names: list[str], classes: list[str]
) -> Learnt:
    """`names` has the name that each present output gets; one that is not in `classes` goes."""
    before.check_changeable()
    if not classes:
        raise InputError("that would leave the model with no class")
    labels, trained = places_of(names, classes), before.trained_head
    solution = None
    if statistics and before.statistics and statistics.images:
        evidence = statistics.evidence.faded(statistics.images / before.statistics.images)
        if len(evidence) < len(before.statistics.evidence) / 4:
            statistics = replace(statistics, prior=(before.statistics.scale, MEASURED_WEIGHT))
        solution = solved(replace(statistics, evidence=evidence).relabelled(labels), len(classes))
    after, _ = before.with_head(classes, solution, trained and trained.relabelled(labels))
    # A rehearsal's mixture is by class, and starts anew.
    state = {name: t for name, t in before.state.items() if not name.startswith("mixture")}
    return replace(after, state=state)


def _check_apart(learnt: Learnt, old: str, new: str) -> None:
    if statistics := learnt.statistics:
        digests = statistics.members.digests
        labels = statistics.keys - digests
        first, second = (digests[labels == learnt.model.classes.index(name)] for name in (old, new))
        if shared := int(torch.isin(first, second).sum()):
            raise InputError(
                f"{shared:,} images were learnt both as {old!r} and as {new!r}, and would count"
                f" twice; unlearn them as {old!r}, or remove that class"
            )


def _check_known(names: list[str], classes: list[str]) -> None:
    if unknown := [name for name in names if name not in classes]:
        raise InputError(f"the model never learnt {some_of(unknown)}; it has {some_of(classes)}")
