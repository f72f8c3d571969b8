"""Inputs of any kind that are read only when they are needed."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image

from lifelong.classifier import arrays
from lifelong.data.preparation import Preparation
from lifelong.data.sources import images
from lifelong.data.sources.folders import skipping
from lifelong.data.sources.members import Entry, Member
from lifelong.data.threads import in_parallel, read_ahead
from lifelong.errors import InputError
from lifelong.progress import progress

CHUNK_BYTES, CHUNK_ROWS = 2**24, 2048

Item = Entry | Image.Image | np.ndarray


class Encoded(Member):
    """An image file's content, given as bytes."""


@dataclass(frozen=True)
class Deferred:
    """A data set's item that is too large to keep."""

    fetch: Callable[[], Item]
    floats: bool


def is_float(item: Item | Deferred) -> bool:
    if isinstance(item, Deferred):
        return item.floats
    return isinstance(item, np.ndarray) and item.dtype != np.uint8


_LOADING = Lock()  # one open image may be in a list twice


@dataclass(frozen=True, eq=False)
class Items:
    entries: Sequence[Item | Deferred] | np.ndarray  # an array is a batch
    floats: bool  # whether `read` gives float32, with any uint8 among it scaled to 0 to 1
    batches: tuple[np.ndarray, ...] = ()  # the arrays whose rows are among the entries

    @classmethod
    def of(cls, *parts: Sequence[Item | Deferred] | np.ndarray) -> "Items":
        batches = tuple(part for part in parts if isinstance(part, np.ndarray))
        if len(parts) == 1 and batches:
            return cls(batches[0], is_float(batches[0]), batches)
        entries = [entry for part in parts for entry in part]
        return cls(entries, any(map(is_float, entries)), batches)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, rows: Sequence[int]) -> "Items":
        if isinstance(self.entries, np.ndarray):
            return replace(self, entries=self.entries[np.asarray(rows, int)])
        return replace(self, entries=[self.entries[row] for row in rows])

    @cached_property
    def paths(self) -> list[Path | None]:
        return [_path(entry) for entry in self.entries]

    def as_given(self, how: Preparation) -> np.ndarray | None:
        """The batch that these are, with no copy, if it needs no resizing."""
        batch = self.entries
        if not isinstance(batch, np.ndarray) or batch.shape[1:] != how.shape:
            return None
        return self._checked(batch, how) if batch.flags.writeable else None  # else mapped

    def read(self, rows: Sequence[int], how: Preparation) -> np.ndarray:
        if isinstance(self.entries, np.ndarray) and self.entries.shape[1:] == how.shape:
            return self._checked(self.entries[np.asarray(rows, int)], how)
        for batch in self.batches:
            if batch.shape[1:] != how.shape:
                arrays.check_batch(batch, how)
        found = np.empty((len(rows), *how.shape), np.float32 if self.floats else np.uint8)

        def fill(place: int) -> None:
            one = self._input(rows[place], how)
            scaled = self.floats and one.dtype == np.uint8
            found[place] = one * np.float32(1 / 255) if scaled else one

        with images.quiet_pillow():
            list(in_parallel(fill, len(rows), self._worth_threads(rows)))
        return self._checked(found, how)

    def chunks(self, how: Preparation, what: str = "predicting") -> Iterator[np.ndarray]:
        """In order, a bounded number in memory at a time."""
        each = math.prod(how.shape) * (4 if self.floats else 1)
        size, rows = min(CHUNK_ROWS, math.ceil(CHUNK_BYTES / each)), range(len(self))
        with progress(len(self), "image", what) as meter:
            for chunk in read_ahead(self.read(rows[at : at + size], how) for at in rows[::size]):
                yield chunk
                meter.update(len(chunk))

    def picture(self, row: int, side: int) -> Image.Image | None:
        """A thumbnail; None if the input is no image."""
        with images.quiet_pillow():
            found = self._opened(row, 2 * side)
        image = arrays.viewable(found) if isinstance(found, np.ndarray) else found.copy()
        if image:
            image.info = {}  # a photo's metadata can say where it was taken
            image.thumbnail((side, side))
        return image

    def readable(self, skipped: dict[str, str]) -> list[int]:
        """The rows that decode. The others go into `skipped`."""

        def fault(row: int) -> dict[str, str]:
            with skipping(self._name(row), found := dict[str, str]()):
                self._opened(row, 1)
            return found

        rows = []
        with images.quiet_pillow(), progress(len(self), "image", "checking") as meter:
            faults = in_parallel(fault, len(self), self._worth_threads(range(len(self))))
            for row, found in enumerate(faults):
                skipped |= found
                if not found:
                    rows.append(row)
                meter.update(1)
        return rows

    def _checked(self, batch: np.ndarray, how: Preparation) -> np.ndarray:
        with np.errstate(over="ignore"):  # infinity is refused below
            batch = np.ascontiguousarray(batch, np.float32 if self.floats else np.uint8)
        if self.floats:
            arrays.check_values(batch, how)
        return batch

    def _worth_threads(self, rows: Sequence[int]) -> bool:
        sample = [self.entries[row] for row in rows[:: len(rows) // 15 + 1]]
        return images.are_large([entry for entry in sample if isinstance(entry, Entry)])

    def _name(self, row: int) -> object:
        entry = self.entries[row]
        return entry if isinstance(entry, Entry) else f"input {row}"

    def _opened(self, row: int, side: int | None) -> Image.Image | np.ndarray:
        entry = self.entries[row]
        item = entry.fetch() if isinstance(entry, Deferred) else entry
        if isinstance(item, Entry):
            return images.decoded(item, side)
        if isinstance(item, Image.Image):
            with _LOADING:
                return images.plain(item, self._name(row))
        return np.asarray(item)

    def _input(self, row: int, how: Preparation) -> np.ndarray:
        found = self._opened(row, images.draft_side(how) if how.takes_images else None)
        if isinstance(found, np.ndarray):
            return arrays.shaped(found, how, self._name(row))
        if not how.takes_images:
            raise InputError(f"the model takes inputs of shape {how.shape}, which are not images")
        return images.fitted(found, how, self._name(row))


def _path(entry: object) -> Path | None:
    if isinstance(entry, Member):
        return None if isinstance(entry, Encoded) else Path(entry.location)
    return entry if isinstance(entry, Path) else None
