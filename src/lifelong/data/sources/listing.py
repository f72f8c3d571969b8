"""A data set whose images differ in size, as files that are yet to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from lifelong.data.sources.images import Shape, read_images
from lifelong.data.sources.source import Source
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
    classes: list[str]
    grouped_by: Literal["track", "style"]

    def check_whole(self, folder: Path, counts: tuple[int, int, int]) -> None:
        if (found := (len(self.classes), len(self.train), len(self.test))) != counts:
            words = "{} classes, {} training and {} test images".format
            raise InputError(f"{folder} has {words(*found)}, but a whole copy has {words(*counts)}")

    def read(self, shape: Shape) -> Source:
        train, test = (
            (
                read_images([file.path for file in files], shape),
                np.array([file.label for file in files], np.int64),
            )
            for files in (self.train, self.test)
        )
        return Source.ordered(train, test, self.classes)
