"""A feed-forward network as plain data."""

from typing import Literal, Self

from pydantic import model_validator

from lifelong.errors import InputError
from lifelong.settings import Count, Positive, Settings

HEAD = "head"


class Layer(Settings):
    """A hidden layer with its ReLU. It keeps its name when layers are put in around it."""

    name: str
    width: Count
    kernel: int = 0  # 0 for a linear layer
    pool: bool = False


class Architecture(Settings):
    shape: tuple[int, ...]  # of one input
    layers: tuple[Layer, ...]
    outputs: Count
    batch_norm: bool = False
    global_pool: bool = False  # average the last conv layer's positions instead of flattening
    mean: tuple[float, ...] = ()  # of each input channel; empty leaves inputs as they are
    std: tuple[float, ...] = ()

    @property
    def dense(self) -> bool:
        """Nothing but linear layers and ReLUs."""
        return not (self.batch_norm or self.mean or any(layer.kernel for layer in self.layers))

    def __str__(self) -> str:
        hidden = [f"{'c' * bool(layer.kernel)}{layer.width}" for layer in self.layers]
        return "-".join([*hidden, str(self.outputs)])


class Blueprint(Settings):
    """An architecture as params.yaml gives it, before the data's shape is known."""

    convs: tuple[Count, ...] = ()
    kernel: Count = 5
    pools: tuple[Count, ...] = ()  # the conv layers, from 1, that a 2×2 max pool follows
    linears: tuple[Count, ...] = ()
    global_pool: bool = False
    mean: tuple[float, ...] = ()
    std: tuple[Positive, ...] = ()
    pretrained: Literal["vgg16.tv_in1k"] | None = None  # timm's name of the conv weights

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.convs + self.linears:
            raise ValueError("a network needs a hidden layer in `convs` or `linears`")
        if self.kernel % 2 == 0:
            raise ValueError("`kernel` must be odd")
        if max(self.pools, default=0) > len(self.convs):
            raise ValueError("`pools` names a conv layer that `convs` does not have")
        if len(self.mean) != len(self.std):
            raise ValueError("`mean` and `std` need one value each for every channel")
        return self

    def architecture(
        self, shape: tuple[int, ...], outputs: int, batch_norm: bool = False
    ) -> Architecture:
        if len(self.mean) not in (0, shape[0]):
            raise InputError(f"network.mean needs one value for each of {shape[0]} channels")
        if self.pools and min(shape[1:]) >> len(set(self.pools)) == 0:
            raise InputError(f"network.pools leaves nothing of images of shape {shape}")
        convs = [
            Layer(name=f"conv{number}", width=width, kernel=self.kernel, pool=number in self.pools)
            for number, width in enumerate(self.convs, 1)
        ]
        linears = [Layer(name=f"fc{n}", width=width) for n, width in enumerate(self.linears, 1)]
        return Architecture(
            shape=shape,
            layers=(*convs, *linears),
            outputs=outputs,
            batch_norm=batch_norm,
            global_pool=self.global_pool,
            mean=self.mean,
            std=self.std,
        )
