"""From statistics to the layers that predict."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data.examples import MASKED
from lifelong.head.discriminant import Rows
from lifelong.head.familiarity import Distances
from lifelong.head.gathering import Gathered
from lifelong.head.left_out import evidence_of
from lifelong.head.looks import settled
from lifelong.head.ridges import last_layer_ridges, ridges_for
from lifelong.head.statistics import Statistics
from lifelong.head.whitening import Whitening
from lifelong.nets.heads import Cosine, Discriminant, Familiarity
from lifelong.nets.network import seeded
from lifelong.training.device import precision

COSINE_SCALE = 16


@dataclass(frozen=True)
class Solution:
    statistics: Statistics
    head: Discriminant
    familiarity: Familiarity | None  # None until some image could be left out
    batch: Gathered | None


def solved(
    statistics: Statistics, classes: int, batch: Gathered | None = None, fresh_looks: int = 0
) -> Solution:
    """`batch` is what the statistics have just gained, if its images were at hand."""
    with precision(torch.device("cpu")):
        ridges = last_layer_ridges(statistics) if statistics.narrow else ridges_for(statistics)
        statistics = replace(statistics, ridges=ridges)
        whitening = Whitening(statistics)
        statistics = settled(statistics, whitening, batch.looks if batch else fresh_looks)
        rows, evidence = Rows(statistics, whitening), statistics.evidence
        distances = Distances(statistics, rows)
        if batch and batch.images:
            growth = statistics.images / max(1, statistics.images - batch.images)
            fresh = evidence_of(batch.sample, batch.images, statistics, rows, distances)
            evidence = evidence.faded(growth).merged(fresh)
        head = rows.head(evidence.scale(statistics.prior), classes)
    if familiarity := distances.layer if evidence else None:
        familiarity.knots, familiarity.width = evidence.quantiles()
    return Solution(replace(statistics, evidence=evidence), head, familiarity, batch)


def training_head(statistics: Statistics, classes: int) -> tuple[Tensor, Tensor]:
    """A weight and bias on the last layer alone, with a row for each class, to train under."""
    narrow = statistics.last_layer()
    with precision(torch.device("cpu")):
        narrow = replace(narrow, ridges=ridges_for(narrow))
        rows = Rows(narrow, Whitening(narrow))
        head = rows.head(statistics.scale, classes)
    weight, bias = torch.zeros(classes, narrow.blocks[0]), torch.full([classes], MASKED)
    own = narrow.classes.owners
    weight[own], bias[own] = head.weight.data[: len(own)], head.bias.data[: len(own)]
    return weight, bias


def cosine_head(statistics: Statistics, classes: int) -> Cosine:
    """One that starts from the classes' means, and so asks little of the backbone at first."""
    with seeded(0):
        head = Cosine(statistics.blocks[0], classes)
    head.weight.data[statistics.classes.owners] = F.normalize(statistics.last_layer().means)
    head.scale.requires_grad_(False).fill_(COSINE_SCALE)
    return head
