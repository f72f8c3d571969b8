"""Inputs and labels that a program holds: single ones, collections, and torch's data sets."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from lifelong.classifier.arrays import as_array, is_array
from lifelong.classifier.items import Deferred, Encoded, Item, is_float
from lifelong.data.names import composed, is_text
from lifelong.data.sources.folders import Skipped, skipping
from lifelong.errors import InputError
from lifelong.progress import progress

KEPT_BYTES = 2**28  # of a data set's items; the rest are fetched again when they are needed
_FETCHING = Lock()  # a data set need not be safe for threads


def class_names(labels: Any) -> list[str]:
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    if not isinstance(values, Iterable):
        raise InputError("labels must be names or whole numbers, one for each input")
    return [_class_name(value) for value in values]


def _class_name(label: Any) -> str:
    value = label.tolist() if hasattr(label, "tolist") else label
    if isinstance(value, list) and len(value) == 1:  # from a column of labels
        value = value[0]
    if not isinstance(value, str | int):
        raise InputError("labels must be names or whole numbers, one for each input")
    if not is_text(name := composed(str(value))):
        raise InputError(f"the label {name!a} is not valid text")
    return name


def is_batch(value: Any) -> bool:
    """NumPy also keeps paths and other objects in arrays."""
    return is_array(value) and not (isinstance(value, np.ndarray) and value.dtype.kind in "OUST")


def batch(value: Any) -> np.ndarray:
    array = as_array(value)
    if not array.ndim or not array.size:
        raise InputError(f"the batch of inputs is empty: its shape is {array.shape}")
    return array


def is_single(value: Any) -> bool:
    kinds = str | os.PathLike | bytes | bytearray | memoryview | Image.Image
    return isinstance(value, kinds) or hasattr(value, "read") or is_batch(value)


def single(value: Any, name: str) -> Item:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if isinstance(value, Image.Image):
        return value
    if is_batch(value):
        return as_array(value)
    content = value.read() if hasattr(value, "read") else value
    if isinstance(content, bytes | bytearray | memoryview):
        return Encoded(name, partial(bytes, content), len(content))
    raise InputError(
        f"{name} is of type {type(value).__name__}; give a path, an image file's bytes, a PIL"
        " image, an array or a tensor"
    )


def is_data_set(value: Any) -> bool:
    indexed = hasattr(value, "__getitem__") and hasattr(value, "__len__")
    return indexed and not (
        is_single(value) or isinstance(value, Mapping) or hasattr(value, "iloc")
    )


def rows_of(data_set: Any, skipped: Skipped) -> Iterator[tuple[Item | Deferred, Any]]:
    """Each item with its label, which is None if it has none. Only the items give the labels."""
    room = KEPT_BYTES
    with progress(len(data_set), "image", "reading") as meter:
        for row in range(len(data_set)):
            meter.update(1)
            with skipping(f"input {row}", skipped):
                item, label = _fetch(data_set, row)
                label = _named(label, _classes(data_set, row))
                room -= _size(item)
                if room < 0 and _size(item):
                    yield Deferred(partial(_fetch_again, data_set, row), is_float(item)), label
                else:
                    yield item, label


def _fetch(data_set: Any, row: int) -> tuple[Item, Any]:
    with _FETCHING:
        found = data_set[row]
    value, label = (*found, None)[:2] if isinstance(found, tuple | list) else (found, None)
    item = single(value, f"input {row}")
    if isinstance(item, Image.Image):
        item.load()  # or each would keep its file open
    return item, label


def _named(label: Any, classes: Sequence[Any]) -> Any:
    number = label.item() if hasattr(label, "item") and math.prod(label.shape) == 1 else label
    if not (isinstance(number, int) and len(classes) and isinstance(classes[0], str)):
        return label
    if not 0 <= number < len(classes):
        raise InputError(f"the label {number} is not among the data set's {len(classes)} classes")
    return classes[number]


def _fetch_again(data_set: Any, row: int) -> Item:
    with skipping(f"input {row}", None):
        return _fetch(data_set, row)[0]


def _classes(data_set: Any, row: int) -> Sequence[Any]:
    """The names that the row's label counts through, also inside a Subset or a ConcatDataset."""
    if hasattr(data_set, "indices") and hasattr(data_set, "dataset"):
        return _classes(data_set.dataset, data_set.indices[row])
    if hasattr(data_set, "cumulative_sizes"):
        for part in data_set.datasets:
            if row < len(part):
                return _classes(part, row)
            row -= len(part)
    if getattr(data_set, "target_transform", None):  # the labels are no longer those places
        return []
    classes: Any = getattr(data_set, "classes", None)
    return classes if isinstance(classes, list | tuple) else []


def _size(item: Item) -> int:
    if isinstance(item, Image.Image):
        return 4 * item.width * item.height
    return item.nbytes if isinstance(item, np.ndarray) else getattr(item, "size", 0)
