"""What a batch's held-out images say of training the backbone. It needs no old images."""

from dataclasses import dataclass, replace

import torch

from lifelong.head.gathering import Gathered
from lifelong.head.left_out import MOST_TRIED
from lifelong.head.solving import solved
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample


@dataclass(frozen=True)
class Errors:
    """Of a head on the batch alone, with each image left out in turn.

    Old classes stay out of it. Their statistics may be stale, which would flatter inner layers.
    """

    images: int
    last_layer: int
    all_layers: int

    @classmethod
    def of(cls, sample: Sample, blocks: tuple[int, ...]) -> "Errors":
        sample = sample[:MOST_TRIED]
        images, narrow = _errors(
            replace(sample, features=sample.features[:, : blocks[0]]), blocks[:1]
        )
        return cls(images, narrow, _errors(sample, blocks)[1] if narrow and blocks[1:] else narrow)


def leans_on_inner_layers(statistics: Statistics) -> bool:
    """Does one of them have as small a ridge as the last layer?"""
    used = statistics.ridges.used if statistics.ridges else torch.zeros(1)
    return bool((used[1:] <= used[0]).any())


def _errors(sample: Sample, blocks: tuple[int, ...]) -> tuple[int, int]:
    """The images that could be left out, and how many of them were missed."""
    if len(sample.labels.unique()) < 2:
        return 0, 0
    alone = Statistics.empty(blocks).added(sample, sample.labels)
    batch = Gathered(alone, len(alone.looks), len(sample), sample, sample.digests, sample.labels)
    evidence = solved(alone, int(sample.labels.max()) + 1, batch).statistics.evidence
    return len(evidence), int((evidence.leads[:, 0] > 0).sum())
