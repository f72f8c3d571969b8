"""How an image becomes a model's input."""

from dataclasses import dataclass
from typing import Literal

Interpolation = Literal["bicubic", "bilinear", "nearest", "lanczos"]


@dataclass(frozen=True)
class Preparation:
    shape: tuple[int, ...]  # of one input
    # As torchvision's Resize: the shorter side, or height and width. The middle is then cut out.
    # None: the whole image is stretched to `shape`.
    resize: int | tuple[int, int] | None = None
    interpolation: Interpolation = "bicubic"
