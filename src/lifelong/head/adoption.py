"""New classes beside a trained head, whose own classes have few images or none, and come first.

A discriminant chooses among the learnt classes. A gate decides whether they or the trained head
answer: it sets an image's likeness to the nearest learnt look against the trained head's sureness.
"""

import math
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.head.ridges import variances
from lifelong.head.solving import Solution
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Kept, Sample
from lifelong.nets.adopted import Adopted, Gate, sureness
from lifelong.nets.heads import Discriminant
from lifelong.training.device import precision

MOST_KEPT, FEWEST_KEPT = 1024, 5  # images in all, and of each look
RIDGE, FOLDS = 1.5, 5
WINS = 0.8  # the share of learnt images that pass the gate, unless it must be shut further
# Where there is room, the gate opens further by a share of it, and more for a look of few images.
SLACK, SLACK_OF_ONE = 0.5, 0.4
BLIND_SLACK = 0.1  # with images of one class alone, the room is a guess
# The shares that may pass: of stand-in strangers, which are harder to stop, and of old images.
STRANGERS, OLD_LOSS = 0.18, 0.01
# A look of a trained class is learnt too if the trained head fails on so many of its images.
FAILING_SHARE, FEWEST_FAILING = 0.3, 3


def with_kept(statistics: Statistics, sample: Sample) -> Statistics:
    """With the last layer's features of a few images of each look, to set the gate on."""
    more = Kept(sample.features[:, : statistics.blocks[0]], sample.digests)
    kept = more if statistics.kept is None else statistics.kept + more
    kept = kept[kept.digests.argsort(stable=True)]
    looks = statistics.members.looks[_places(statistics, kept)]
    ordered, order = looks.sort(stable=True)
    ranks = (torch.arange(len(looks)) - torch.searchsorted(ordered, ordered))[order.argsort()]
    most = max(FEWEST_KEPT, MOST_KEPT // len(statistics.looks))
    return replace(statistics, kept=kept[ranks < most])


def gated(head: Adopted, solution: Solution) -> tuple[Adopted, float | None]:
    """`head`'s trained rows with the learnt classes; and the share of their images that win."""
    statistics, kept, rows = (
        solution.statistics.last_layer(),
        solution.statistics.kept,
        solution.head,
    )
    kept = kept or Kept(torch.zeros(0, statistics.blocks[0]), torch.zeros(0).long())
    places = _places(statistics, kept)
    looks, owners = statistics.members.looks[places], statistics.looks.owners
    with torch.no_grad(), precision(torch.device("cpu")):
        is_right = head.owners[head.trained(kept.features).argmax(1)] == owners[looks]
        totals, failed = (own.bincount(minlength=len(owners)) for own in (looks, looks[~is_right]))
        is_failing = (failed >= FEWEST_FAILING) & (failed >= FAILING_SHARE * totals)
        learnt = is_failing | ~torch.isin(owners, head.owners)
        if not learnt.any():
            return head.plain(), None
        if not learnt[looks].any():
            raise InputError(
                "none of the images that the gate is set on would be left; unlearn whole folders,"
                " or learn again from an earlier model"
            )
        gate, wins = _gate(head, statistics, learnt, kept.features, places, is_right)
    own = torch.isin(rows.owners, owners[learnt])
    chooser = Discriminant(
        rows.weight.data[own], rows.bias.data[own], rows.owners[own], rows.classes
    )
    return Adopted(head.trained, head.owners, rows.classes, gate, chooser), wins


def _gate(
    head: Adopted,
    statistics: Statistics,
    learnt: Tensor,
    features: Tensor,
    places: Tensor,
    is_right: Tensor,
) -> tuple[Gate, float]:
    """From the kept images: their places among the members, and where the trained head is right."""
    looks, owners = statistics.members.looks[places], statistics.looks.owners
    likeness = partial(_likeness, learnt=learnt, rows=head.rows())
    can_spare = statistics.looks.counts[looks] > 1
    folds = looks.argsort(stable=True).argsort() % FOLDS
    cosines = torch.empty(len(features), int(learnt.sum()))
    for own in (folds == fold for fold in folds.unique()):
        rest = statistics.without(features[own & can_spare], places[own & can_spare])
        cosines[own] = Gate.cosines(features[own], *likeness(rest))

    is_new = learnt[looks] & ~is_right
    if (is_new & can_spare).any():  # an image that could not be left out proves nothing
        is_new &= can_spare
    sure, best = sureness(head.trained(features), features), cosines.amax(1)
    weight = _deviation(sure[is_new], 0.2 * sure.mean()) / _deviation(best[is_new], 0.1)
    scores, is_own = weight * cosines - sure[:, None], owners[looks, None] == owners[learnt]
    # Each learnt image is a stranger to the other learnt classes, as an old image would be.
    rivals = cosines.masked_fill(is_own, -1).amax(1).maximum(best / 2)
    safe = (weight * rivals - sure)[is_new].quantile(1 - STRANGERS)
    safe = safe.maximum(_reach(scores[is_right], ~is_own[is_right]))
    new = scores[is_new].amax(1)
    wanted, counts = new.quantile(1 - WINS).repeat(len(safe)), statistics.looks.counts[learnt]
    for place, look in enumerate(learnt.nonzero()[:, 0]):  # no look bears all of the loss
        if len(own := new[looks[is_new] == look]):
            wanted[place] = wanted[place].minimum(own.quantile(1 - WINS))
    slack = BLIND_SLACK if is_own.all() else SLACK
    thresholds = safe.maximum(wanted.lerp(safe, slack + SLACK_OF_ONE / counts))
    terms = torch.stack([weight, 2 / _deviation(new, 0.1 * weight)])
    wins = (scores[is_new] > thresholds).any(1).float().mean()
    return Gate(*likeness(statistics), thresholds, terms), float(wins)


def _reach(scores: Tensor, counts_for: Tensor) -> Tensor:
    """For each learnt look, a score that the old images of other classes seldom exceed."""
    from scipy.special import stdtrit

    found = torch.full([scores.shape[1]], -torch.inf)
    share = 1 - OLD_LOSS / math.sqrt(len(found))  # an old image is near few looks at once
    for look, (column, is_other) in enumerate(zip(scores.T, counts_for.T, strict=True)):
        if len(old := column[is_other]):
            found[look] = old.quantile(share)
        if len(old) > 2:  # few images do not show the tail, so Student's is added
            spread = float(stdtrit(len(old) + 3, share)) * math.sqrt(1 + 1 / len(old))
            found[look] = found[look].maximum(old.mean() + spread * old.std())
    return found


def _likeness(
    statistics: Statistics, learnt: Tensor, rows: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """A map that partly whitens the features, and the learnt looks' directions under it.

    The trained `rows` show where the old classes differ, which no image at hand may.
    """
    variance, rows = variances(statistics)[0], (rows - rows.mean(0)).double()
    covariance = statistics.scatter.double() / max(1, statistics.freedom)
    covariance += rows.T @ rows * (variance / (rows.square().sum(0).mean() + 1e-30))
    covariance.diagonal().add_(RIDGE * variance)
    root, classes = torch.linalg.cholesky(covariance), len(statistics.classes)
    identity = torch.eye(len(root), dtype=root.dtype)
    weight = torch.linalg.solve_triangular(root, identity, upper=False).float().contiguous()
    bias = -weight @ statistics.means.mean(0) * (classes - 1) / classes  # one class has no centre
    return weight, bias, F.normalize(F.linear(statistics.looks.means[learnt], weight, bias))


def _deviation(values: Tensor, usual: Tensor | float) -> Tensor:
    """With the usual one as two more values, for when there are few."""
    squares = (values - values.mean()).square().sum() + 2 * usual**2
    return (squares / (len(values) + 1)).sqrt() + 1e-9


def _places(statistics: Statistics, kept: Kept) -> Tensor:
    """Among the members."""
    digests, order = statistics.members.digests.sort(stable=True)
    return order[torch.searchsorted(digests, kept.digests)]
