"""A benchmark's tasks, made on demand from one copy of its images."""

import copy
import hashlib
import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong import checkpoint
from lifelong.data import lazy
from lifelong.data.examples import Examples, concatenate
from lifelong.data.settings import Data, Setting
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.files import replacing
from lifelong.settings import derive_seed

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


def seeded(seed: int, *purpose: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *purpose))


@dataclass(frozen=True)
class Splits:
    """A benchmark as it is prepared. The plan has its class names, and each folder's rows."""

    examples: dict[Split, Examples]
    plan: dict[str, Any]

    def save(self, path: Path) -> None:
        """The pixels go into a file of their own, which is never in memory as a whole."""
        images = lazy.joined([self.examples[split].images for split in SPLITS])
        with replacing(path.with_suffix(".pixels")) as scratch, scratch.open("w+b") as file:
            lazy.write(lazy.chunks(images), file)
            file.seek(0)
            about = {
                "shape": images.shape,
                "dtype": str(images.dtype).removeprefix("torch."),
                "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
            }
        labels = {str(split): self.examples[split].labels for split in SPLITS}
        checkpoint.save(path, labels, self.plan | about)

    @classmethod
    def load(cls, path: Path) -> "Splits":
        labels, plan = checkpoint.load(path)
        pixels, dtype = path.with_suffix(".pixels").resolve(), getattr(torch, plan["dtype"])
        file = lazy.in_file(pixels, plan["shape"], dtype)
        images = lazy.held_if_small(file)
        bounds = pairwise(accumulate((len(labels[split]) for split in SPLITS), initial=0))
        pairs = zip(SPLITS, bounds, strict=True)
        return cls({s: Examples(images[slice(*rows)], labels[s]) for s, rows in pairs}, plan)


