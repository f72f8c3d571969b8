"""Image files as inputs that are decoded each time they are read."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from lifelong.data.lazy import LazyImages
from lifelong.data.sources.images import Shape, read_images


def image_files(paths: Sequence[Path], shape: Shape) -> LazyImages:
    def read(rows: Tensor) -> Tensor:
        return torch.from_numpy(read_images([paths[row] for row in rows.tolist()], shape))

    return LazyImages(read, (len(paths), *shape))
