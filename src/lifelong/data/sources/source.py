"""A data set in memory, in an order that does not depend on how it was stored."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Examples = tuple[np.ndarray, np.ndarray]  # images and labels


@dataclass(frozen=True)
class Source:
    """Images are uint8 N×C×H×W; labels are int64 indices into the alphabetical `classes`."""

    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray
    classes: list[str]
    grouped_by: Literal["track", "style"] | None = None
    groups: tuple[np.ndarray, ...] = ()  # the name of each training and each test image's

    @classmethod
    def ordered(cls, train: Examples, test: Examples, classes: Sequence[str]) -> "Source":
        """Number the classes alphabetically and put the examples in content order."""
        names = sorted(classes)
        renumber = np.array([names.index(name) for name in classes], np.int64)
        return cls(
            *in_content_order(train[0], renumber[train[1]]),
            *in_content_order(test[0], renumber[test[1]]),
            names,
        )


def content_order(digests: Sequence[bytes], labels: np.ndarray) -> np.ndarray:
    """Sorted by a hash of the pixels, so any stretch of the result is a fair sample."""
    return np.lexsort((labels, np.array(digests, "S32")))


def in_content_order(images: np.ndarray, labels: np.ndarray) -> Examples:
    order = pixel_order(images, labels)
    return np.ascontiguousarray(images[order]), labels[order]


def pixel_order(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return content_order([hashlib.sha256(image.tobytes()).digest() for image in images], labels)
