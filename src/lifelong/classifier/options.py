"""The choices that the command line shows before torch is loaded."""

# They need no task label. The last two need old images.
METHODS = ("refit", "ewc", "mwc", "lwf", "rewc", "rec", "rec-plus", "frostnet", "boostnet")
RETRAINING = METHODS[-2:]
DEFAULT_BACKBONE = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
SIDES = {"mlp": 16, "lenet": 28, "alexnet": 32}  # in pixels, of the built-in backbones' inputs
KEEP = 0.95  # the share of known images that are not called unknown
FOR_FAMILIARITY = (
    "it gains one from an update with 2 images of a class, and beside a trained head once it has"
    " seen 5 of each trained class"
)
