"""Folders and tensors as examples; image files are decoded only as they are needed."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from lifelong.data import lazy
from lifelong.data.examples import Examples
from lifelong.data.image_files import image_files
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.images import Shape
from lifelong.data.sources.source import in_content_order
from lifelong.errors import InputError

AnyPath = str | os.PathLike[str]
Labels = Tensor | Sequence[str] | Sequence[int]
Data = AnyPath | tuple[Tensor, Labels]  # a folder of class folders, or inputs with their labels
Items = Tensor | list[Path]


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
        return Examples(image_files(items, cast(Shape, shape)).to(device), labels.to(device))
    if items.shape[1:] != shape or not len(items):
        raise InputError(f"the model takes a batch of {shape} inputs, not {tuple(items.shape)}")
    inputs = items.detach() if items.dtype == torch.uint8 else items.detach().float()
    if not all(bound.isfinite() for bound in inputs.aminmax()):
        raise InputError("the inputs hold NaN or infinity")
    return Examples(inputs.to(device), labels.to(device))


def labelled(
    parts: Sequence[tuple[Items, list[str]]],
    classes: list[str],
    shape: tuple[int, ...],
    device: torch.device,
) -> list[Examples]:
    """Each part of `listed`, and in memory if all fit."""
    places = {name: place for place, name in enumerate(classes)}
    each = [
        as_examples(items, torch.tensor([places[name] for name in names]), shape, device)
        for items, names in parts
    ]
    if sum(part.images.nbytes for part in each if not part.in_memory) > lazy.HELD_BYTES:
        return each
    return [part if part.in_memory else _loaded(part) for part in each]


def _loaded(files: Examples) -> Examples:
    """In an order that file names have no part in."""
    arrays = in_content_order(lazy.load(files.images).cpu().numpy(), files.labels.cpu().numpy())
    images, labels = (torch.from_numpy(array).to(files.device) for array in arrays)
    return Examples(images, labels)
