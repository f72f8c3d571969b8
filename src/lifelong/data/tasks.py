"""A benchmark's tasks, made on demand from one copy of its images."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data.examples import Examples

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Task:
    """All that a method is handed. It holds no test data and no other task's examples."""

    number: int  # from 1
    train: Examples
    validation: Examples
    classes: range  # its outputs; all of them with a shared head
    old_heads: tuple[range, ...]  # those of the earlier tasks, each once


class Benchmark:
    """Reads what `lifelong.data.splits.prepare` made."""

    def __init__(self, tensors: dict[str, Tensor], plan: dict[str, Any], device: torch.device):
        self._tensors = {name: tensor.to(device) for name, tensor in tensors.items()}
        self._plan = plan
        self.device = device
        self.classes = [range(*bounds) for bounds in plan["classes"]]
        self.tasks = len(self.classes)
        self.outputs = self.classes[-1].stop
        self.shape = tuple(tensors["train/images"].shape[1:])
        self.shared_head: bool = plan["shared_head"]
        self._foreign = None
        if not self.shared_head:
            owner = torch.tensor([t for t, own in enumerate(self.classes) for _ in own])
            self._foreign = (owner[:, None] != owner).to(device)

    def task(self, number: int) -> Task:
        train, validation = self.examples(number, "train"), self.examples(number, "validation")
        old_heads = tuple(dict.fromkeys(self.classes[: number - 1]))
        return Task(number, train, validation, self.classes[number - 1], old_heads)

    def examples(self, number: int, split: Split) -> Examples:
        """A view of the images, or for a permuted or rotated task a copy that is not kept."""
        rows = slice(*self._plan["rows"][split][number - 1])
        images = self._tensors[f"{split}/images"][rows]
        if number > 1 and "permutations" in self._tensors:
            images = permute(images, self._tensors["permutations"][number - 1])
        if number > 1 and "angles" in self._plan:
            images = rotate(images, self._plan["angles"][number - 1])
        labels = self._tensors[f"{split}/labels"][rows]
        return Examples(images, labels, self._foreign, self._plan["shift"], self._plan["flip"])


def permute(images: Tensor, order: Tensor) -> Tensor:
    pixels = images.flatten(2)
    return pixels.gather(2, order.expand_as(pixels)).view_as(images)


def rotate(images: Tensor, degrees: float) -> Tensor:
    """Turn uint8 images anticlockwise about their centre."""
    height, width = images.shape[2:]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = torch.tensor([[[cos, -sin * height / width, 0], [sin * width / height, cos, 0]]])
    grid = F.affine_grid(matrix, [1, 1, height, width], align_corners=False).to(images.device)
    # As channels of one image, many planes share the work on the grid.
    planes = images.reshape(1, -1, height, width).split(256 if images.is_cpu else 16384, dim=1)
    turned = [F.grid_sample(p.float(), grid, align_corners=False).round_().byte() for p in planes]
    return torch.cat(turned, dim=1).view_as(images)
