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
    places = torch.searchsorted(statistics.classes.owners, sample.labels)
    can_spare = statistics.counts[places] > 1
    weight, sample, places = images / max(1, len(sample)), sample[can_spare], places[can_spare]
    tried = sample.digests.argsort()[:MOST_TRIED]
    if not len(tried):
        return Evidence.empty()
    looks = statistics.members.looks[statistics.find(sample.digests, sample.labels)]
    points, classes = rows.whitening(sample.features), len(statistics.classes)
    products = points @ rows.means.T
    gram = rows.means[places.unique()] @ rows.means.T
    by_class = dict(zip(places.unique().tolist(), gram, strict=True))
    directions = F.normalize(
        (sample.features - statistics.means[places]) / rows.whitening.ridges.sqrt()
    )
    likeness, same = directions[tried] @ directions.T, places[tried, None] == places
    bar = likeness.masked_fill(same, LIKENESS).amax(1, keepdim=True) + MARGIN
    likeness = (likeness - bar).masked_fill(~same, -1)
    likeness[torch.arange(len(tried)), tried] = 2
    nearest = likeness.topk(min(MOST_COPIES, len(sample)))

    found, errors = [], rows.errors.repeat(len(tried), 1)
    for row, (values, copies) in enumerate(zip(*nearest, strict=True)):
        place = int(places[copies[0]])
        count = int(statistics.counts[place])
        out = copies[values > 0][: count // 2]
        image, apart = points[out[0]], points[out] - rows.means[place]
        gain = _woodbury(apart, count, rows)
        along = (apart @ image)[:, None] - (products[out] - by_class[place])
        own = image @ image - 2 * products[out[0]] + rows.lengths + (gain @ along).square().sum(0)
        # The rows that these images are a part of lose them.
        for changed in [place, *(classes + (rows.looks == looks[out[0]]).nonzero()[:, 0]).tolist()]:
            rest = max(1 - len(out) * float(rows.shares[changed]), 0.01)
            mean = points[out].mean(0).lerp(rows.means[changed], 1 / rest)
            own[changed] = (image - mean).square().sum() + (
                gain @ (apart @ (image - mean))
            ).square().sum()
            errors[row, changed] /= rest
        found.append(own)

    squared, places = torch.stack(found), places[tried]
    owners = torch.searchsorted(statistics.classes.owners, rows.owners)
    logits = best_by_class(rows.logits(squared, errors), owners, classes)
    leads = (logits - logits.gather(1, places[:, None])).scatter(1, places[:, None], MASKED)
    leads, rivals = F.pad(leads, (0, RIVALS), value=MASKED).topk(RIVALS)
    labels = F.pad(statistics.classes.owners, (0, RIVALS), value=-1)
    return Evidence(
        sample.digests[tried],
        torch.full([len(tried)], weight * len(sample) / len(tried)),
        sample.labels[tried],
        labels[rivals].masked_fill(rivals == places[:, None], -1).int(),
        leads,
        distances.left_out(squared, sample.features[tried], places),
    )


def _woodbury(apart: Tensor, count: int, rows: Rows) -> Tensor:
    """G such that, without these images, a squared length |v|² is |v|² + |G · apart · v|²."""
    freedom = rows.whitening.freedom
    spare = freedom * (torch.eye(len(apart)) - 1 / count) - apart @ apart.T
    values, axes = torch.linalg.eigh(spare)
    return (axes * values.clamp(min=1e-3 * freedom / rows.whitening.inflation).rsqrt()).T
