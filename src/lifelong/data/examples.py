"""Labelled examples held as tensors on the device, and the batches drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

# A logit with no probability. Finite, and exact in bfloat16, so that differences of two are zero.
EXCLUDED = -(2.0**14)


def excluding(logits: Tensor, foreign: Tensor | None) -> Tensor:
    return logits if foreign is None else logits.masked_fill(foreign, EXCLUDED)


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    labels: Tensor
    index: Tensor  # positions in the examples
    foreign: Tensor | None  # true at the outputs that belong to other tasks

    def own(self, logits: Tensor) -> Tensor:
        """The logits with other tasks' outputs excluded."""
        return excluding(logits, self.foreign)


@dataclass(frozen=True, eq=False)
class Examples:
    images: Tensor  # uint8 reaches the network scaled to [0, 1], any other type as it is
    labels: Tensor
    foreign: Tensor | None = None  # [label, output]: is the output another task's? None: shared
    shift: int = 0  # training crops move by up to this many pixels
    flip: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def device(self) -> torch.device:
        return self.images.device

    @property
    def augmented(self) -> bool:
        return self.shift > 0 or self.flip

    def __getitem__(self, rows: Tensor | slice) -> "Examples":
        return replace(self, images=self.images[rows], labels=self.labels[rows])

    def batch(self, index: Tensor, noise: Tensor | None = None) -> Batch:
        """The examples at `index`; `noise`, three uniform numbers each, crops and flips them."""
        images = self.images.index_select(0, index) if noise is None else self._crop(index, noise)
        labels = self.labels.index_select(0, index)
        if images.dtype == torch.uint8:  # a product of mixed types is one kernel, but slow on a CPU
            images = images.float().mul_(1 / 255) if images.is_cpu else images * (1 / 255)
        foreign = None if self.foreign is None else self.foreign.index_select(0, labels)
        return Batch(images, labels, index, foreign)

    def batches(self, size: int) -> Iterator[Batch]:
        """Every example once, in order and not augmented."""
        return map(self.batch, torch.arange(len(self), device=self.device).split(size))

    def sample(self, count: int | None, seed: int) -> "Examples":
        if count is None or count >= len(self):
            return self
        order = torch.randperm(len(self), generator=torch.Generator().manual_seed(seed))
        return self[order[:count].to(self.device)]

    def _crop(self, index: Tensor, noise: Tensor) -> Tensor:
        """One gather that selects, shifts and flips, and leaves the result channels-last."""
        height, width = self.images.shape[2:]
        offsets = (noise[:, :2] * (2 * self.shift + 1)).long() - self.shift
        rows = (torch.arange(height, device=self.device) + offsets[:, :1]).clamp_(0, height - 1)
        columns = (torch.arange(width, device=self.device) + offsets[:, 1:]).clamp_(0, width - 1)
        if self.flip:
            columns = torch.where(noise[:, 2:] < 0.5, width - 1 - columns, columns)
        crops = self.images[index[:, None, None], :, rows[:, :, None], columns[:, None, :]]
        return crops.permute(0, 3, 1, 2)


def concatenate(parts: Sequence[Examples]) -> Examples:
    images, labels = torch.cat([p.images for p in parts]), torch.cat([p.labels for p in parts])
    return replace(parts[-1], images=images, labels=labels)
