"""Running images through a model, into class statistics."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from lifelong.data.examples import Examples
from lifelong.errors import InputError
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample
from lifelong.nets.model import Model
from lifelong.training.device import precision
from lifelong.training.evaluation import outputs

MAX_FEATURES = 8192  # of the last layer
HELD = 4096  # images whose features are in memory at a time, and that are kept to try the head on


@dataclass(frozen=True)
class Gathered:
    statistics: Statistics  # with a look for each group that had unknown images
    looks: int  # that are new
    images: int  # the same
    sample: Sample  # a random part of those images
    digests: Tensor  # of every example, known or not
    labels: Tensor  # the same

    @property
    def share(self) -> float:
        """That the new images have in the statistics."""
        return self.images / self.statistics.images

    @property
    def keys(self) -> Tensor:
        """As `Statistics.keys`."""
        return self.digests + self.labels


def features(net: Model, examples: Examples) -> Tensor:
    found = outputs(net, examples, net.wide_features).float().cpu()
    if not found.isfinite().all():
        raise InputError(f"{net.spec.name} gives features that are NaN or infinite")
    return found


def digests(images: Tensor) -> Tensor:
    """Of 62 bits, so that a label can be added."""
    rows = list(images := images.cpu().contiguous())
    if images.is_floating_point():  # bytes are the same image when they come scaled to [0, 1]
        whole = (images * 255).round().clamp(0, 255)
        are_bytes = (images * 255 - whole).flatten(1).abs().amax(1) < 1e-3
        rows = [
            own if is_so else row
            for row, own, is_so in zip(rows, whole.byte(), are_bytes, strict=True)
        ]
    each = (hashlib.sha256(row.numpy().data).digest() for row in rows)
    return torch.tensor([int.from_bytes(own[:8]) >> 2 for own in each], dtype=torch.long)


def no_statistics(net: Model) -> Statistics:
    if net.width > MAX_FEATURES:
        raise InputError(f"{net.spec.name} gives more than the limit of {MAX_FEATURES} features")
    return Statistics.empty(net.blocks)


def completed(at_hand: Sample | None, net: Model, examples: Examples, digests: Tensor) -> Tensor:
    """The examples' features. Those that `at_hand` has under their digests are not computed."""
    if not at_hand:
        return features(net, examples)
    known, order = at_hand.digests.sort()
    places = torch.searchsorted(known, digests).clamp(max=len(known) - 1)
    found, missing = at_hand.features[order[places]], known[places] != digests
    if missing.any():
        found[missing] = features(net, examples[missing.nonzero()[:, 0].to(examples.device)])
    return found


def gathered(
    statistics: Statistics,
    net: Model,
    examples: Examples,
    groups: Tensor,
    at_hand: Sample | None = None,
) -> Gathered:
    """An image that the statistics hold already, under the same label, does not count again."""
    before, owners = statistics, [torch.arange(len(statistics.looks))]
    seen: list[Tensor] = []
    sample = Sample.empty(sum(statistics.blocks))
    with precision(torch.device("cpu")):
        for part, own in _unknown(statistics, net, examples, groups.cpu(), seen, at_hand):
            statistics, sample = statistics.added(part, own), sample + part
            sample = sample[sample.digests.argsort()[:HELD]]
            owners.append(len(before.looks) + own.unique())
    statistics = statistics.with_looks_joined(torch.cat(owners))
    looks, images = len(statistics.looks) - len(before.looks), statistics.images - before.images
    return Gathered(statistics, looks, images, sample, torch.cat(seen), examples.labels.cpu())


def forgotten(statistics: Statistics, net: Model, examples: Examples) -> tuple[Statistics, Tensor]:
    """Without the examples, all of which it must hold; and their digests."""
    found = torch.cat([digests(chunk.images) for chunk in examples.chunks()])  # type: ignore[arg-type]
    labels = examples.labels.cpu()
    places = statistics.find(found, labels)
    if unknown := int((places < 0).sum()):
        is_migrated = len(statistics.members) < statistics.images
        raise InputError(
            f"{unknown} of the {len(places)} images were never learnt under these class names"
            + ", or by an earlier version, which listed no images" * is_migrated
            + "; give the very images that `learn` was given"
        )
    if statistics.members.sealed[places].any():
        raise InputError(
            "weights were trained on these images or after them, so they cannot be taken out;"
            " learn again from an earlier model"
        )
    once = torch.tensor(sorted({place: row for row, place in enumerate(places.tolist())}.values()))
    with precision(torch.device("cpu")):
        for rows in once.split(HELD):
            own = features(net, examples[rows.to(examples.device)])
            statistics = statistics.without(own, statistics.find(found[rows], labels[rows]))
    return statistics, found


def _unknown(
    statistics: Statistics,
    net: Model,
    examples: Examples,
    groups: Tensor,
    seen: list[Tensor],
    at_hand: Sample | None,
) -> Iterator[tuple[Sample, Tensor]]:
    """In large parts, as each costs a pass over the scatter. `seen` gains every digest."""
    known, parts, remaining = set(statistics.keys.tolist()), [], groups
    for chunk in examples.chunks():
        own, remaining = remaining.tensor_split([len(chunk)])
        seen.append(digests(chunk.images))  # type: ignore[arg-type]
        labels = chunk.labels.cpu()
        keys = dict(zip((seen[-1] + labels).tolist(), range(len(chunk)), strict=True))
        rows = torch.tensor([row for key, row in keys.items() if key not in known])
        known.update(keys)
        if len(rows):
            found = completed(at_hand, net, chunk[rows.to(chunk.device)], seen[-1][rows])
            parts.append((found, labels[rows], seen[-1][rows], own[rows]))
        if parts and (not len(remaining) or sum(len(part[0]) for part in parts) >= HELD):
            *columns, owners = map(torch.cat, zip(*parts, strict=True))
            yield Sample(*columns), owners
            parts = []
