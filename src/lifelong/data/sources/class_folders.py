"""Folders with one sub-folder per class, read into arrays."""

from pathlib import Path

import numpy as np

from lifelong.data.sources.archives import find
from lifelong.data.sources.folders import list_classes
from lifelong.data.sources.images import Shape, read_images
from lifelong.data.sources.source import Examples, Source
from lifelong.errors import InputError


def read_copy(
    folder: Path, shape: Shape, suffix: str, counts: tuple[int, int, int]
) -> Source | None:
    """A public data set kept as `train<suffix>/` and `test<suffix>/` folders of classes.

    Such a copy has no index or checksum, so only `counts` (classes, training images, test
    images) can show that it is whole.
    """
    if not (found := [path for path in find(folder, f"train{suffix}") if path.is_dir()]):
        return None
    class_count, *image_counts = counts
    splits = found[0], found[0].with_name(f"test{suffix}")
    train, test = listings = [list_classes(split) for split in splits]
    for split, classes, expected in zip(splits, listings, image_counts, strict=True):
        count = sum(map(len, classes.values()))
        if (len(classes), count) != (class_count, expected):
            raise InputError(
                f"{split} has {count} images in {len(classes)} classes, "
                f"but a whole copy has {expected} in {class_count}"
            )
    if list(train) != list(test):
        raise InputError(f"{splits[0]} and {splits[1]} have different class names")
    return Source.ordered(_examples(train, shape), _examples(test, shape), list(train))


def _examples(classes: dict[str, list[Path]], shape: Shape) -> Examples:
    paths = [path for images in classes.values() for path in images]
    sizes = [len(images) for images in classes.values()]
    return read_images(paths, shape), np.repeat(np.arange(len(classes), dtype=np.int64), sizes)
