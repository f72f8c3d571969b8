"""The distances that tell images of known classes from strangers."""

import torch
from torch import Tensor

from lifelong.head.discriminant import Rows
from lifelong.head.ridges import FLOOR, SCARCITY, variances
from lifelong.head.statistics import Statistics
from lifelong.nets.heads import Familiarity, Metric

PLAIN_FEATURES = 256
# New images of a class of n are stranger than its left-out ones by about this over n.
SHORTFALL = 0.45


class Distances:
    """`layer` has no quantiles yet; the rest is what images need that are left out."""

    def __init__(self, statistics: Statistics, rows: Rows) -> None:
        classes, self.counts = len(statistics.classes), statistics.counts
        gram = rows.means @ rows.means[:classes].T
        spreads, axes = torch.linalg.eigh(gram[:classes])
        # The means are centred, so they span one direction fewer than there are classes.
        kept = spreads > 1e-5 * spreads[-1] + 1e-20
        kept[0] = False
        self.axes = axes[:, kept] * (spreads[kept] * rows.unit).rsqrt()
        self.means, self.spreads = rows.means[:classes], spreads[kept]
        weight = self.axes.T @ rows.weight[:classes]
        between = Metric(weight, -weight @ rows.whitening.centre, gram @ self.axes)
        shrinkage = rows.unit / (rows.unit + spreads[kept] / classes)
        plain, self.plain_noise = _plain(statistics, rows)
        self.layer, self.freedom = Familiarity(between, plain, shrinkage), rows.whitening.freedom

    def left_out(
        self, rows: Tensor, residuals: Tensor, noises: Tensor, features: Tensor, places: Tensor
    ) -> Tensor:
        """The strangeness of learnt images, from how each lies to its row when it is left out."""
        # New images lie about the true mean, which is the row less its noise (Efron and Morris).
        true = self.layer.between.means[rows] * (1 - noises[:, None] / self.spreads).clamp(min=0)
        between = true + residuals @ self.means.T @ self.axes
        metric, counts = self.layer.plain, self.counts[places]
        points = metric(features[:, : metric.weight.shape[1]])
        own = (points - metric.means[places]).square().sum(1) * counts / (counts - 1)
        own = own / (1 - own * self.plain_noise / self.freedom).clamp(min=0.01)  # Sherman-Morrison
        return self.layer.strangeness(between, own * counts / (counts - 1)) + SHORTFALL / counts


def _plain(statistics: Statistics, rows: Rows) -> tuple[Metric, float]:
    """On the last layer, in units of a new image's usual squared distance, which it returns too."""
    width, freedom = min(PLAIN_FEATURES, statistics.blocks[0]), rows.whitening.freedom
    spreads, axes = torch.linalg.eigh(statistics.scatter[:width, :width].double() / freedom)
    ridge = variances(statistics)[0] * (FLOOR + SCARCITY * width / statistics.images)
    spreads = spreads.clamp(min=0)
    used = float((spreads / (spreads + ridge)).sum())
    noise = used / max(1 - used / freedom, 1e-3) + 1e-9
    weight = (axes * ((spreads + ridge) * noise).rsqrt()).T.float().contiguous()
    means = torch.cat([statistics.means, statistics.looks.means[rows.looks]])[:, :width]
    centre = rows.whitening.centre[:width]
    return Metric(weight, -weight @ centre, (means - centre) @ weight.T), noise
