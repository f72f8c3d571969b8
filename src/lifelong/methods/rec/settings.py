"""The settings of REC's three steps."""

from typing import Literal, Self

from pydantic import NonNegativeInt, model_validator

from lifelong.importance.memory import Importance
from lifelong.methods.base import Budget, Head
from lifelong.settings import Count, NonNegative, Positive, Settings


class Rehearsal(Settings):
    clusters: NonNegativeInt = 0  # of each class; zero keeps no mixture
    rank: Count = 64


class Regularize(Budget):
    strength: NonNegative
    l1: NonNegative = 0
    l21: NonNegative = 0
    # Weights of distilling the previous network's outputs: other tasks' heads on the new images,
    # and all outputs on made-up inputs, for each old task.
    old_outputs: NonNegative = 0
    rehearse: NonNegative = 0
    temperature: Positive = 2


class Expand(Budget):
    search: Literal["controller", "random", "none"] = "controller"
    updates: Count = 4  # of the controller, in each task
    children: Count = 5  # for each update
    child_epochs: Positive = 0.25
    widen: Positive = 0.5  # the share of a layer's units that a child adds, or that a branch has
    free: bool = False  # the teacher fits the new task with no penalty, instead of under Eq. 8
    reward: Literal["new", "all"] = "new"  # `all` keeps every task's validation examples


class Compress(Budget):
    loss: Literal["mse", "kl"] = "mse"  # Eq. 10, or Hinton's softened loss
    weight: NonNegative = 1
    temperature: Positive = 2
    literal: bool = False  # Eq. 11 alone, with nothing that protects the old tasks


class Chain(Head):
    importance: Importance = Importance()
    rehearsal: Rehearsal = Rehearsal()
    regularize: Regularize
    expand: Expand
    compress: Compress

    @model_validator(mode="after")
    def _has_something_to_rehearse(self) -> Self:
        if self.regularize.rehearse and not self.rehearsal.clusters:
            raise ValueError("regularize.rehearse needs rehearsal.clusters above zero")
        return self
