"""Telling a new look of a class from another sample of a known one."""

import math

import torch

from lifelong.head.statistics import Statistics
from lifelong.head.whitening import Whitening

MOST_EXTRA = 200  # looks beyond one for each class; with more classes than that, one more each
# The distinctness that chance seldom reaches: images are not Gaussian, and few features vary more.
CHANCE, CHANCE_SPREAD = 1.25, 7.0


def settled(statistics: Statistics, whitening: Whitening, fresh: int) -> Statistics:
    """The last so many looks join earlier ones, unless they differ by more than chance."""
    looks, places = statistics.looks, statistics.places
    shared = (places.bincount()[places] > 1).nonzero()[:, 0]
    if not len(shared):
        return statistics
    means, counts = whitening(looks.means[shared]), looks.counts[shared]
    table = whitening.distinctness(torch.cdist(means, means) ** 2, counts[:, None], counts)
    is_earlier = (places[shared, None] == places[shared]) & (shared[:, None] > shared)
    distinctness, nearest = table.masked_fill(~is_earlier, torch.inf).min(1)
    is_fresh = (shared >= len(looks) - fresh) & distinctness.isfinite()

    def chance(samples: int) -> float:
        return CHANCE + CHANCE_SPREAD / math.sqrt(samples * whitening.dimensions + 1e-9)

    joins = is_fresh & (distinctness < chance(1))
    # A look that a whole batch has must be kept for all its classes, or the rest would lose to it.
    if is_fresh.any() and distinctness[is_fresh].median() > chance(int(is_fresh.sum())):
        joins[:] = False
    classes = len(statistics.classes)
    if (surplus := len(looks) - classes - max(MOST_EXTRA, classes) - int(joins.sum())) > 0:
        joins[distinctness.masked_fill(joins, torch.inf).argsort(stable=True)[:surplus]] = True
    into = torch.arange(len(looks))
    for look, other in zip(shared[joins], shared[nearest[joins]], strict=True):
        into[look] = into[other]
    return statistics.with_looks_joined(into)
