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
    # Whether inputs are known to lie in 0 to 1, since the model normalises them itself.
    unit_range: bool = False

    @property
    def takes_images(self) -> bool:
        return len(self.shape) == 3 and self.shape[0] in (1, 3)
