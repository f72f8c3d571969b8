"""Dealing a data set or folders into training, validation and test examples."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lifelong.data import lazy, sources
from lifelong.data.benchmark import SPLITS, Split, Splits, seeded
from lifelong.data.examples import Examples
from lifelong.data.image_files import image_files
from lifelong.data.settings import Data, Sampling
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.source import Source, content_order

Rows = np.ndarray
Part = dict[Split, Examples]  # a data set's or a folder's examples, by split
FOLDER_SIDE = 32


def prepare(data: Data, raw: Path, local: Path | None, scratch: Path | None = None) -> Splits:
    """For folders, `local` is where they lie, and large ones are decoded into `scratch`."""
    if data.source == "folders":
        names, parts = _folders(data, [(local or raw) / name for name in data.folders], scratch)
    else:
        source = sources.load(data.source, raw, local, data.size)
        names = source.classes[: data.class_count]
        chosen = [labels < len(names) for labels in (source.train_labels, source.test_labels)]
        each = [chosen]
        if data.tasks == "styles":
            pairs = list(zip(chosen, source.groups, strict=True))
            each = [[a & (b == style) for a, b in pairs] for style in np.unique(source.groups[0])]
        parts = [split_source(data, source, *map(np.flatnonzero, own)) for own in each]
    return gathered(parts, names, data.model_dump())


def gathered(parts: Sequence[Part], names: list[str], how: dict[str, Any], **plan: Any) -> Splits:
    """Each split's parts end to end. `how` has the keys of `Data` that make tasks of them."""
    examples, rows = {}, {}
    for split in SPLITS:
        own = [part[split] for part in parts]
        labels = torch.cat([examples.labels for examples in own])
        examples[split] = Examples(lazy.joined([examples.images for examples in own]), labels)
        rows[split] = list(pairwise(accumulate(map(len, own), initial=0)))
    return Splits(examples, {"names": names, "rows": rows, "data": how, **plan})


def split_source(
    data: Sampling, source: Source, train: Rows | None = None, test: Rows | None = None
) -> Part:
    """Of those of its rows, or of all. A track's frames are near copies, and so stay together."""
    labels = source.train_labels
    train = np.arange(len(labels)) if train is None else train
    tracks = source.groups[0][train] if source.grouped_by == "track" else train
    _, firsts, places = np.unique(tracks, return_index=True, return_inverse=True)
    held_firsts = _hold_out(train[firsts], labels, data.validation, data, "validation")[1]
    held = np.isin(train[firsts], held_firsts)[places]
    training = Examples(torch.from_numpy(source.train_images), torch.from_numpy(labels))
    tested = Examples(torch.from_numpy(source.test_images), torch.from_numpy(source.test_labels))
    dealt = [training[torch.from_numpy(rows)] for rows in (train[~held], train[held])]
    return _limited(data, [*dealt, tested if test is None else tested[torch.from_numpy(test)]])


def _hold_out(
    rows: Rows, labels: np.ndarray, share: float, data: Sampling, split: str
) -> tuple[Rows, Rows]:
    """The rows that stay and those held out, by class; each class keeps at least one."""
    held, random = np.zeros(len(rows), dtype=bool), seeded(data.seed, split)
    for label in np.unique(labels[rows]):
        own = random.permutation(np.flatnonzero(labels[rows] == label))
        held[own[: min(len(own) - 1, max(1, round(share * len(own))))]] = True
    return rows[~held], rows[held]


def _limited(data: Sampling, each_split: Sequence[Examples]) -> Part:
    part = dict(zip(SPLITS, each_split, strict=True))
    for split, examples in part.items():
        limit = data.limit if split == "train" else data.test_limit or data.limit
        if limit is not None and len(examples):
            labels = examples.labels.numpy()
            order = seeded(data.seed, "limit", split).permutation(len(labels))
            rows = [order[labels[order] == label][:limit] for label in np.unique(labels)]
            part[split] = examples[torch.from_numpy(np.concatenate(rows))]
    return part


def _folders(data: Data, folders: list[Path], scratch: Path | None) -> tuple[list[str], list[Part]]:
    """Classes are known by name, and numbered as they first appear.

    A picture counts once in a folder, and stays in the split that it was first dealt to.
    """
    listings = [list_classes(folder) for folder in folders]  # fail before the slow part
    names = list(dict.fromkeys(name for classes in listings for name in sorted(classes)))
    numbers, side = {name: number for number, name in enumerate(names)}, data.size or FOLDER_SIDE
    paths = [path for classes in listings for own in classes.values() for path in own]
    labels = np.array([numbers[n] for classes in listings for n in classes for _ in classes[n]])
    digests: list[bytes] = []

    def decoded() -> Iterator[Tensor]:
        for chunk in lazy.chunks(image_files(paths, (3, side, side))):
            digests.extend(hashlib.sha256(image.data).digest() for image in chunk.numpy())
            yield chunk

    examples = Examples(lazy.collected(decoded(), len(paths), scratch), torch.from_numpy(labels))
    sizes = (sum(map(len, classes.values())) for classes in listings)
    split_of: dict[bytes, str] = {}
    parts = []
    for start, stop in pairwise(accumulate(sizes, initial=0)):
        ordered = start + content_order(digests[start:stop], labels[start:stop])
        rows = np.array(list({(digests[row], labels[row]): row for row in ordered}.values()))
        unseen = {digests[row]: row for row in rows if digests[row] not in split_of}
        rest, test = _hold_out(np.array([*unseen.values()], int), labels, data.test, data, "test")
        dealt = *_hold_out(rest, labels, data.validation, data, "validation"), test
        split_of |= {digests[r]: s for s, own in zip(SPLITS, dealt, strict=True) for r in own}
        each_split = [rows[[split_of[digests[row]] == s for row in rows]] for s in SPLITS]
        # A task has outputs only for the classes that it trains on.
        each_split = [own[np.isin(labels[own], labels[each_split[0]])] for own in each_split]
        parts.append(_limited(data, [examples[torch.from_numpy(own)] for own in each_split]))
    return names, parts
