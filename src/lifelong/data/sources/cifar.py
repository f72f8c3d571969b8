"""CIFAR-10 and CIFAR-100, in their official python and binary versions."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lifelong.data.sources.archives import find, parsing
from lifelong.data.sources.source import Examples, Source

SHAPE = (3, 32, 32)


@dataclass(frozen=True)
class Cifar:
    """The names of one data set's files and keys. Binary batches add `.bin` to the name."""

    train: tuple[str, ...]
    test: str
    python_names: str
    binary_names: str
    key_prefix: str
    label_bytes: int  # CIFAR-100 puts the coarse label before the fine one.

    def read(self, folder: Path) -> Source | None:
        if found := find(folder, self.python_names):
            with parsing(found[0]):
                names = _unpickle(found[0])[f"{self.key_prefix}label_names"]
                classes = [_text(name) for name in names]
            suffix = ""
        elif found := find(folder, self.binary_names):
            with parsing(found[0]):
                classes = found[0].read_text().split()
            suffix = ".bin"
        else:
            return None
        *train, test = (
            self._batch(found[0].with_name(name + suffix), len(classes))
            for name in (*self.train, self.test)
        )
        images, labels = map(np.concatenate, zip(*train, strict=True))
        return Source.ordered((images, labels), test, classes)

    def _batch(self, path: Path, class_count: int) -> Examples:
        with parsing(path):
            if path.suffix == ".bin":
                rows = np.fromfile(path, np.uint8).reshape(-1, self.label_bytes + 3 * 32 * 32)
                pixels, labels = rows[:, self.label_bytes :], rows[:, self.label_bytes - 1]
            else:
                batch = _unpickle(path)
                pixels, labels = batch["data"].values, np.array(batch[f"{self.key_prefix}labels"])
            if not len(labels) or labels.min() < 0 or labels.max() >= class_count:
                raise ValueError("its labels do not fit the class names")
            return pixels.reshape(len(labels), *SHAPE), labels


CIFAR10 = Cifar(
    train=tuple(f"data_batch_{number}" for number in range(1, 6)),
    test="test_batch",
    python_names="batches.meta",
    binary_names="batches.meta.txt",
    key_prefix="",
    label_bytes=1,
)
CIFAR100 = Cifar(
    train=("train",),
    test="test",
    python_names="meta",
    binary_names="fine_label_names.txt",
    key_prefix="fine_",
    label_bytes=2,
)


class _PickledArray:
    """Stands in for numpy's classes, so that a pickle gets to call none of numpy either."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state

    @property
    def values(self) -> np.ndarray:
        _, shape, _, fortran, content = self.state
        return np.frombuffer(content, np.uint8).reshape(shape, order="F" if fortran else "C")


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _PickledArray
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which CIFAR never does")


def _unpickle(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = _DataUnpickler(file, encoding="bytes").load()
    return {_text(key): value for key, value in content.items()}


def _text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else value
