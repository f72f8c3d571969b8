"""Networks as plain data."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lifelong.data.preparation import Interpolation, Preparation
from lifelong.errors import InputError
from lifelong.settings import Count, Positive, Settings

# dense: our stack of linear layers. stack: ours, with convs. other: timm's or a user's module.
Family = Literal["dense", "stack", "other"]
MAX_SIDE = 1024
MAX_VALUES = 4 * MAX_SIDE**2  # of one input
Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
ResizedSide = Annotated[int, Field(ge=1, le=4 * MAX_SIDE)]

# The arguments of timm's models that a file may set, each with its largest value. Others can
# name a path or a URL.
TIMM_ARGUMENTS = {
    **dict.fromkeys(("depth", "depths", "layers", "in_chans", "reg_tokens", "num_heads"), 100),
    **dict.fromkeys(("img_size", "patch_size", "window_size", "output_stride"), MAX_SIDE),
    **dict.fromkeys(("kernel_sizes", "cardinality", "base_width", "stem_width"), MAX_SIDE),
    **dict.fromkeys(("embed_dim", "dims", "channels", "head_hidden_size", "num_features"), 16384),
    **dict.fromkeys(("mlp_ratio", "channel_multiplier", "depth_multiplier"), 16),
    **dict.fromkeys(("init_values", "ls_init_value", "bn_eps", "bn_momentum", "norm_eps"), 1),
    **dict.fromkeys(("act_layer", "norm_layer", "global_pool", "stem_type", "pad_type"), 0),
    **dict.fromkeys(("pos_embed", "class_token", "no_embed_class", "pool_include_prefix"), 1),
    **dict.fromkeys(("qkv_bias", "proj_bias", "qk_norm", "pre_norm", "final_norm", "fc_norm"), 1),
    **dict.fromkeys(("dynamic_img_size", "dynamic_img_pad", "strict_img_size", "avg_down"), 1),
    **dict.fromkeys(("aux_logits", "conv_mlp", "conv_bias", "use_grn", "head_norm_first"), 1),
}


class Layer(Settings):
    """A hidden layer with its ReLU. It keeps its name when layers are put in around it."""

    name: str
    width: Count
    kernel: int = 0  # 0 for a linear layer
    pool: bool = False


class Architecture(Settings):
    """A stack of layers, without a head."""

    shape: tuple[int, ...]  # of one input
    layers: tuple[Layer, ...]
    batch_norm: bool = False
    global_pool: bool = False  # average the last conv layer's positions instead of flattening
    reduction: tuple[Count, Count] = (1, 1)  # the inputs are first averaged over such patches

    @property
    def dense(self) -> bool:
        """Nothing but linear layers and ReLUs."""
        return not (self.batch_norm or any(layer.kernel for layer in self.layers))

    def __str__(self) -> str:
        return "-".join(f"{'c' * bool(layer.kernel)}{layer.width}" for layer in self.layers)


class Spec(Settings):
    """Which backbone a model has, and how its inputs are prepared."""

    kind: Literal["stack", "timm", "module"]
    name: str
    shape: Annotated[tuple[Count, ...], Field(min_length=1)]  # of one input
    size: Side | None = None  # the side that inputs are resized to
    mean: tuple[float, ...] = ()  # inputs become (x − mean) / std, by channel
    std: tuple[Positive, ...] = ()
    pretrained: bool = False
    resize: ResizedSide | tuple[ResizedSide, ResizedSide] | None = None
    interpolation: Interpolation = "bicubic"
    arguments: dict[str, Any] = {}  # timm's `model_args`
    # The features are the inputs of timm's classifier layers, side by side, and not its own.
    head_inputs: bool = False

    @field_validator("arguments")
    @classmethod
    def _only_sizes_and_words(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name, given in arguments.items():
            if name not in TIMM_ARGUMENTS:
                raise ValueError(f"a file may not set timm's argument {name!r}")
            values = given if isinstance(given, list | tuple) else [given]
            if len(values) > 8 or not all(_plain(own, TIMM_ARGUMENTS[name]) for own in values):
                raise ValueError(f"timm's argument {name!r} is out of range")
        return arguments

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        channels = self.shape[0]
        if len(self.shape) == 3 and max(self.shape[1:]) > MAX_SIDE:
            raise ValueError(f"images may have up to {MAX_SIDE} pixels a side")
        if max(math.prod(self.shape), channels * (self.size or 1) ** 2) > MAX_VALUES:
            raise ValueError(f"an input may have up to {MAX_VALUES:,} values")
        # Three means make three channels of a grey image.
        counts = (0, 1, 3 if channels == 1 else channels)
        if len(self.mean) != len(self.std) or len(self.mean) not in counts:
            raise ValueError(f"`mean` and `std` need a value each for {channels} channels")
        return self

    @property
    def preparation(self) -> Preparation:
        normalizes = any(self.mean) or any(deviation != 1 for deviation in self.std)
        is_image = len(self.shape) == 3
        unit_range = self.kind == "timm" or (self.kind == "module" and normalizes and is_image)
        return Preparation(self.shape, self.resize, self.interpolation, unit_range)


def _plain(value: Any, largest: int) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"\w{0,32}", value))
    return value is None or isinstance(value, int | float) and 0 <= value <= largest


class Blueprint(Settings):
    """A network as params.yaml gives it, before the data's shape is known."""

    backbone: str | None = None  # what `--backbone` takes, in place of a stack's layers
    architecture: str | None = None  # the timm model that a weights file belongs to
    size: Side | None = None  # the side that the backbone sees; None: timm's own, else the data's
    convs: tuple[Count, ...] = ()
    kernel: Count = 5
    pools: tuple[Count, ...] = ()  # the conv layers, from 1, that a 2×2 max pool follows
    linears: tuple[Count, ...] = ()
    batch_norm: bool = False
    global_pool: bool = False
    mean: tuple[float, ...] = ()
    std: tuple[Positive, ...] = ()
    # For a stack, timm's name of its conv weights. Else whether the backbone has been trained;
    # by default timm's has and a user's has not.
    pretrained: Literal["vgg16.tv_in1k"] | bool | None = None
    bfloat16: bool = False  # for a study's features and tests too, where the device is fast at it

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.backbone) == bool(self.convs + self.linears):
            raise ValueError("a network has either a `backbone`, or layers in `convs` or `linears`")
        if self.kernel % 2 == 0:
            raise ValueError("`kernel` must be odd")
        if max(self.pools, default=0) > len(self.convs):
            raise ValueError("`pools` names a conv layer that `convs` does not have")
        if len(self.mean) != len(self.std):
            raise ValueError("`mean` and `std` need one value each for every channel")
        if self.pretrained and isinstance(self.pretrained, str) == bool(self.backbone):
            raise ValueError("`pretrained` names a stack's weights, or is true for a `backbone`")
        return self

    @property
    def stack(self) -> "Blueprint | None":
        """With a built-in backbone's layers spelled out; None if it is not a stack."""
        if self.backbone not in BUILT_IN:
            return None if self.backbone else self
        own = BUILT_IN[self.backbone].but(batch_norm=self.batch_norm, size=self.size)
        return own.but(mean=self.mean or None, std=self.std or None)

    @property
    def family(self) -> Family:
        if (stack := self.stack) is None:
            return "other"
        return "stack" if stack.convs or stack.batch_norm else "dense"

    def layers_for(self, shape: tuple[int, ...]) -> Architecture:
        if self.pools and min(shape[1:]) >> len(set(self.pools)) == 0:
            raise InputError(f"network.pools leaves nothing of images of shape {shape}")
        convs = [
            Layer(name=f"conv{number}", width=width, kernel=self.kernel, pool=number in self.pools)
            for number, width in enumerate(self.convs, 1)
        ]
        linears = [Layer(name=f"fc{n}", width=width) for n, width in enumerate(self.linears, 1)]
        options = self.model_dump(include={"batch_norm", "global_pool"})
        return Architecture(shape=shape, layers=(*convs, *linears), **options)


# Each ends in a wide layer: a narrow one would keep only what the first classes need.
BUILT_IN = {
    name: Blueprint.model_construct(mean=(0.25,), std=(0.3,), **layers)  # type: ignore[arg-type]
    for name, layers in {
        "mlp": {"linears": (2048,)},
        "lenet": {"convs": (32, 64), "pools": (1, 2), "linears": (1024,)},
        "alexnet": {"convs": (64, 128, 256, 256, 128), "pools": (1, 2, 5)},
    }.items()
}
BOOSTER_WIDTH, BOOSTER_SIDE = 128, 32


def small_booster(shape: tuple[int, ...]) -> Architecture:
    """A small conv net on a reduced image; for other inputs, one hidden layer."""
    if len(shape) != 3 or min(shape[1:]) < 8:
        return Blueprint(linears=(BOOSTER_WIDTH,)).layers_for(shape)
    blueprint = Blueprint(convs=(16, 32), pools=(1, 2), linears=(BOOSTER_WIDTH,))
    reduction = tuple(max(1, side // BOOSTER_SIDE) for side in shape[1:])
    return blueprint.layers_for(shape).but(reduction=reduction)
