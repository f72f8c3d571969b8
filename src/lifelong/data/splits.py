"""Cutting a data set into tasks, each with training, validation and test examples."""

import hashlib
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import NonNegativeInt, model_validator
from torch import Tensor

from lifelong.data import sources
from lifelong.errors import InputError
from lifelong.settings import Count, Settings, Share, derive_seed

SPLITS = ("train", "validation", "test")
Part = tuple[np.ndarray, np.ndarray]  # images and labels


class Sampling(Settings):
    validation: Share = 0.1
    limit: Count | None = None  # examples of each class and split, for a shortened run
    seed: int = 0


class Data(Sampling):
    source: Literal["sample", "mnist", "cifar10", "cifar100", "cub200", "folders"]
    tasks: Literal["permutation", "rotation", "classes"] | list[str]  # a list names folders
    test: Share = 0.2  # of a folder; the public sets have their own test examples
    size: Count | None = None  # side in pixels, for cub200 and folders
    shift: NonNegativeInt = 0
    flip: bool = False

    @model_validator(mode="after")
    def _folders_are_listed(self) -> Self:
        if (self.source == "folders") != isinstance(self.tasks, list):
            raise ValueError("`tasks` lists folders if, and only if, `source` is folders")
        return self


def prepare(
    data: Data, tasks: int, raw: Path, local: Path | None
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the plan of a `Benchmark`. For folders, `local` is where they lie."""
    plan: dict[str, Any] = {"shift": data.shift, "flip": data.flip}
    if isinstance(data.tasks, list):
        if tasks > len(data.tasks):
            raise InputError(f"{tasks} tasks are asked for, but only {data.tasks} are listed")
        names, cut = _folder_tasks(data, [(local or raw) / name for name in data.tasks[:tasks]])
    else:
        source = sources.load(data.source, raw, local, data.size)
        names = source.classes
        train = (source.train_images, source.train_labels)
        cut = [cut_splits(data, train, (source.test_images, source.test_labels))]
    if data.tasks == "classes":
        names, cut = _class_tasks(data, names, cut[0], tasks)

    tensors, plan["rows"] = {}, {}
    for split in SPLITS:
        images, labels = zip(*(task[split] for task in cut), strict=True)
        if not all(map(len, labels)):
            raise InputError(f"a task has no {split} examples: it needs more images")
        tensors[f"{split}/images"] = torch.from_numpy(np.concatenate(images))
        tensors[f"{split}/labels"] = torch.from_numpy(np.concatenate(labels))
        rows = list(pairwise(accumulate(map(len, labels), initial=0)))
        plan["rows"][split] = rows * (tasks // len(cut))

    present = [set(task["train"][1].tolist()) for task in cut]
    plan["shared_head"] = len(cut) == 1 or sum(map(len, present)) > len(names)
    if not plan["shared_head"] and min(map(len, present)) < 2:
        raise InputError("a task whose classes are all its own needs at least two of them")
    own = [(min(classes), max(classes) + 1) for classes in present]
    plan["classes"] = [(0, len(names))] * tasks if plan["shared_head"] else own
    plan["names"] = names
    if data.tasks == "rotation":
        plan["angles"] = [180 * task / tasks for task in range(tasks)]
    if data.tasks == "permutation":
        pixels = tensors["train/images"][0, 0].numel()
        orders = [_random(data, "pixels", task).permutation(pixels) for task in range(1, tasks)]
        tensors["permutations"] = torch.from_numpy(np.stack([np.arange(pixels), *orders]))
    return tensors, plan


def hold_out(part: Part, share: float, random: np.random.Generator) -> tuple[Part, Part]:
    """What stays and what is held out, by class; each class keeps at least one example."""
    images, labels = part
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        rows = random.permutation(np.flatnonzero(labels == label))
        held[rows[: min(len(rows) - 1, max(1, round(share * len(rows))))]] = True
    return (images[~held], labels[~held]), (images[held], labels[held])


def _random(data: Sampling, *purpose: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(data.seed, *purpose))


def cut_splits(data: Sampling, train: Part, test: Part) -> dict[str, Part]:
    kept, held = hold_out(train, data.validation, _random(data, "validation"))
    return _limited(data, dict(zip(SPLITS, (kept, held, test), strict=True)))


def _limited(data: Sampling, splits: dict[str, Part]) -> dict[str, Part]:
    if data.limit is not None:
        for split, (images, labels) in splits.items():
            order = _random(data, "limit", split).permutation(len(labels))
            rows = np.concatenate(
                [order[labels[order] == c][: data.limit] for c in np.unique(labels)]
            )
            splits[split] = images[rows], labels[rows]
    return splits


def _class_tasks(
    data: Data, names: list[str], splits: dict[str, Part], tasks: int
) -> tuple[list[str], list[dict[str, Part]]]:
    """Shuffle the classes and renumber them, so that a task's outputs lie side by side."""
    if len(names) < 2 * tasks:
        raise InputError(f"{len(names)} classes are too few for {tasks} tasks of two or more")
    order = _random(data, "classes").permutation(len(names))
    renumbered = np.argsort(order)
    cut = []
    for own in np.array_split(order, tasks):
        task = {}
        for split, (images, labels) in splits.items():
            rows = np.isin(labels, own)
            task[split] = images[rows], renumbered[labels[rows]]
        cut.append(task)
    return [names[label] for label in order], cut


def _folder_tasks(data: Data, folders: list[Path]) -> tuple[list[str], list[dict[str, Part]]]:
    """Classes are known by name, and numbered as they first appear.

    A picture counts once in a task, and stays in the split that it was first dealt to.
    """
    side = data.size or 32
    numbers: dict[str, int] = {}
    split_of: dict[bytes, str] = {}
    cut = []
    for images, classes in sources.load_folders(folders, (3, side, side)):
        for name in sorted(set(classes)):
            numbers.setdefault(name, len(numbers))
        labels = np.array([numbers[name] for name in classes], dtype=np.int64)
        digests = [hashlib.sha256(image.tobytes()).digest() for image in images]
        rows = np.array(
            list({pair: n for n, pair in enumerate(zip(digests, labels, strict=True))}.values())
        )
        unseen = {digests[row]: row for row in rows if digests[row] not in split_of}
        new = np.array(list(unseen.values()), dtype=np.int64)
        rest, test = hold_out((new, labels[new]), data.test, _random(data, "test"))
        kept, held = hold_out(rest, data.validation, _random(data, "validation"))
        for split, (own, _) in zip(SPLITS, (kept, held, test), strict=True):
            split_of |= {digests[row]: split for row in own}
        parts = {s: rows[[split_of[digests[row]] == s for row in rows]] for s in SPLITS}
        cut.append(_limited(data, {s: (images[own], labels[own]) for s, own in parts.items()}))
    return list(numbers), cut
