"""How honest confidences are, and how well a score tells two groups apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Bin:
    """The predictions within one range of confidence."""

    images: int
    confidence: float  # their mean
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    confidence: float  # the mean
    overconfidence: float  # the mean confidence less the accuracy
    expected_error: float  # the same within each bin, without its sign, weighted by its images
    bins: tuple[Bin, ...]  # those that hold any


def calibration(confidences: ArrayLike, right: ArrayLike, bins: int = 10) -> Calibration:
    """From each prediction's confidence and whether it was right, in bins of equal width."""
    claimed, hits = np.asarray(confidences, float), np.asarray(right, float)
    places = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], claimed)
    members = (places == place for place in np.unique(places))
    filled = tuple(
        Bin(int(own.sum()), float(claimed[own].mean()), float(hits[own].mean())) for own in members
    )
    error = sum(own.images * abs(own.confidence - own.accuracy) for own in filled) / len(hits)
    return Calibration(float(claimed.mean()), float((claimed - hits).mean()), error, filled)


def auroc(positives: ArrayLike, negatives: ArrayLike) -> float:
    """The chance that a positive scores above a negative; a tie counts half."""
    scores, ordered = np.asarray(positives, float), np.sort(np.asarray(negatives, float))
    below, up_to = ordered.searchsorted(scores, "left"), ordered.searchsorted(scores, "right")
    return float((below + up_to).mean() / (2 * len(ordered)))
