"""Networks as plain data."""

from typing import Literal, Self

from pydantic import model_validator

from lifelong.data.preparation import Interpolation, Preparation
from lifelong.errors import InputError
from lifelong.settings import Count, Positive, Settings

# dense: our stack of linear layers. stack: ours, with convs. other: timm's or a user's module.
Family = Literal["dense", "stack", "other"]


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
    shape: tuple[Count, ...]  # of one input
    size: Count | None = None  # the side that inputs are resized to
    mean: tuple[float, ...] = ()  # inputs become (x − mean) / std, by channel
    std: tuple[float, ...] = ()
    pretrained: bool = False
    resize: Count | tuple[Count, Count] | None = None
    interpolation: Interpolation = "bicubic"

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.shape, self.resize, self.interpolation)


class Blueprint(Settings):
    """A network as params.yaml gives it, before the data's shape is known."""

    backbone: str | None = None  # what `--backbone` takes, in place of a stack's layers
    architecture: str | None = None  # the timm model that a weights file belongs to
    size: Count | None = None  # the side that the backbone sees; None: timm's own, else the data's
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
