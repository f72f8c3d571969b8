"""Data as users have it, as inputs and their class names. It imports no torch."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lifelong.classifier import archives, objects, sheets
from lifelong.classifier.arrays import is_one_photo
from lifelong.classifier.items import Deferred, Item, Items
from lifelong.classifier.objects import class_names
from lifelong.data.names import composed, spelling_key
from lifelong.data.sources.folders import (
    IMAGE_SUFFIXES,
    Skipped,
    is_clutter,
    list_classes,
    list_images,
    skipping,
    unwrapped,
)
from lifelong.errors import InputError

__all__ = [
    *("AnyPath", "Data", "Items", "Labelled", "Labels"),
    *("class_list", "class_names", "extended", "listed", "unlabelled"),
]


class DataSet(Protocol):
    """Such as torch's, whose items are pairs of an input and its label."""

    def __getitem__(self, row: int, /) -> Any: ...


AnyPath = str | os.PathLike[str]
Labels = Iterable[Any]  # names or whole numbers
Part = Sequence[Item | Deferred] | np.ndarray

_OTHER_FILES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "is a workbook; save it as CSV"),
    **dict.fromkeys((".rar", ".7z", ".gz", ".zst"), "is no zip or tar file; unpack it first"),
    **dict.fromkeys(IMAGE_SUFFIXES, "is one image; give a folder with a sub-folder for each class"),
}


@dataclass(frozen=True)
class Labelled:
    items: Items
    names: list[str]  # each item's class
    skipped: dict[str, str] = field(default_factory=dict)  # what could not be read, and why


# Class folders, an archive of them or a CSV file; inputs with their labels; or a data set.
Data = AnyPath | tuple[Any, Labels] | DataSet | Labelled


def listed(data: Data, known: Sequence[str] = (), skip_unreadable: bool = False) -> Labelled:
    """The `known` classes help to tell class folders from the folders around and inside them."""
    if isinstance(data, Labelled):
        return data
    skipped: Skipped = {} if skip_unreadable else None
    if isinstance(data, str | os.PathLike):
        part, names = _stored(Path(data), set(known), skipped)
    elif isinstance(data, tuple) and len(data) == 2:
        part, names = _inputs(data[0]), class_names(data[1])
        if len(part) != len(names):
            raise InputError(f"there are {len(part)} inputs but {len(names)} labels")
    elif objects.is_data_set(data):
        rows = list(objects.rows_of(data, skipped))
        if any(label is None for _, label in rows):
            raise InputError("the inputs have no labels; give a tuple of inputs and their labels")
        part, names = [item for item, _ in rows], class_names(label for _, label in rows)
    else:
        raise InputError(
            "give a folder, a zip, tar or CSV file, a Dataset, or a tuple of inputs and their"
            f" labels, not a {type(data).__name__}"
        )
    items = Items.of(part)
    if skipped is not None and len(kept := items.readable(skipped)) < len(items):
        items, names = items[kept], [names[row] for row in kept]
    _check_some(items, skipped)
    return Labelled(items, names, skipped or {})


def unlabelled(
    sources: Sequence[Any], skip_unreadable: bool = False
) -> tuple[Items, dict[str, str]]:
    """Every input of the sources, in order, and what was skipped."""
    skipped: Skipped = {} if skip_unreadable else None
    parts: list[Part] = []
    count = 0
    for source in sources:
        parts.append(_source(source, count, skipped))
        count += len(parts[-1])
    items = Items.of(*parts)
    if skipped is not None and len(kept := items.readable(skipped)) < len(items):
        items = items[kept]
    if skipped:
        _check_some(items, skipped)
    return items, skipped or {}


def class_list(path: AnyPath) -> list[str]:
    """The names of a model's outputs: from a file, or from class folders as ImageFolder sorts."""
    if (path := Path(path)).is_dir():
        with skipping(path, None):
            folders = [entry.name for entry in path.iterdir() if entry.is_dir()]
        names = class_names(sorted(name for name in folders if not is_clutter(name)))
    else:
        names = sheets.listed_classes(path)
    if not names:
        raise InputError(f"{path} has no classes")
    if twice := [name for name, count in Counter(map(composed, names)).items() if count > 1]:
        raise InputError(f"{path} names {twice[0]!r} twice; each output needs a name of its own")
    return names


def extended(known: list[str], parts: Sequence[set[str]]) -> list[str]:
    """The known classes and then the new. A respelling would split a class's images in two."""
    seen = set(known)
    for names in parts:
        absent = {spelling_key(name): name for name in sorted(seen - names)}
        for name in sorted(names - seen):
            if twin := absent.get(spelling_key(name)):
                raise InputError(
                    f"class {name!r} differs from class {twin!r} only in case, punctuation or"
                    " zeros; give it the same name, or a clearly different one"
                )
        seen |= names
    return known + sorted(seen - set(known))


def _stored(path: Path, known: set[str], skipped: Skipped) -> tuple[Part, list[str]]:
    classes: dict[str, Any]
    if archives.is_archive(path):
        classes = list_classes(unwrapped(archives.opened(path), known), known, skipped)
    elif os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a name that is too long)
        classes = list_classes(path, known, skipped)
    elif cause := _OTHER_FILES.get(path.suffix.lower()):
        raise InputError(f"{path} {cause}")
    else:
        return sheets.labelled_files(path, known, skipped)
    names = [name for name, files in classes.items() for _ in files]
    return [file for files in classes.values() for file in files], names


def _inputs(inputs: Any) -> Part:
    """One for each label."""
    if objects.is_batch(inputs):
        return objects.batch(inputs)
    if objects.is_single(inputs) or not isinstance(inputs, Iterable):
        raise InputError("the inputs must be an array, a tensor or a list, with one for each label")
    return [objects.single(value, f"input {row}") for row, value in enumerate(inputs)]


def _source(source: Any, start: int, skipped: Skipped, in_list: bool = False) -> Part:
    """`start` is the number of inputs before it."""
    if isinstance(source, str | os.PathLike):
        if archives.is_archive(path := Path(source)):
            return list_images(archives.opened(path), skipped)
        if path.suffix.lower() in sheets.SUFFIXES and not path.is_dir():
            return sheets.listed_files(path, skipped)
        return list_images(path, skipped)
    if objects.is_batch(source) and not in_list and not is_one_photo(source):
        return objects.batch(source)
    if in_list or objects.is_single(source):
        return [objects.single(source, f"input {start}")]
    if objects.is_data_set(source) and not isinstance(source, Sequence | np.ndarray):
        return [item for item, _ in objects.rows_of(source, skipped)]
    found: list[Item | Deferred] = []
    for value in source if isinstance(source, Iterable) else [source]:
        found.extend(_source(value, start + len(found), skipped, in_list=True))
    return found


def _check_some(items: Items, skipped: Skipped) -> None:
    if len(items):
        return
    for name, cause in (skipped or {}).items():
        raise InputError(f"no image could be read; for one, {name} {cause}")
    raise InputError("there are no inputs")
