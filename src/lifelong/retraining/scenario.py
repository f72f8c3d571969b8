"""A scenario's old and new examples."""

import math
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data import sources
from lifelong.data.examples import Examples
from lifelong.data.splits import Sampling, cut_splits
from lifelong.data.tasks import Split
from lifelong.settings import NonNegative, derive_seed

DEGREES, SHIFT, ZOOM = 45, 0.2, (0.8, 0.9)


class Change(Sampling):
    source: Literal["sample", "mnist", "cifar10"]
    change: Literal["split", "variation"]  # new classes, or new looks of the same images
    # The paper names neither, but its authors' code does both.
    shear: NonNegative = 0.2  # degrees, as Keras reads it
    vertical_shift: bool = True


def prepare(
    data: Change, raw: Path, local: Path | None
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    source = sources.load(data.source, raw, local)
    train, test = (
        (source.train_images, source.train_labels),
        (source.test_images, source.test_labels),
    )
    half, tensors = len(source.classes) // 2, {}
    for split, arrays in cut_splits(data, train, test).items():
        images, labels = (torch.from_numpy(np.ascontiguousarray(array)) for array in arrays)
        if data.change == "split":
            old = labels < half
            parts = (images[old], labels[old]), (images[~old], labels[~old])
        else:
            parts = (images, labels), (vary(images, data, derive_seed(data.seed, split)), labels)
        for age, part in zip(("old", "new"), parts, strict=True):
            tensors[f"{age}/{split}/images"], tensors[f"{age}/{split}/labels"] = part
    classes = [f"Classes 0-{half - 1}", f"Classes {half}-{len(source.classes) - 1}"]
    names = classes if data.change == "split" else ["Original", "Augmented"]
    return tensors, {"parts": names, "outputs": len(source.classes)}


def vary(images: Tensor, data: Change, seed: int) -> Tensor:
    """Rotate, shift, shear and zoom each image at random, as Keras's ImageDataGenerator does."""
    generator = torch.Generator().manual_seed(seed)

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(len(images)).uniform_(low, high, generator=generator)

    def matrices(*entries: Tensor) -> Tensor:
        return torch.stack(entries, dim=1).view(-1, 2, 2)

    angle, shear = (uniform(-1, 1) * math.radians(limit) for limit in (DEGREES, data.shear))
    across, down = uniform(*ZOOM), uniform(*ZOOM)  # of the source window, so under one zooms in
    turn = matrices(angle.cos(), -angle.sin(), angle.sin(), angle.cos())
    stretch = matrices(across, -shear.sin() * down, 0 * across, shear.cos() * down)
    # The grid runs from -1 to 1, so a share of the side counts twice.
    shift = 2 * torch.stack(
        [uniform(-SHIFT, SHIFT), uniform(-SHIFT, SHIFT) * data.vertical_shift], 1
    )
    maps = turn @ torch.cat([stretch, shift[:, :, None]], dim=2)
    varied = []
    for some, own in zip(images.split(1024), maps.split(1024), strict=True):
        grid = F.affine_grid(own, list(some.shape), align_corners=False)
        varied.append(
            F.grid_sample(some.float(), grid, "bilinear", "border", False).round_().byte()
        )
    return torch.cat(varied)


class Scenario:
    """Reads what `prepare` made."""

    def __init__(self, tensors: dict[str, Tensor], plan: dict[str, Any], device: torch.device):
        self._tensors = {name: tensor.to(device) for name, tensor in tensors.items()}
        self.device, self.outputs = device, plan["outputs"]
        self.shape = tuple(tensors["old/train/images"].shape[1:])

    def examples(self, age: Literal["old", "new"], split: Split) -> Examples:
        images, labels = (self._tensors[f"{age}/{split}/{kind}"] for kind in ("images", "labels"))
        return Examples(images, labels)
