"""Dataclasses of tensors that have a row for each entry."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Table:
    def __post_init__(self) -> None:
        if len(set(map(len, vars(self).values()))) > 1:
            raise ValueError(f"the columns of {type(self).__name__} differ in length")

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(torch.cat, columns))


@dataclass(frozen=True)
class Sample(Table):
    """Images at hand."""

    features: Tensor
    labels: Tensor
    digests: Tensor

    @classmethod
    def empty(cls, width: int) -> "Sample":
        return cls(torch.zeros(0, width), torch.zeros(0).long(), torch.zeros(0).long())


@dataclass(frozen=True)
class Kept(Table):
    """The last layer's features of a few images, which only an adopted model keeps."""

    features: Tensor
    digests: Tensor
