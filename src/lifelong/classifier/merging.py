"""Joining two classifiers that learnt different images on the same network."""

from dataclasses import replace
from itertools import takewhile

import torch
from torch import nn

from lifelong.classifier import inputs
from lifelong.classifier.learnt import Learnt, fingerprint, places_of
from lifelong.errors import InputError
from lifelong.head.solving import solved
from lifelong.head.statistics import Statistics


def merged(first: Learnt, second: Learnt, base: Learnt | None) -> Learnt:
    for each in (first, second, base or first):
        each.check_changeable()
        _check_same_network(first, each)
        _check_same_trained_head(first, each)
    classes = inputs.extended(first.model.classes, [set(second.model.classes)])
    ours, theirs = _on(classes, first), _on(classes, second)
    if base and base.statistics:
        shared = _on(classes, base) if set(base.model.classes) <= set(classes) else None
        if not (shared and ours and theirs and ours.holds(shared) and theirs.holds(shared)):
            raise InputError(
                "the base has images that are not in both models under the same names; give the"
                " model that both went on from, and edit or unlearn after the merge"
            )
        theirs = theirs.since(shared)
    both = ours or theirs
    if ours and theirs:
        _check_disjoint(ours, theirs, base is not None)
        both = ours.merged(theirs)
    fresh = len(theirs.looks) if theirs else 0
    solution = solved(both, len(classes), fresh_looks=fresh) if both else None
    host = first if ours else second  # only a model with statistics has chosen its taps
    after, _ = replace(first, model=host.model).with_head(classes, solution, first.trained_head)

    pairs = zip(first.log, second.log, strict=False)
    common = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    return replace(after, log=first.log + second.log[len(common) :]).logged(
        action="merge",
        images=theirs.images if theirs else 0,
        fingerprint=theirs and fingerprint(theirs.members.digests),
        classes=sorted(classes[place] for place in theirs.classes.owners) if theirs else [],
    )


def _on(classes: list[str], learnt: Learnt) -> Statistics | None:
    labels = places_of(learnt.model.classes, classes)
    return learnt.statistics and learnt.statistics.relabelled(labels)


def _check_disjoint(ours: Statistics, theirs: Statistics, has_base: bool) -> None:
    if twice := int(torch.isin(theirs.members.digests, ours.members.digests).sum()):
        cure = "give the model that both went on from as the base"
        raise InputError(
            f"both models have learnt the same {twice:,} images or classes, which would count"
            f" twice; {'unlearn them from one' if has_base else cure}"
        )


def _check_same_network(first: Learnt, other: Learnt) -> None:
    ours, theirs = first.model, other.model
    taps = [own.taps.taps if own.taps else [] for own in (ours, theirs)]
    if not (
        ours.spec == theirs.spec
        and (taps[0] == taps[1] or not (first.statistics and other.statistics))
        and _same_weights(ours.backbone, theirs.backbone)
        and _same_weights(ours.booster, theirs.booster)
    ):
        raise InputError(
            "the models' networks differ, so their statistics do not add up; start both from one"
            " model or pretrained backbone, and let both learn with refit"
        )


def _check_same_trained_head(first: Learnt, other: Learnt) -> None:
    def rows(learnt: Learnt) -> tuple[nn.Module | None, list[str]]:
        if (head := learnt.trained_head) is None:
            return None, []
        return head.trained, [learnt.model.classes[place] for place in head.owners.tolist()]

    (ours, our_names), (theirs, their_names) = rows(first), rows(other)
    if our_names != their_names or not _same_weights(ours, theirs):
        raise InputError("the models' trained heads differ; adopt once, and edit after the merge")


def _same_weights(first: nn.Module | None, second: nn.Module | None) -> bool:
    ours, theirs = ({} if own is None else own.state_dict() for own in (first, second))
    is_alike = ours.keys() == theirs.keys()
    return is_alike and all(t.cpu().equal(theirs[name].cpu()) for name, t in ours.items())
