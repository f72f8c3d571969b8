"""New classes beside a trained head, whose own classes have few images or none, and come first.

A discriminant chooses among the learnt classes. A gate decides whether they or the trained head
answer: it sets an image's likeness to the nearest learnt look against the trained head's sureness.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.head.ridges import variances
from lifelong.head.solving import Solution
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Kept, Sample
from lifelong.nets.adopted import Adopted, Gate, sureness
from lifelong.nets.heads import Discriminant
from lifelong.training.device import precision

MOST_KEPT, FEWEST_KEPT = 1024, 5  # images in all, and of each look
RIDGE, FOLDS = 2.0, 5
WINS = 0.8  # the share of learnt images that pass the gate, unless old ones need it shut further
SLACK = 0.2  # where there is room, the gate opens further by this share of it
OLD_LOSS = 0.015  # the share of old images that may pass
# A look of a trained class is learnt too if the trained head fails on so many of its images.
FAILING_SHARE, FEWEST_FAILING = 0.3, 3


def with_kept(statistics: Statistics, sample: Sample) -> Statistics:
    """With the last layer's features of a few images of each look, to set the gate on."""
    more = Kept(sample.features[:, : statistics.blocks[0]], sample.digests)
    kept = more if statistics.kept is None else statistics.kept + more
    kept = kept[kept.digests.argsort(stable=True)]
    looks = statistics.members.looks[_places(statistics, kept)]
    ranks = F.one_hot(looks).cumsum(0).gather(1, looks[:, None])[:, 0] if len(looks) else looks
    most = max(FEWEST_KEPT, MOST_KEPT // len(statistics.looks))
    return replace(statistics, kept=kept[ranks <= most])


def gated(head: Adopted, solution: Solution) -> tuple[Adopted, float]:
    """`head`'s trained rows with the learnt classes; and the share of their images that win."""
    statistics, kept, plain = solution.statistics, solution.statistics.kept, head.plain()
    assert kept is not None
    places = _places(statistics, kept)
    looks = statistics.members.looks[places]
    labels = statistics.looks.owners[looks]
    with torch.no_grad(), precision(torch.device("cpu")):
        logits = plain.trained(kept.features)
        is_right = plain.owners[logits.argmax(1)] == labels
        totals, failed = (
            own.bincount(minlength=len(statistics.looks)) for own in (looks, looks[~is_right])
        )
        is_failing = (failed >= FEWEST_FAILING) & (failed >= FAILING_SHARE * totals)
        learnt = is_failing | ~torch.isin(statistics.looks.owners, plain.owners)
        if not learnt.any():
            return plain, 1.0
        narrow, owners = statistics.last_layer(), statistics.looks.owners[learnt]
        cosines = _held_out_cosines(narrow, learnt, kept.features, places)
        is_own, sure = labels[:, None] == owners, sureness(logits, kept.features)
        # An image that is its look's only one was not left out, and proves nothing.
        is_new = learnt[looks] & ~is_right & (statistics.looks.counts[looks] > 1)
        is_new = is_new if is_new.any() else learnt[looks] & ~is_right
        likeness, rival = cosines.amax(1), cosines.masked_fill(is_own, -1).amax(1)
        weight = _deviation(sure[is_new], 0.2 * sure.mean()) / _deviation(likeness[is_new], 0.1)
        new, old = (
            (weight * likeness - sure)[is_new],
            (weight * rival - sure)[is_right & ~is_own.all(1)],
        )
        strangers = (weight * rival.maximum(likeness / 2) - sure)[is_new]
        threshold = _threshold(new, old, strangers)
        sharpness = 2 / _deviation(new, 0.1 * weight)
        gate = Gate(*_likeness(narrow, learnt), torch.stack([weight, threshold, sharpness]))
    all_rows = solution.head
    rows = torch.isin(all_rows.owners, owners)
    chooser = Discriminant(
        all_rows.weight.data[rows],
        all_rows.bias.data[rows],
        all_rows.owners[rows],
        all_rows.classes,
    )
    return Adopted(plain.trained, plain.owners, all_rows.classes, gate, chooser), float(
        (new > threshold).float().mean()
    )


def _threshold(new: Tensor, old: Tensor, strangers: Tensor) -> Tensor:
    """From the gate's scores. With no old images, learnt ones stand in as strangers to each other."""
    from scipy.special import stdtrit

    wanted = new.quantile(1 - WINS)
    if len(old) < 2:
        return wanted - SLACK * (wanted - torch.cat([old, strangers]).max()).clamp(min=0)
    # A few images do not show the tail, so it is also taken from Student's distribution.
    reach = float(stdtrit(len(old) - 1, 1 - OLD_LOSS)) * math.sqrt(1 + 1 / len(old))
    safe = old.quantile(1 - OLD_LOSS).maximum(old.mean() + reach * old.std())
    return safe.maximum(wanted.lerp(safe, 2 * SLACK))


def _likeness(statistics: Statistics, learnt: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A map that partly whitens the features, and the learnt looks' directions under it."""
    covariance = statistics.scatter.double() / max(1, statistics.freedom)
    covariance.diagonal().add_(RIDGE * variances(statistics)[0])
    root, classes = torch.linalg.cholesky(covariance), len(statistics.classes)
    identity = torch.eye(len(root), dtype=root.dtype)
    weight = torch.linalg.solve_triangular(root, identity, upper=False).float().contiguous()
    bias = -weight @ statistics.means.mean(0) * (classes - 1) / classes  # one class has no centre
    return weight, bias, F.normalize(F.linear(statistics.looks.means[learnt], weight, bias))


def _held_out_cosines(
    statistics: Statistics, learnt: Tensor, features: Tensor, places: Tensor
) -> Tensor:
    """Of each image to each learnt look, with the image's fold out of the statistics."""
    looks = statistics.members.looks[places]
    folds = looks.argsort(stable=True).argsort() % FOLDS
    cosines = torch.empty(len(features), int(learnt.sum()))
    for fold in folds.unique():
        out = (folds == fold) & (statistics.looks.counts[looks] > 1)
        weight, bias, directions = _likeness(statistics.without(features[out], places[out]), learnt)
        cosines[folds == fold] = (
            F.normalize(F.linear(features[folds == fold], weight, bias)) @ directions.T
        )
    return cosines


def _deviation(values: Tensor, usual: Tensor | float) -> Tensor:
    """With the usual one as two more values, for when there are few."""
    return (
        ((values - values.mean()).square().sum() + 2 * usual**2) / (len(values) + 1)
    ).sqrt() + 1e-9


def _places(statistics: Statistics, kept: Kept) -> Tensor:
    """Among the members."""
    digests, order = statistics.members.digests.sort(stable=True)
    return order[torch.searchsorted(digests, kept.digests)]
