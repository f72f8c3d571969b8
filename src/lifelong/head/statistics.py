"""What stands in for the old images: a feature mean per class, and one covariance for all."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

# The ridge on the covariance, in mean variances, is FLOOR + SCARCITY · features / examples.
FLOOR, SCARCITY = 0.003, 0.5
LOG_SCALES = torch.linspace(-6, 3, 91)


@dataclass(frozen=True)
class Statistics:
    """Exact under any split into batches, as long as the features stay what they were."""

    counts: Tensor  # of each class's examples
    masses: Tensor  # the sum of their weights
    means: Tensor  # [class, feature]
    scatter: Tensor  # Σ weight · d·dᵀ, with d a feature vector less its class's mean
    losses: Tensor  # of held-out examples, with the logits at each of LOG_SCALES

    @classmethod
    def empty(cls, classes: int, width: int) -> "Statistics":
        shapes = [(classes,), (classes,), (classes, width), (width, width), LOG_SCALES.shape]
        return cls(*map(torch.zeros, shapes))

    def grown(self, classes: int) -> "Statistics":
        more = classes - len(self.counts)
        counts, masses = F.pad(self.counts, (0, more)), F.pad(self.masses, (0, more))
        means = F.pad(self.means, (0, 0, 0, more))
        return Statistics(counts, masses, means, self.scatter, self.losses)

    def added(self, features: Tensor, labels: Tensor, weights: Tensor) -> "Statistics":
        """Chan's pairwise update, which subtracts no large sums and so suits float32."""
        present, place, counts = labels.unique(return_inverse=True, return_counts=True)
        mass = torch.zeros(len(present)).index_add(0, place, weights)[:, None]
        mean = torch.zeros_like(self.means[present])
        mean = mean.index_add(0, place, features * weights[:, None]) / mass
        before, shift = self.masses[present, None], mean - self.means[present]
        share = mass / (before + mass)
        within = (features - mean[place]) * weights.sqrt()[:, None]
        spread = torch.cat([within, shift * (before * share).sqrt()])
        return Statistics(
            self.counts.index_add(0, present, counts.float()),
            self.masses.index_add(0, present, mass[:, 0]),
            self.means.index_add(0, present, shift * share),
            torch.addmm(self.scatter, spread.T, spread),
            self.losses,
        )

    def head(self) -> tuple[Tensor, Tensor]:
        """A weight and bias, scaled so that confidences match the accuracy on unseen examples."""
        scale = LOG_SCALES[(self.losses + LOG_SCALES.square() / 2).argmin()].exp()  # prior: one
        weight, bias = self._discriminant()
        return weight * scale, bias * scale

    def _discriminant(self) -> tuple[Tensor, Tensor]:
        """Linear discriminant analysis, with all classes equally likely."""
        centre = self.means.double().mean(0)
        means, covariance = self.means - centre, self.scatter.double() / self.masses.sum()
        # The spread of the means gives a scale when every class has one image.
        variance = covariance.diagonal().mean() + 0.01 * means.square().mean() + 1e-12
        ridge = variance * (FLOOR + SCARCITY * len(centre) / self.counts.sum())
        covariance.diagonal().add_(ridge)
        weight = torch.cholesky_solve(means.T, torch.linalg.cholesky(covariance)).T
        return weight.float(), -(weight * (means / 2 + centre)).sum(1).float()

    def calibrated(self, features: Tensor, labels: Tensor) -> "Statistics":
        """With the evidence of examples that are not yet in the statistics."""
        logits = F.linear(features, *self._discriminant())
        each = [F.cross_entropy(logits * s, labels, reduction="none") for s in LOG_SCALES.exp()]
        # Capped, so that one mislabelled image does not set the scale for all.
        return replace(self, losses=self.losses + torch.stack(each).clamp(max=15).sum(1))
