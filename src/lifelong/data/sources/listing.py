"""A data set whose images differ in size, as files that are yet to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from lifelong.data.sources.images import Shape, read_images
from lifelong.data.sources.source import Source, pixel_order
from lifelong.errors import InputError


@dataclass(frozen=True)
class File:
    path: Path
    label: int
    group: str = ""  # its track or style


@dataclass(frozen=True)
class Listing:
    train: Sequence[File]
    test: Sequence[File]
    classes: list[str]  # in alphabetical order
    grouped_by: Literal["track", "style"]

    def check_whole(self, folder: Path, counts: tuple[int, int, int]) -> None:
        if (found := (len(self.classes), len(self.train), len(self.test))) != counts:
            words = "{} classes, {} training and {} test images".format
            raise InputError(f"{folder} has {words(*found)}, but a whole copy has {words(*counts)}")

    def read(self, shape: Shape) -> Source:
        train, test = _read(self.train, shape), _read(self.test, shape)
        return Source(*train[:2], *test[:2], self.classes, self.grouped_by, (train[2], test[2]))


def _read(files: Sequence[File], shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images, labels and groups, in content order."""
    images = read_images([file.path for file in files], shape)
    labels = np.array([file.label for file in files], np.int64)
    order = pixel_order(images, labels)
    return images[order], labels[order], np.array([file.group for file in files])[order]
