"""Folders and tensors as examples; image files are decoded only as they are needed."""

import math
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from tqdm import tqdm

from lifelong.data.examples import Batch, Examples
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.images import Shape, read_images
from lifelong.data.sources.source import in_content_order
from lifelong.errors import InputError

AnyPath = str | os.PathLike[str]
Labels = Tensor | Sequence[str] | Sequence[int]
Data = AnyPath | tuple[Tensor, Labels]  # a folder of class folders, or inputs with their labels
Items = Tensor | list[Path]

HELD_BYTES = 2**28  # a folder with more pixels than this is read again for every pass
CHUNK_VALUES, CHUNK_EXAMPLES = 2**25, 2048


@dataclass(frozen=True, eq=False)
class Files(Examples):
    """Examples that stay on disk. `images` is one blank, which gives the shape and the device."""

    paths: Sequence[Path] = ()

    def __getitem__(self, rows: Tensor | slice) -> Examples:
        places = range(len(self))[rows] if isinstance(rows, slice) else rows.tolist()
        paths = [self.paths[place] for place in places]
        pixels = read_images(paths, cast(Shape, tuple(self.images.shape[1:])))
        return Examples(torch.from_numpy(pixels).to(self.device), self.labels[rows])

    def batch(self, index: Tensor, noise: Tensor | None = None) -> Batch:
        return replace(next(self[index].batches(len(index))), index=index)


def listed(data: Data) -> tuple[Items, list[str]]:
    """The inputs or their files, and the class name of each."""
    if isinstance(data, str | os.PathLike):
        classes = list_classes(Path(data))
        names = [name for name, paths in classes.items() for _ in paths]
        return [path for paths in classes.values() for path in paths], names
    if not (isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], Tensor)):
        raise InputError("give a folder, or a tuple of a tensor of inputs and their labels")
    inputs, names = data[0], class_names(data[1])
    if len(inputs) != len(names):
        raise InputError(f"there are {len(inputs)} inputs but {len(names)} labels")
    return inputs, names


def class_names(labels: Labels) -> list[str]:
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    if not all(isinstance(value, str | int) for value in values):
        raise InputError("labels must be names or whole numbers, one for each input")
    return [unicodedata.normalize("NFC", str(value)) for value in values]


def extended(known: list[str], parts: Sequence[set[str]]) -> list[str]:
    """The known classes and then the new. A respelling would split a class's images in two."""
    seen = set(known)
    for names in parts:
        absent = {name.strip().casefold(): name for name in sorted(seen - names)}
        for name in sorted(names - seen):
            if twin := absent.get(name.strip().casefold()):
                raise InputError(
                    f"class {name!r} differs from class {twin!r} only in case or outer spaces;"
                    " give it the same name, or a clearly different one"
                )
        seen |= names
    return known + sorted(seen - set(known))


def as_examples(
    items: Items, labels: Tensor, shape: tuple[int, ...], device: torch.device
) -> Examples:
    if isinstance(items, list):
        if len(shape) != 3 or shape[0] not in (1, 3):
            raise InputError(f"the model takes inputs of shape {shape}, which are not images")
        blank = torch.zeros(1, *shape, dtype=torch.uint8, device=device)
        return Files(blank, labels.to(device), paths=items)
    if items.shape[1:] != shape or not len(items):
        raise InputError(f"the model takes a batch of {shape} inputs, not {tuple(items.shape)}")
    inputs = items.detach() if items.dtype == torch.uint8 else items.detach().float()
    if not all(bound.isfinite() for bound in inputs.aminmax()):
        raise InputError("the inputs hold NaN or infinity")
    return Examples(inputs.to(device), labels.to(device))


def joined(parts: Sequence[Examples]) -> Examples:
    """One part after the other, and in memory if they fit."""
    labels, first = torch.cat([part.labels for part in parts]), parts[0]
    files = [part for part in parts if isinstance(part, Files)]
    if len(files) == len(parts) and len(labels) * first.images.numel() > HELD_BYTES:
        return Files(first.images, labels, paths=[path for part in files for path in part.paths])
    held = [_loaded(part) if isinstance(part, Files) else part for part in parts]
    if len(held) == 1:
        return held[0]
    alike = len({part.images.dtype for part in held}) == 1
    images = [part.images if alike else next(part.batches(len(part))).inputs for part in held]
    return Examples(torch.cat(images), torch.cat([part.labels for part in held]))


def in_chunks(examples: Examples, rows: Tensor) -> Iterator[tuple[Tensor, Examples]]:
    """Those rows, a bounded number at a time."""
    size = min(CHUNK_EXAMPLES, math.ceil(CHUNK_VALUES / examples.images[0].numel()))
    with tqdm(total=len(rows), unit="image", delay=2, leave=False, disable=None) as progress:
        for chunk in rows.split(size) if len(rows) else ():
            yield chunk, examples[chunk.to(examples.device)]
            progress.update(len(chunk))


def _loaded(files: Files) -> Examples:
    """In an order that file names have no part in."""
    pixels = files[:].images.cpu().numpy()
    arrays = in_content_order(pixels, files.labels.cpu().numpy())
    images, labels = (torch.from_numpy(array).to(files.device) for array in arrays)
    return Examples(images, labels)
