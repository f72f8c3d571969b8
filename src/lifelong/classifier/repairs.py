"""Changes to a classifier that need no training: renaming, removing, unlearning and merging."""

from dataclasses import replace
from itertools import takewhile

import torch
from torch import Tensor, nn

from lifelong.classifier import inputs
from lifelong.classifier.examples import labelled
from lifelong.classifier.inputs import Labelled
from lifelong.classifier.learnt import Learnt, fingerprint
from lifelong.errors import InputError
from lifelong.head.evidence import MEASURED_WEIGHT
from lifelong.head.gathering import forgotten
from lifelong.head.solving import solved
from lifelong.head.statistics import Statistics
from lifelong.nets.adopted import Adopted
from lifelong.nets.model import Model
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
    [name], classes, statistics = (
        inputs.class_names([name]),
        before.model.classes,
        before.statistics,
    )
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


def merged(first: Learnt, second: Learnt, base: Learnt | None) -> Learnt:
    for each in filter(None, (first, second, base)):
        each.check_changeable()
        _check_same_network(first, each)
    classes = inputs.extended(first.model.classes, [set(second.model.classes)])
    ours, theirs = (_on(classes, each) for each in (first, second))
    if base and base.statistics:
        shared = _on(classes, base) if set(base.model.classes) <= set(classes) else None
        if not (shared and ours and theirs and ours.holds(shared) and theirs.holds(shared)):
            raise InputError(
                "the base has images that are not in both models under the same names; give the"
                " model that both went on from, and edit or unlearn after the merge"
            )
        theirs = theirs.since(shared)
    if (
        ours
        and theirs
        and (twice := int(torch.isin(theirs.members.digests, ours.members.digests).sum()))
    ):
        raise InputError(
            f"both models have learnt the same {twice:,} images or classes,"
            " which would count twice;"
            + (
                " unlearn them from one"
                if base
                else " give the model that both went on from as the base"
            )
        )
    both = ours.merged(theirs) if ours and theirs else ours or theirs
    fresh = len(theirs.looks) if theirs else 0
    solution = solved(both, len(classes), fresh_looks=fresh) if both else None
    host = first if first.statistics else second  # only a model with statistics has chosen its taps
    after, _ = replace(first, model=host.model).with_head(classes, solution, first.trained_head)
    common = sum(
        1
        for _ in takewhile(
            lambda pair: pair[0] == pair[1], zip(first.log, second.log, strict=False)
        )
    )
    after = replace(after, log=first.log + second.log[common:])
    gained = sorted(classes[place] for place in theirs.classes.owners.tolist()) if theirs else []
    return after.logged(
        action="merge",
        images=theirs.images if theirs else 0,
        fingerprint=theirs and fingerprint(theirs.members.digests),
        classes=gained,
    )


def _relabelled(
    before: Learnt, statistics: Statistics | None, names: list[str], classes: list[str]
) -> Learnt:
    """`names` has the name that each present output gets; one that is not in `classes` goes."""
    before.check_changeable()
    if not classes:
        raise InputError("that would leave the model with no class")
    labels, trained = _places(names, classes), before.trained_head
    solution = None
    if statistics and before.statistics and statistics.images:
        evidence = statistics.evidence.faded(statistics.images / before.statistics.images)
        if len(evidence) < len(before.statistics.evidence) / 4:
            statistics = replace(statistics, prior=(before.statistics.scale, MEASURED_WEIGHT))
        solution = solved(replace(statistics, evidence=evidence).relabelled(labels), len(classes))
    after, _ = before.with_head(classes, solution, trained and trained.relabelled(labels))
    # A rehearsal's mixture is by class, and starts anew.
    return replace(
        after, state={n: t for n, t in before.state.items() if not n.startswith("mixture")}
    )


def _places(names: list[str], classes: list[str]) -> Tensor:
    places = {name: place for place, name in enumerate(classes)}
    return torch.tensor([places.get(name, -1) for name in names])


def _on(classes: list[str], learnt: Learnt) -> Statistics | None:
    return learnt.statistics and learnt.statistics.relabelled(
        _places(learnt.model.classes, classes)
    )


def _check_apart(learnt: Learnt, old: str, new: str) -> None:
    if statistics := learnt.statistics:
        labels, digests = (
            statistics.looks.owners[statistics.members.looks],
            statistics.members.digests,
        )
        first, second = (digests[labels == learnt.model.classes.index(name)] for name in (old, new))
        if shared := int(torch.isin(first, second).sum()):
            raise InputError(
                f"{shared:,} images were learnt both as {old!r} and as {new!r}, and would count"
                f" twice; unlearn them as {old!r}, or remove that class"
            )


def _check_known(names: list[str], classes: list[str]) -> None:
    if unknown := [name for name in names if name not in classes]:
        raise InputError(f"the model never learnt {some_of(unknown)}; it has {some_of(classes)}")


def _check_same_network(first: Learnt, other: Learnt) -> None:
    def body(model: Model) -> nn.Module:
        return nn.ModuleList(own for own in (model.backbone, model.booster) if own is not None)

    def trained_names(learnt: Learnt, head: Adopted) -> list[str]:
        return [learnt.model.classes[place] for place in head.owners.tolist()]

    a, b = first.model, other.model
    taps = {
        tuple(own.model.taps.taps if own.model.taps else ())
        for own in (first, other)
        if own.statistics
    }
    if a.spec != b.spec or len(taps) > 1 or not _same_weights(body(a), body(b)):
        raise InputError(
            "the models' networks differ, so their statistics do not add up; start both from one"
            " model or pretrained backbone, and let both learn with refit"
        )
    ours, theirs = first.trained_head, other.trained_head
    if (ours or theirs) and not (
        ours
        and theirs
        and _same_weights(ours.trained, theirs.trained)
        and trained_names(first, ours) == trained_names(other, theirs)
    ):
        raise InputError("the models' trained heads differ; adopt once, and edit after the merge")


def _same_weights(first: nn.Module, second: nn.Module) -> bool:
    ours, theirs = first.state_dict(), second.state_dict()
    return ours.keys() == theirs.keys() and all(
        t.cpu().equal(theirs[n].cpu()) for n, t in ours.items()
    )
