"""What a classifier has learnt, and how it came to."""

import copy
import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor

from lifelong.checkpoint import Tensors
from lifelong.errors import InputError
from lifelong.head.adoption import gated
from lifelong.head.solving import Solution
from lifelong.head.statistics import Statistics
from lifelong.nets.adopted import Adopted
from lifelong.nets.model import Model
from lifelong.settings import Count, Settings

MOST_NAMED = 50
FEWEST_FAMILIAR = 5  # images of each trained class, without which its own would look strange


class History(Settings):
    """The method that the model last learnt with."""

    name: str = "refit"
    settings: dict[str, Any] = {}  # those that the user gave
    updates: Count = 1
    share: float = 1.0  # of its training that was kept; zero if there was none


class Entry(Settings):
    """One change of the model. It has no date or path, so the same steps give the same file."""

    action: Literal["adopt", "learn", "rename", "remove", "unlearn", "merge"]
    method: str | None = None
    images: int = 0
    fingerprint: str | None = None
    classes: list[str] = []  # the first MOST_NAMED of those that it concerned
    class_count: int = 0
    check: dict[str, float | int | None] | None = None


@dataclass(frozen=True)
class Learnt:
    model: Model
    statistics: Statistics | None = None
    history: History = field(default_factory=History)
    state: Tensors = field(default_factory=dict)  # the method's own
    log: tuple[Entry, ...] = ()
    shipped: bool = False  # it was exported, and so has lost its statistics

    @property
    def trained_head(self) -> Adopted | None:
        """The rows that did not come from the statistics, if the model has such."""
        head, count = self.model.head, len(self.model.classes)
        if isinstance(head, Adopted):
            return head.plain()
        return Adopted(head, torch.arange(count), count) if count and not self.statistics else None

    def logged(self, classes: list[str], **entry: Any) -> "Learnt":
        entry |= {"classes": classes[:MOST_NAMED], "class_count": len(classes)}
        return replace(self, log=(*self.log, Entry(**entry)))

    def check_changeable(self) -> None:
        if self.shipped:
            raise InputError(
                "the model was exported without its statistics, so it can only predict; use the"
                " file that it was exported from"
            )
        if self.model.tasks:
            raise InputError("the model was trained with the task known, so it cannot learn on")

    def with_head(
        self, classes: list[str], solution: Solution | None, trained: Adopted | None
    ) -> tuple["Learnt", float | None]:
        """On the same backbone. Beside a trained head, also the share of learnt images that win."""
        model, wins = self.model.copy(), None
        model.classes = classes
        head: Any = solution.head if solution else None
        familiarity = solution.familiarity if solution else None
        if trained:
            head = trained = Adopted(
                copy.deepcopy(trained.trained).cpu(), trained.owners.cpu(), len(classes)
            )
        if trained and solution:
            head, wins = gated(trained, solution)
            known = solution.statistics.classes
            if not torch.isin(trained.owners, known.owners[known.counts >= FEWEST_FAMILIAR]).all():
                familiarity = None
        model.set_layers(head, familiarity)
        statistics = solution.statistics if solution else None
        return replace(self, model=model.eval(), statistics=statistics), wins


def fingerprint(digests: Tensor) -> str:
    """Of a set of images, whatever their order and their files' names."""
    return hashlib.sha256(digests.unique().numpy().astype("<i8").tobytes()).hexdigest()[:16]


def places_of(names: list[str], classes: list[str]) -> Tensor:
    """Of each name among the classes, or -1."""
    places = {name: place for place, name in enumerate(classes)}
    return torch.tensor([places.get(name, -1) for name in names])
