"""What the head would have said of an image, had it never learnt it; in closed form."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data.examples import MASKED
from lifelong.head.discriminant import Rows
from lifelong.head.evidence import RIVALS, Evidence
from lifelong.head.familiarity import Distances
from lifelong.head.statistics import Statistics
from lifelong.head.tables import Sample
from lifelong.nets.heads import best_by_class

MOST_TRIED = 1024
# Frames of a burst would vouch for each other, so an image's near copies are left out with it:
# those that are clearly more like it than any image of another class is.
LIKENESS, MARGIN, MOST_COPIES = 0.4, 0.05, 8


def evidence_of(
    sample: Sample, images: int, statistics: Statistics, rows: Rows, distances: Distances
) -> Evidence:
    """`sample` is a random part of the last so many images that the statistics took in."""
    owners = statistics.classes.owners
    places = torch.searchsorted(owners, sample.labels)
    can_spare = statistics.counts[places] > 1
    weight, sample, places = images / max(1, len(sample)), sample[can_spare], places[can_spare]
    # The head takes all classes for equally likely, so a small one's images count for more.
    sizes = statistics.counts[places]
    tried = (sample.digests.double() * sizes).argsort(stable=True)[:MOST_TRIED]
    if not len(tried):
        return Evidence.empty()
    apart = (sample.features - statistics.means[places]) / rows.whitening.ridges.sqrt()
    leaving = Leaving(sample, places, statistics, rows)
    with_copies = _with_copies(tried, apart, places, statistics.counts)
    found = zip(*map(leaving.without, with_copies), strict=True)
    logits, own_rows, residuals, noises = map(torch.stack, found)
    stands_for = (places.bincount() / places[tried].bincount(minlength=int(places.max()) + 1))[
        places
    ]
    weights = (weight * stands_for * statistics.counts.float().mean() / sizes)[tried]
    places = places[tried]

    logits = best_by_class(logits, torch.searchsorted(owners, rows.owners), len(owners))
    leads = (logits - logits.gather(1, places[:, None])).scatter(1, places[:, None], MASKED)
    leads, rivals = F.pad(leads, (0, RIVALS), value=MASKED).topk(RIVALS)
    labels = F.pad(owners, (0, RIVALS), value=-1)
    return Evidence(
        sample.digests[tried],
        weights,
        sample.labels[tried],
        labels[rivals].masked_fill(rivals == places[:, None], -1).int(),
        leads,
        distances.left_out(own_rows, residuals, noises, sample.features[tried], places),
    )


def _with_copies(tried: Tensor, apart: Tensor, places: Tensor, counts: Tensor) -> list[Tensor]:
    """Each image that is tried, and after it its near copies; at most half of its class."""
    directions, same = F.normalize(apart), places[tried, None] == places
    likeness = directions[tried] @ directions.T
    bar = likeness.masked_fill(same, LIKENESS).amax(1, keepdim=True) + MARGIN
    likeness = (likeness - bar).masked_fill(~same, -1)
    likeness[torch.arange(len(tried)), tried] = 2
    nearest = zip(*likeness.topk(min(MOST_COPIES, len(places))), strict=True)
    return [own[values > 0][: int(counts[places[own[0]]]) // 2] for values, own in nearest]


class Leaving:
    """The products that all of a sample's images share."""

    def __init__(self, sample: Sample, places: Tensor, statistics: Statistics, rows: Rows) -> None:
        self.places, self.counts, self.rows = places, statistics.counts, rows
        self.looks = statistics.members.looks[statistics.find(sample.digests, sample.labels)]
        self.points, present = rows.whitening(sample.features), places.unique()
        self.products = self.points @ rows.means.T
        self.by_class = dict(zip(present.tolist(), rows.means[present] @ rows.means.T, strict=True))

    def without(self, out: Tensor) -> tuple[Tensor, ...]:
        """Each row's logit for the first of these images, had none of them been learnt.

        Then its own nearest row, its residual from that, and what they had added to the row.
        """
        rows, place, points = self.rows, int(self.places[out[0]]), self.points[out]
        image, apart = points[0], points - rows.means[place]
        gain = _woodbury(apart, int(self.counts[place]), rows)
        along = (apart @ image)[:, None] - (self.products[out] - self.by_class[place])
        squared = image @ image - 2 * self.products[out[0]] + rows.lengths
        squared, errors, own = (
            squared + (gain @ along).square().sum(0),
            rows.errors.clone(),
            {},
        )
        looks = len(self.counts) + (rows.looks == self.looks[out[0]]).nonzero()[:, 0]
        for row in [place, *looks.tolist()]:  # those that the images are a part of
            rest = max(1 - len(out) * float(rows.shares[row]), 0.01)
            away = image - points.mean(0).lerp(rows.means[row], 1 / rest)
            extra = gain @ (apart @ away)
            squared[row], errors[row] = away @ away + extra @ extra, errors[row] / rest
            residual = away + extra @ gain @ apart
            noise = residual @ (away - image + rows.means[row])
            own[float(squared[row])] = torch.tensor(row), residual, noise.clamp(min=0)
        return rows.logits(squared, errors), *own[min(own)]


def _woodbury(apart: Tensor, count: int, rows: Rows) -> Tensor:
    """G such that, without these images, a squared length |v|² is |v|² + |G · apart · v|²."""
    freedom = rows.whitening.freedom
    spare = freedom * (torch.eye(len(apart)) - 1 / count) - apart @ apart.T
    values, axes = torch.linalg.eigh(spare)
    return (axes * values.clamp(min=1e-3 * freedom / rows.whitening.inflation).rsqrt()).T
