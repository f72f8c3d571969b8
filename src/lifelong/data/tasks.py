"""What a method is given to learn."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lifelong.data.examples import Examples, concatenate
from lifelong.data.settings import Setting


@dataclass(frozen=True)
class Task:
    """It holds no test examples, and those of earlier tasks only as `old`."""

    number: int  # from 1
    setting: Setting
    names: list[str]  # of every output so far, this task's included
    classes: range  # the outputs that its examples choose among
    old_heads: tuple[range, ...]  # those of the earlier tasks, each once
    train: Examples
    validation: Examples | None = None
    old: tuple[Examples, ...] = ()  # to train on too, where the protocol allows it

    @cached_property
    def examples(self) -> Examples:
        """All that may be trained on: the old, then the new."""
        return concatenate([*self.old, self.train])

    @cached_property
    def groups(self) -> Tensor:
        """For each of `examples`, a number from 0 that its class and its source share."""
        parts = [*self.old, self.train]
        keys = [part.labels * len(parts) + source for source, part in enumerate(parts)]
        return torch.cat(keys).unique(return_inverse=True)[1]
