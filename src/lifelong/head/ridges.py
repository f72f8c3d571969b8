"""A ridge for each block of features, from an estimate of the error that needs only statistics."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.head.statistics import Ridges, Statistics

# Unless a search does better, the inner layers are off, and the last layer's ridge is
# FLOOR + SCARCITY · features / images.
FLOOR, SCARCITY = 0.003, 0.5
LOWEST, INNER_START, HIGHEST, OFF = -7, 3.0, 13, 30  # as log₂
GROWTH = 1.1  # of the images or the classes, after which the search is run again
TAILS = 1.5  # real margins vary more than Gaussian ones
# The estimate is noisy. To be believed, it must fall by this share of itself:
# (SIGNIFICANCE + FEW / images) / √images.
SIGNIFICANCE, FEW = 2, 60
# With few images and small ridges, two that are alike make the noise seem far less than it is.
FEW_DEGREES, MOST_INFLATION = 100, 10
MOST_CLASSES, PROBES, EXACT_RANK = 256, 32, 512
DEAR_RANK = 2048  # above it, a search only takes small steps from the last one's end
Logs = tuple[float, ...]


def variances(statistics: Statistics) -> Tensor:
    """Each block's mean. The spread of the means gives a scale when every class has one image."""
    within = statistics.scatter.diagonal().clamp(min=0) / max(1, statistics.freedom)
    means = statistics.means
    each = within + 0.01 * means.var(0, correction=0) + 1e-8 * means.square().mean(0) + 1e-12
    return torch.stack([block.mean() for block in each.split(statistics.blocks)])


def ridges_for(statistics: Statistics) -> Ridges:
    last, now = statistics.ridges, torch.tensor([statistics.freedom, len(statistics.classes)])
    if last and (now.maximum(last.searched) <= GROWTH * now.minimum(last.searched)).all():
        return last
    inner = len(statistics.blocks) - 1
    plain = math.log2(FLOOR + SCARCITY * statistics.blocks[0] / statistics.images)
    used, best, estimate = (
        (plain, *[OFF] * inner),
        (0.0, *[INNER_START] * inner),
        Estimate(statistics),
    )
    if estimate.rank and len(statistics.classes) > 1:
        if last and estimate.rank > DEAR_RANK:
            best = _descend(estimate.guarded_cost, tuple(last.best.tolist()), steps=[1])
        else:
            best = _descend(estimate.guarded_cost, best, steps=[2, 1])
        margin = math.exp((SIGNIFICANCE + FEW / statistics.images) / math.sqrt(statistics.images))
        used = best if estimate.cost(best) * margin < estimate.cost(used) else used
    return Ridges(
        torch.tensor(used).float(),
        torch.tensor(best).float(),
        torch.tensor(estimate.noise(used)),
        now,
    )


def last_layer_ridges(statistics: Statistics) -> Ridges:
    """With the inner layers off."""
    own, inner = ridges_for(statistics.last_layer()), (0, len(statistics.blocks) - 1)
    used, best = F.pad(own.used, inner, value=OFF), F.pad(own.best, inner, value=INNER_START)
    return replace(own, used=used, best=best)


class Estimate:
    """How often Gaussian classes would be confused on new images, under given ridges.

    With the covariance as FᵀF and the ridges as Λ, all follows from I + FΛ⁻¹Fᵀ, whose side is
    the covariance's rank: small while images are few.
    """

    def __init__(self, statistics: Statistics) -> None:
        blocks, self.freedom = statistics.blocks, max(1, statistics.freedom)
        scale = variances(statistics).rsqrt().repeat_interleave(torch.tensor(blocks))
        factor = _factor(statistics.scatter * (scale / self.freedom) * scale[:, None])
        factors = factor[: statistics.freedom].split(blocks, dim=1)
        classes = statistics.classes[:: math.ceil(len(statistics.classes) / MOST_CLASSES)]
        means = ((classes.means - classes.means.mean(0)) * scale).split(blocks, dim=1)
        self.rank, self.counts = len(factors[0]), classes.counts
        self.products = [
            [left @ right.T for left, right in zip(*pair, strict=True)]
            for pair in ((factors, factors), (factors, means), (means, means))
        ]
        self.probes = torch.eye(self.rank)
        if self.rank > EXACT_RANK:  # Hutchinson's estimate of a trace
            draws = torch.Generator().manual_seed(0)
            self.probes = torch.randn(self.rank, PROBES, generator=draws).sign() / PROBES**0.5
        self._solved = cache(self._solve)

    def cost(self, logs: Logs) -> float:
        return self._solved(logs)[0]

    def guarded_cost(self, logs: Logs) -> float:
        excess = math.log((1 + self.noise(logs) / self.freedom) / MOST_INFLATION)
        return self.cost(logs) + 10 * max(0.0, excess) * (self.freedom < FEW_DEGREES)

    def noise(self, logs: Logs) -> float:
        return self._solved(logs)[1]

    def _solve(self, logs: Logs) -> tuple[float, float]:
        kernel, cross, gram = (_weighted(each, logs) for each in self.products)
        kernel.diagonal().add_(1)
        root, failed = torch.linalg.cholesky_ex(kernel)
        if failed:  # too small a ridge for float32
            return math.inf, 0.0
        trace = float(torch.linalg.solve_triangular(root, self.probes, upper=False).square().sum())
        # Generalised cross-validation: a new image lies this much further out than a learnt one.
        inflation = self.freedom / max(self.freedom - self.rank + trace, 1e-9) if self.rank else 1
        noise = max(0.0, self.freedom * (inflation - 1))
        solved = torch.cholesky_solve(cross, root)
        errors = noise / self.counts  # in each class's mean
        margins = (_distances(gram - cross.T @ solved) - errors[:, None] - errors) / 2
        deviations = TAILS * inflation * _distances(solved.T @ solved).sqrt() + 1e-9
        confusions = torch.special.ndtr(-(margins / deviations).double()).fill_diagonal_(0)
        # No estimate can tell apart errors that are rarer than one in all of the images.
        return float(confusions.sum(1).log1p().mean()) + 0.1 / self.freedom, noise


def _factor(covariance: Tensor) -> Tensor:
    """F with FᵀF = covariance, and no more rows than its rank: a pivoted Cholesky factor."""
    from scipy.linalg.lapack import spstrf  # slow to import, and most commands search nothing

    upper, pivots, rank, _ = spstrf(covariance.numpy().T, tol=1e-4, overwrite_a=True)
    return torch.from_numpy(upper[:rank]).triu()[:, torch.from_numpy(pivots).argsort()]


def _weighted(by_block: list[Tensor], logs: Logs) -> Tensor:
    total = by_block[0] * 2 ** -logs[0]
    for own, log in zip(by_block[1:], logs[1:], strict=True):
        total.add_(own, alpha=2**-log)
    return total


def _distances(gram: Tensor) -> Tensor:
    """Squared, between all pairs."""
    return (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clamp(min=0)


def _descend(cost: Callable[[Logs], float], logs: Logs, steps: list[int]) -> Logs:
    """One block at a time, in the direction that helps, for as long as it does."""
    for step in steps:
        start = None
        while logs != start:
            start = logs
            for block in range(len(logs)):
                for change in (step, -step):
                    while LOWEST <= logs[block] + change <= HIGHEST:
                        moved = (*logs[:block], logs[block] + change, *logs[block + 1 :])
                        if not cost(moved) < 0.998 * cost(logs):
                            break
                        logs = moved
    return logs
