"""CUB-200-2011 as released: whole photos, with text files for the boxes and the split."""

from pathlib import Path

import numpy as np

from lifelong.data.sources.archives import find, parsing
from lifelong.data.sources.images import Box, Shape, read_images
from lifelong.data.sources.source import Examples, Source
from lifelong.errors import InputError


def read(folder: Path, shape: Shape) -> Source | None:
    if not (found := find(folder, "bounding_boxes.txt")):
        return None
    root = found[0].parent
    with parsing(found[0]):
        boxes = {key: _box(text) for key, text in _table(found[0]).items()}
    names, in_train = _table(root / "images.txt"), _table(root / "train_test_split.txt")
    if not names.keys() == boxes.keys() == in_train.keys():
        raise InputError(f"the text files in {root} list different images, so one is cut short")
    class_of = {key: name.partition("/")[0] for key, name in names.items()}
    classes = sorted(set(class_of.values()))

    def examples(flag: str) -> Examples:
        keys = [key for key in names if in_train[key] == flag]
        paths = [root / "images" / names[key] for key in keys]
        labels = np.array([classes.index(class_of[key]) for key in keys], np.int64)
        return read_images(paths, shape, [boxes[key] for key in keys]), labels

    return Source.ordered(examples("1"), examples("0"), classes)


def _table(path: Path) -> dict[str, str]:
    """The rest of each line under its image number."""
    with parsing(path):
        lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
        return dict(line.strip().split(maxsplit=1) for line in lines)


def _box(text: str) -> Box:
    left, top, width, height = (round(float(number)) for number in text.split())
    return left, top, left + width, top + height
