"""Images that are read only when a batch needs them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import torch
from torch import Tensor

HELD_BYTES = 2**28  # more than this stays on disk
CHUNK_BYTES, CHUNK_ROWS = 2**25, 2048
CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class LazyImages:
    """Indexed like a tensor, which reads nothing; `load` does."""

    read: Callable[[Tensor], Tensor]  # from row numbers, on the CPU
    shape: tuple[int, ...]
    dtype: torch.dtype = torch.uint8
    device: torch.device = CPU

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Tensor | slice) -> "LazyImages":
        kept = torch.arange(len(self))[rows.cpu() if isinstance(rows, Tensor) else rows]
        shape = len(kept), *self.shape[1:]
        return replace(self, read=lambda own: self.read(kept[own]), shape=shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def to(self, device: torch.device) -> "LazyImages":
        return replace(self, device=device)


Images = Tensor | LazyImages


def load(images: Images) -> Tensor:
    if isinstance(images, Tensor):
        return images
    return images.read(torch.arange(len(images))).to(images.device)


def held_if_small(images: Images) -> Images:
    return load(images) if images.nbytes <= HELD_BYTES else images


def chunk_size(images: Images) -> int:
    return min(CHUNK_ROWS, math.ceil(CHUNK_BYTES / images[:1].nbytes))


def chunks(images: Images) -> Iterator[Tensor]:
    size = chunk_size(images)
    return (load(images[start : start + size]) for start in range(0, len(images), size))


def mapped(images: Images, change: Callable[[Tensor], Tensor]) -> Images:
    """With a change to each image that keeps its shape and type."""
    if isinstance(images, Tensor):
        return change(images)
    return replace(images, read=lambda rows: change(load(images[rows])))


def joined(parts: Sequence[Images]) -> Images:
    """One part after the other. Beside floats, bytes are scaled to [0, 1]."""
    dtype = parts[0].dtype if len({part.dtype for part in parts}) == 1 else torch.float32

    def alike(images: Tensor) -> Tensor:
        return images if images.dtype == dtype else images / 255

    if all(isinstance(part, Tensor) for part in parts):
        return torch.cat([alike(load(part)) for part in parts])
    starts = torch.tensor([0, *map(len, parts)]).cumsum(0)

    def read(rows: Tensor) -> Tensor:
        owners = torch.bucketize(rows, starts[1:], right=True)
        found = [
            alike(load(parts[owner][rows[owners == owner] - starts[owner]]))
            for owner in owners.unique().tolist()
        ]
        return torch.cat(found)[owners.argsort(stable=True).argsort()]

    return LazyImages(read, (int(starts[-1]), *parts[0].shape[1:]), dtype, parts[0].device)


def in_file(file: Path | IO[bytes], shape: Sequence[int], dtype: torch.dtype) -> LazyImages:
    """The rows of a file of bare values."""
    kind = torch.empty(0, dtype=dtype).numpy().dtype

    def read(rows: Tensor) -> Tensor:
        # Mapped anew each time, or the pages that were read would add up in the process.
        return torch.from_numpy(np.memmap(file, kind, "r", shape=tuple(shape))[rows.numpy()])

    return LazyImages(read, tuple(shape), dtype)


def write(parts: Iterable[Tensor], file: IO[bytes]) -> int:
    """What `in_file` reads. Returns the number of rows."""
    count = 0
    for part in parts:
        file.write(part.cpu().contiguous().numpy().data)
        count += len(part)
    file.flush()
    return count


def collected(parts: Iterable[Tensor], count: int, folder: Path | None = None) -> Images:
    """Parts with `count` rows in all, as one: in memory if small, else in a temporary file."""
    first = next(rest := iter(parts))
    if count * first[:1].nbytes <= HELD_BYTES:
        return torch.cat([first, *rest])
    file = TemporaryFile(dir=folder)  # noqa: SIM115 (it lives as long as the images)
    write(chain([first], rest), file)
    return in_file(file, (count, *first.shape[1:]), first.dtype).to(first.device)
