"""The choices that the command line shows before torch is loaded."""

from typing import Literal

Method = Literal["refit", "frostnet", "boostnet"]
DEFAULT_BACKBONE = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
SIDES = {"mlp": 16, "lenet": 28, "alexnet": 32}  # in pixels, of the built-in backbones' inputs
