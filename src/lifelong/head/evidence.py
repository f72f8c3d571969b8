"""How images fared that the head had not learnt, which is what confidences are measured by."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data.examples import MASKED
from lifelong.head.tables import Table

RIVALS, MOST = 24, 2048  # classes noted for an image; images that are kept
RESERVE = 512  # of those, kept whatever their weight, in case later updates are taken out
LOG_SCALES = torch.linspace(-6, 3, 181)
# A prior is a scale and its weight. Pretrained features of photos need 0.1 to 0.5.
USUAL_PRIOR, MEASURED_WEIGHT = (0.25, 0.15), 3.0
STALENESS = 4  # evidence fades with this power of the model's growth since
KNOTS, USUAL_SPREAD = 128, 0.5


@dataclass(frozen=True)
class Evidence(Table):
    """It holds a few logits of each image, and no features."""

    digests: Tensor
    weights: Tensor  # how many images each stands for
    labels: Tensor
    rivals: Tensor  # [image, rival]: labels, or -1
    leads: Tensor  # [image, rival]: the best other classes' logits, less that of its own
    strangeness: Tensor

    @classmethod
    def empty(cls) -> "Evidence":
        none, table = torch.zeros(0), torch.zeros(0, RIVALS)
        return cls(none.long(), none, none.long(), table.int(), table, none)

    def faded(self, growth: float) -> "Evidence":
        return replace(self, weights=self.weights / growth**STALENESS)

    def merged(self, other: "Evidence") -> "Evidence":
        both = other + self
        priority = both.weights.index_fill(
            0, both.digests.argsort(stable=True)[:RESERVE], torch.inf
        )
        return both[priority.argsort(descending=True, stable=True)[:MOST]]

    def relabelled(self, labels: Tensor) -> "Evidence":
        """With the new labels, or -1. A rival that joins an image's class is one no more."""
        own, rivals = labels[self.labels], F.pad(labels, (0, 1), value=-1)[self.rivals]
        is_own = rivals == own[:, None]
        lead = self.leads.masked_fill(~is_own, 0).amax(1, keepdim=True).clamp(min=0)
        leads, order = (
            (self.leads - lead)
            .masked_fill(is_own | (rivals < 0), MASKED)
            .sort(descending=True, stable=True)
        )
        rivals = rivals.masked_fill(is_own, -1).gather(1, order).int()
        return replace(self, labels=own, rivals=rivals, leads=leads)

    def scale(self, prior: tuple[float, ...]) -> float:
        """Of the logits, at which confidences foretell hits best.

        By Brier's score, which is bounded, so that a mislabelled image does not set it for all.
        """
        logits = torch.cat([torch.zeros(len(self), 1), self.leads], dim=1)
        hits = (self.leads[:, 0] < 0).float()
        errors = [(logits * s).softmax(1).amax(1) - hits for s in LOG_SCALES.exp()]
        losses = torch.stack(errors).square() @ (self.weights / self.weights.mean())
        losses += prior[1] * (LOG_SCALES - math.log(prior[0])) ** 2
        return float(LOG_SCALES[losses.argmin()].exp())

    def quantiles(self) -> tuple[Tensor, Tensor]:
        """Evenly spaced ones of the strangeness, and a width to smooth them by."""
        values, order = self.strangeness.sort()
        shares = self.weights[order] / self.weights.sum()
        places = torch.searchsorted(shares.cumsum(0), (torch.arange(KNOTS) + 0.5) / KNOTS)
        knots, count = values[places], 1 / shares.square().sum()
        variance = (count * knots.var() + 2 * USUAL_SPREAD**2) / (count + 2)
        return knots, 0.4 * variance.sqrt() * count**-0.25