class Benchmark:
    """`names` are those of the outputs, and `classes` has each task's outputs to choose among."""

    def __init__(self, splits: Splits, device: torch.device, seed: int = 0) -> None:
        self.plan, self.device = splits.plan, device
        self.data = data = Data(**splits.plan["data"])
        self._examples = {
            split: Examples(
                own.images.to(device), own.labels.to(device), None, data.shift, data.flip
            )
            for split, own in splits.examples.items()
        }
        self.tasks, self.shape = data.count, tuple(self._examples["train"].shape)
        if data.tasks == "classes":
            self._members = _deal_classes(data, len(self.plan["names"]), seed)
        else:
            parts = (self._part(number, "train") for number in range(1, self.tasks + 1))
            self._members = [part.labels.unique().tolist() for part in parts]
        self.setting = data.setting or _natural_setting(self._members)
        self.names, outputs = _outputs(self.setting, self._members, self.plan["names"])
        self._outputs = outputs.to(device)  # [task, class]: its output there
        stops = list(accumulate((int(own.max()) + 1 for own in outputs), max))
        starts = [0, *stops] if self.setting == "task" else [0] * self.tasks
        self.classes = list(map(range, starts, stops))
        self._mask = None
        if self.setting == "task":
            owner = torch.tensor([t for t, own in enumerate(self.classes) for _ in own])
            self._mask = (owner[:, None] != owner).to(device)

    def first(self, tasks: int) -> "Benchmark":
        """The same, ending after so many tasks."""
        short = copy.copy(self)
        short.tasks, short.names = tasks, self.names[: self.classes[tasks - 1].stop]
        return short

    def check(self) -> None:
        for number in range(1, self.tasks + 1):
            for split in SPLITS:
                if not len(self._part(number, split)):
                    raise InputError(f"task {number} has no {split} examples: it needs more images")
        if self.setting == "task" and min(map(len, self.classes)) < 2:
            raise InputError("a task whose classes are all its own needs at least two of them")

    def task(self, number: int) -> Task:
        own, earlier = self.classes[number - 1], self.classes[: number - 1]
        old_heads = tuple(earlier if self.setting == "task" else earlier[-1:])
        train, validation = self.examples(number, "train"), self.examples(number, "validation")
        task = Task(number, self.setting, self.names[: own.stop], own, old_heads, train, validation)
        if number == 1 or not self.plan.get("retraining"):
            return task
        both = self.examples(1, "validation"), validation
        halves = [part.sample(max(1, len(both[0]) // 2), seed) for seed, part in enumerate(both)]
        return replace(task, validation=concatenate(halves), old=(self.examples(1, "train"),))

    def whole(self) -> Task:
        """All tasks as one, in which every output competes."""
        train, validation = (
            replace(
                concatenate([self.examples(n + 1, split) for n in range(self.tasks)]), mask=None
            )
            for split in SPLITS[:2]
        )
        return Task(1, "class", self.names, range(len(self.names)), (), train, validation)

    def outputs_of(self, number: int) -> Tensor:
        """Those of the classes that the task has examples of."""
        return self._outputs[number - 1, self._members[number - 1]]

    def examples(self, number: int, split: Split) -> Examples:
        """Made anew at each call, so that a task's copy of the images ends with the task."""
        part = self._part(number, split)
        images, labels = part.images, self._outputs[number - 1][part.labels]
        if number > 1 and self.data.tasks == "permutation":
            order = seeded(self.data.seed, "pixels", number - 1).permutation(
                self.shape[1] * self.shape[2]
            )
            images = lazy.mapped(images, lambda own: permute(own, torch.from_numpy(order)))
        if number > 1 and self.data.tasks == "rotation":
            images = lazy.mapped(images, lambda own: rotate(own, 180 * (number - 1) / self.tasks))
        return replace(part, images=images, labels=labels, mask=self._mask)

    def _part(self, number: int, split: Split) -> Examples:
        examples = self._examples[split]
        if isinstance(self.data.tasks, list) or self.data.tasks == "styles":
            return examples[slice(*self.plan["rows"][split][number - 1])]
        if self.data.tasks == "classes":
            members = examples.labels.new_tensor(self._members[number - 1])
            return examples[torch.isin(examples.labels, members)]
        return examples


def _deal_classes(data: Data, classes: int, seed: int) -> list[list[int]]:
    purpose = [seed] if data.class_order == "by_seed" else []
    order = seeded(data.seed, "classes", *purpose).permutation(classes)
    if data.first_classes and data.count > 1:
        first, rest = np.split(order, [data.first_classes])
        dealt = [first, *np.array_split(rest, data.count - 1)]
    else:
        dealt = np.array_split(order, data.count)
    if not all(map(len, dealt)):
        raise InputError(f"{classes} classes are too few for {data.count} tasks")
    return [own.tolist() for own in dealt]


def _are_disjoint(members: list[list[int]]) -> bool:
    return sum(map(len, members)) == len(set().union(*members))


def _brings_classes(members: list[list[int]]) -> bool:
    return len(set().union(*members)) > len(members[0])


def _natural_setting(members: list[list[int]]) -> Setting:
    if not _brings_classes(members):
        return "domain"
    return "task" if _are_disjoint(members) else "class"


def _outputs(
    setting: Setting, members: list[list[int]], names: list[str]
) -> tuple[list[str], Tensor]:
    """The outputs' names, and for each task each class's output, or -1 if it lacks the class."""
    places = torch.full((len(members), len(names)), -1)
    if setting == "task":
        for own, labels, start in zip(
            places, members, accumulate(map(len, members), initial=0), strict=False
        ):
            own[labels] = start + torch.arange(len(labels))
        return [names[label] for labels in members for label in labels], places
    if setting == "domain" and _brings_classes(members):
        if not _are_disjoint(members) or len(set(map(len, members))) > 1:
            raise InputError(
                "`setting: domain` needs tasks of the same classes, or equally many new"
            )
        for own, labels in zip(places, members, strict=True):
            own[labels] = torch.arange(len(labels))
        return [" / ".join(names[n] for n in same) for same in zip(*members, strict=True)], places
    if setting == "class" and members[1:] and not _brings_classes(members):
        raise InputError("`setting: class` needs tasks that bring new classes")
    order = list(dict.fromkeys(label for labels in members for label in labels))
    numbers = {label: number for number, label in enumerate(order)}
    for own, labels in zip(places, members, strict=True):
        own[labels] = torch.tensor([numbers[label] for label in labels], dtype=torch.long)
    return [names[label] for label in order], places


def permute(images: Tensor, order: Tensor) -> Tensor:
    pixels = images.flatten(2)
    return pixels.gather(2, order.to(images.device).expand_as(pixels)).view_as(images)


def rotate(images: Tensor, degrees: float) -> Tensor:
    """Rotate uint8 images anticlockwise about their centre."""
    height, width = images.shape[2:]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = torch.tensor([[[cos, -sin * height / width, 0], [sin * width / height, cos, 0]]])
    grid = F.affine_grid(matrix, [1, 1, height, width], align_corners=False).to(images.device)
    # As channels of one image, many planes share the work on the grid.
    planes = images.reshape(1, -1, height, width).split(256 if images.is_cpu else 16384, dim=1)
    rotated = [F.grid_sample(p.float(), grid, align_corners=False).round_().byte() for p in planes]
    return torch.cat(rotated, dim=1).view_as(images)
