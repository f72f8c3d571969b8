"""Labelled examples, on the device or on disk, and the batches drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lifelong.data import lazy
from lifelong.data.lazy import Images
from lifelong.data.threads import read_ahead
from lifelong.progress import progress

# A logit with no probability. Finite, and exact in bfloat16, so that differences of two are zero.
MASKED = -(2.0**14)


def masked(logits: Tensor, mask: Tensor | None, value: float = MASKED) -> Tensor:
    """The mask may have columns for outputs that the network has yet to gain."""
    return logits if mask is None else logits.masked_fill(mask[:, : logits.shape[-1]], value)


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    labels: Tensor
    index: Tensor  # positions in the examples
    mask: Tensor | None  # true at the outputs that belong to other tasks

    def masked(self, logits: Tensor) -> Tensor:
        return masked(logits, self.mask)


@dataclass(frozen=True, eq=False)
class Examples:
    images: Images  # uint8 reaches the network scaled to [0, 1], any other type as it is
    labels: Tensor
    mask: Tensor | None = None  # [label, output]: is the output another task's? None: all compete
    shift: int = 0  # training crops move by up to this many pixels
    flip: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def device(self) -> torch.device:
        return self.labels.device

    @property
    def shape(self) -> torch.Size:
        """Of one input."""
        return torch.Size(self.images.shape[1:])

    @property
    def augmented(self) -> bool:
        return self.shift > 0 or self.flip

    @property
    def in_memory(self) -> bool:
        return isinstance(self.images, Tensor)

    def __getitem__(self, rows: Tensor | slice) -> "Examples":
        return replace(self, images=self.images[rows], labels=self.labels[rows])

    def batch(self, index: Tensor, noise: Tensor | None = None) -> Batch:
        """The examples at `index`; `noise`, three uniform numbers each, crops and flips them."""
        images, rows = self.images, index
        if not isinstance(images, Tensor):
            images, rows = lazy.load(images[index]), torch.arange(len(index), device=self.device)
        images = images.index_select(0, rows) if noise is None else self._crop(images, rows, noise)
        labels = self.labels.index_select(0, index)
        if images.dtype == torch.uint8:  # a product of mixed types is one kernel, but slow on a CPU
            images = images.float().mul_(1 / 255) if images.is_cpu else images * (1 / 255)
        mask = None if self.mask is None else self.mask.index_select(0, labels)
        return Batch(images, labels, index, mask)

    def batches(self, size: int) -> Iterator[Batch]:
        """Every example once, in order and not augmented."""
        return map(self.batch, torch.arange(len(self), device=self.device).split(size))

    def chunks(self) -> Iterator["Examples"]:
        """In order, a bounded number in memory at a time."""
        parts = lazy.chunks(self.images) if self.in_memory else read_ahead(lazy.chunks(self.images))
        size = lazy.chunk_size(self.images)
        with progress(len(self), "image", "running the network") as meter:
            for images, labels in zip(parts, self.labels.split(size), strict=True):
                yield replace(self, images=images, labels=labels)
                meter.update(len(labels))

    def sample(self, count: int | None, seed: int) -> "Examples":
        if count is None or count >= len(self):
            return self
        order = torch.randperm(len(self), generator=torch.Generator().manual_seed(seed))
        return self[order[:count].to(self.device)]

    def _crop(self, images: Tensor, index: Tensor, noise: Tensor) -> Tensor:
        """One gather that selects, shifts and flips, and leaves the result channels-last."""
        height, width = images.shape[2:]
        offsets = (noise[:, :2] * (2 * self.shift + 1)).long() - self.shift
        rows = (torch.arange(height, device=self.device) + offsets[:, :1]).clamp_(0, height - 1)
        columns = (torch.arange(width, device=self.device) + offsets[:, 1:]).clamp_(0, width - 1)
        if self.flip:
            columns = torch.where(noise[:, 2:] < 0.5, width - 1 - columns, columns)
        crops = images[index[:, None, None], :, rows[:, :, None], columns[:, None, :]]
        return crops.permute(0, 3, 1, 2)


def concatenate(parts: Sequence[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]
    images, labels = lazy.joined([p.images for p in parts]), torch.cat([p.labels for p in parts])
    return replace(parts[-1], images=images, labels=labels)


def held_out(groups: Tensor, count: int, seed: int) -> Tensor:
    """True at about `count` random examples, leaving one to each group (numbered from 0)."""
    order = torch.randperm(len(groups), generator=torch.Generator().manual_seed(seed))
    order, first = order.to(groups.device), groups.new_zeros(int(groups.max()) + 1)
    first.scatter_reduce_(0, groups, order, "amin", include_self=False)
    return (order >= len(groups) - count) & (order != first[groups])
