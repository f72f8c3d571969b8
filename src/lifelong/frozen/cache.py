"""A data set's features under one backbone, and the draws that limit it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lifelong import checkpoint
from lifelong.frozen.params import RUNS


@dataclass(frozen=True)
class Split:
    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray  # the number of each image's track or style

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(self.features[rows], self.labels[rows], self.groups[rows])


@dataclass(frozen=True)
class Cache:
    """Rows are in a random order, so the first few are what a tighter limit would have drawn."""

    train: Split
    test: Split
    blocks: list[int]
    grouped_by: str | None
    backbone: dict[str, Any]  # what a user would choose it by

    def save(self, data: str, backbone: str) -> None:
        about = dict(vars(self))
        tensors = {
            f"{split}/{name}": torch.from_numpy(array)
            for split in ("train", "test")
            for name, array in vars(about.pop(split)).items()
        }
        checkpoint.save(_file(data, backbone), tensors, about)

    @classmethod
    def load(cls, data: str, backbone: str) -> "Cache":
        tensors, about = checkpoint.load(_file(data, backbone))
        train, test = (
            Split(**{name: own.numpy() for name, own in checkpoint.part(split, tensors).items()})
            for split in ("train", "test")
        )
        return cls(train, test, **about)


def first_of_each(labels: np.ndarray, count: int | None) -> np.ndarray:
    """The rows of each class's first so many images, in order."""
    each = [np.flatnonzero(labels == label)[:count] for label in np.unique(labels)]
    return np.sort(np.concatenate(each))


def _file(data: str, backbone: str) -> Path:
    return RUNS / "features" / data / f"{backbone}.safetensors"
