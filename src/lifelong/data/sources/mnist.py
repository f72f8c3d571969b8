"""MNIST's four IDX files, gzipped or not."""

import gzip
from pathlib import Path

import numpy as np

from lifelong.data.sources.archives import find, parsing
from lifelong.data.sources.source import Examples, Source
from lifelong.errors import InputError

DIGITS = "0123456789"


def read(folder: Path) -> Source | None:
    # Some unpackers write train-images.idx3-ubyte, the name stored inside the official .gz.
    found = [
        [path for path in find(folder, f"{split}-{kind}[-.]idx?-ubyte*") if _is_idx(path)]
        for split in ("train", "t10k")
        for kind in ("images", "labels")
    ]
    if not all(found):
        return None
    paths = [candidates[0] for candidates in found]
    return Source.ordered(_examples(*paths[:2]), _examples(*paths[2:]), DIGITS)


def _is_idx(path: Path) -> bool:
    return path.name.endswith(("ubyte", ".gz")) and path.is_file()


def _examples(images_path: Path, labels_path: Path) -> Examples:
    images, labels = _read_idx(images_path, (28, 28)), _read_idx(labels_path, ())
    if len(images) != len(labels) or (labels >= len(DIGITS)).any():
        raise InputError(f"{labels_path} does not hold one digit for each of {images_path.name}")
    return images[:, None], labels


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> np.ndarray:
    rank = 1 + len(item_shape)
    with parsing(path):
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content[:4] != bytes([0, 0, 8, rank]):
            raise ValueError("not the IDX header of MNIST")
        count = int.from_bytes(content[4:8], "big")
        return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(count, *item_shape)
