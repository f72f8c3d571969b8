"""The retraining scenarios of "Frosting Weights", as two tasks: the old and the new."""

import math
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.data import lazy, sources
from lifelong.data.benchmark import Splits
from lifelong.data.settings import Change
from lifelong.data.splits import gathered, split_source
from lifelong.settings import derive_seed

DEGREES, SHIFT, ZOOM = 45, 0.2, (0.8, 0.9)


def prepare(data: Change, raw: Path, local: Path | None) -> Splits:
    source = sources.load(data.source, raw, local)
    whole, half = split_source(data, source), len(source.classes) // 2
    if data.change == "split":
        old = {split: own[own.labels < half] for split, own in whole.items()}
        new = {split: own[own.labels >= half] for split, own in whole.items()}
        setting, titles = "class", [f"Classes 0-{half - 1}", f"Classes {half}-{2 * half - 1}"]
    else:
        old, new = whole, {}
        for split, own in whole.items():
            varied = vary(lazy.load(own.images), data, derive_seed(data.seed, split))
            new[split] = replace(own, images=varied)
        setting, titles = "domain", ["Original", "Augmented"]
    how = {"source": "folders", "tasks": titles, "setting": setting}
    return gathered([old, new], source.classes, how, retraining=True)


def vary(images: Tensor, data: Change, seed: int) -> Tensor:
    """Rotate, shift, shear and zoom each image at random, as Keras's ImageDataGenerator does."""
    generator = torch.Generator().manual_seed(seed)

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(len(images)).uniform_(low, high, generator=generator)

    def matrices(*entries: Tensor) -> Tensor:
        return torch.stack(entries, dim=1).view(-1, 2, 2)

    angle, shear = (uniform(-1, 1) * math.radians(limit) for limit in (DEGREES, data.shear))
    across, down = uniform(*ZOOM), uniform(*ZOOM)  # of the source window, so under one zooms in
    rotation = matrices(angle.cos(), -angle.sin(), angle.sin(), angle.cos())
    stretch = matrices(across, -shear.sin() * down, 0 * across, shear.cos() * down)
    # The grid runs from -1 to 1, so a share of the side counts twice.
    shift = 2 * torch.stack(
        [uniform(-SHIFT, SHIFT), uniform(-SHIFT, SHIFT) * data.vertical_shift], 1
    )
    maps = rotation @ torch.cat([stretch, shift[:, :, None]], dim=2)
    varied = []
    for some, own in zip(images.split(1024), maps.split(1024), strict=True):
        grid = F.affine_grid(own, list(some.shape), align_corners=False)
        varied.append(
            F.grid_sample(some.float(), grid, "bilinear", "border", False).round_().byte()
        )
    return torch.cat(varied)
