"""The coordinates in which the covariance, with its ridges, is the identity."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.head.ridges import OFF, variances
from lifelong.head.statistics import Statistics


class Whitening:
    def __init__(self, statistics: Statistics) -> None:
        assert statistics.ridges
        self.freedom, self.noise = max(1, statistics.freedom), float(statistics.ridges.noise)
        self.centre, widths = statistics.means.mean(0), torch.tensor(statistics.blocks)
        self.ridges = (variances(statistics) * 2**statistics.ridges.used).repeat_interleave(widths)
        # Inner layers that are all off would cost the most, and change nothing.
        width = int(widths[0] if (statistics.ridges.used[1:] == OFF).all() else widths.sum())
        self.root = _root(statistics.scatter[:width, :width], self.freedom, self.ridges[:width])

    def __call__(self, features: Tensor) -> Tensor:
        centred = (features - self.centre)[:, : len(self.root)]
        return torch.linalg.solve_triangular(self.root, centred.T, upper=False).T

    def weights(self, whitened: Tensor) -> Tensor:
        """Rows whose product with centred features is that of these with whitened ones."""
        rows = torch.linalg.solve_triangular(self.root.T, whitened.T, upper=True).T
        return F.pad(rows, (0, len(self.centre) - len(self.root)))

    @property
    def inflation(self) -> float:
        """How much further out a new image lies than one that is in the covariance."""
        return 1 + self.noise / self.freedom

    @property
    def dimensions(self) -> float:
        """How many the ridges leave in use."""
        return self.noise / self.inflation

    def distinctness(self, squared_distances: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """Of two samples' means, given their sizes; about one if they are of the same look."""
        inside = squared_distances / (1 / first + 1 / second)
        # Their difference is itself in the covariance, which hides it.
        outside = inside / (1 - inside / self.freedom).clamp(min=0.01 / self.inflation)
        return outside / max(self.noise, 1e-9)


def _root(scatter: Tensor, freedom: int, ridges: Tensor) -> Tensor:
    """Where images were taken out, rounding may have left a negative variance; the ridges rise."""
    for _ in range(20):
        covariance = scatter / freedom
        covariance.diagonal().add_(ridges)
        root, failed = torch.linalg.cholesky_ex(covariance)
        if not failed:
            return root
        ridges *= 4
    raise InputError("the class statistics are damaged, or the features too large for float32")
