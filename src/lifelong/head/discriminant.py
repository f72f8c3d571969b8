"""Linear discriminant analysis, with all classes equally likely."""

import torch
from torch import Tensor

from lifelong.head.statistics import Statistics
from lifelong.head.whitening import Whitening
from lifelong.nets.heads import Discriminant

# A look has a row of its own if it is too rare for its class's mean to serve it, and has enough
# images not to be a slip. Larger looks get none, or the result would depend on the batches.
RARE, FEWEST = 0.125, 3


class Rows:
    """The means that an image is compared with, whitened: each class's, and then rare looks'."""

    def __init__(self, statistics: Statistics, whitening: Whitening) -> None:
        looks, classes, self.whitening = statistics.looks, statistics.classes, whitening
        totals = classes.counts[statistics.places]
        self.looks = ((looks.counts >= FEWEST) & (looks.counts <= RARE * totals)).nonzero()[:, 0]
        own, counts = statistics.places[self.looks], looks.counts[self.looks]
        totals = totals[self.looks]
        means = whitening(classes.means)
        apart = whitening(looks.means[self.looks]) - means[own]
        from_rest = (apart.norm(dim=1) * totals / (totals - counts)) ** 2
        # James and Stein: the less a look stands out from its noise, the nearer to its class.
        trust = (1 - 1 / whitening.distinctness(from_rest, counts, totals - counts)).clamp(min=0)
        self.means = torch.cat([means, means[own] + trust[:, None] * apart])
        self.owners = torch.cat([classes.owners, classes.owners[own]])
        # The part that one of a row's images has in it.
        self.shares = torch.cat([1 / classes.counts, trust / counts + (1 - trust) / totals])
        # What is left of a row's noise after that. A look gets half, so that its class comes first.
        self.errors = whitening.noise * torch.cat([1 / classes.counts, trust**2 / counts / 2])
        self.weight = whitening.weights(self.means)
        self.lengths = self.means.square().sum(1)
        # A new image's variance along a row.
        within = 1 - (self.weight.square() @ whitening.ridges).sum() / (self.lengths.sum() + 1e-30)
        self.unit = whitening.inflation**2 * max(float(within), 1e-3)
        if not whitening.noise:  # every class has one image: guess from how far apart they are
            self.unit = float(self.lengths.mean()) / 8 + 1e-30
        # The share of the means' spread that is no noise. With it and the unit, the logits need
        # much the same scale as images come, so earlier evidence still holds.
        noise = self.errors[: len(classes)].sum() * (1 - 1 / len(classes))
        signal = float(1 - noise / (self.lengths[: len(classes)].sum() + 1e-30))
        self.temperature = self.unit / max(signal, 0.1)

    def logits(self, squared_distances: Tensor, errors: Tensor) -> Tensor:
        """The noise in a mean is taken off the distance to it, or small classes would drown."""
        return (errors - squared_distances) / (2 * self.temperature)

    def head(self, scale: float, classes: int) -> Discriminant:
        weight = self.weight * (scale / self.temperature)
        bias = scale * self.logits(self.lengths, self.errors) - weight @ self.whitening.centre
        return Discriminant(weight.contiguous(), bias, self.owners, classes)
