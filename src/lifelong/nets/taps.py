"""Inner layers' outputs, pooled to small grids, which a head reads beside the last features."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.architecture import MAX_VALUES
from lifelong.nets.stack import Stack
from lifelong.settings import Count, Settings

FEWEST_NORMED = 16  # with fewer channels, a layer norm would take away much of what they hold
MOST_CELLS, MOST_TAPS = 8, 8  # of a grid's side; of a model
Cells = Annotated[int, Field(ge=1, le=MOST_CELLS)]
Side = Annotated[int, Field(ge=1, le=4096)]


class Tap(Settings):
    layer: str  # its name in the backbone
    layout: Literal["channels_first", "channels_last", "tokens", "flat"]
    channels: Count
    map: tuple[Side, Side] = (1, 1)  # of its positions; a class token and the like are left out
    grid: tuple[Cells, Cells] = (1, 1)  # that they are averaged to
    group: Count = 1  # channels that are averaged; they are in no order, so it projects at random
    block: Count = 1  # the features of a block share a ridge; block 0 is the last layer

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        """A model file must not make us build more than an image could fill."""
        if self.group > self.channels or self.channels * math.prod(self.map) > 64 * MAX_VALUES:
            raise ValueError("no layer gives such outputs")
        return self

    @property
    def width(self) -> int:
        return math.prod(self.grid) * math.ceil(self.channels / self.group)


class Pool(nn.Module):
    def __init__(self, tap: Tap) -> None:
        super().__init__()
        self.tap = tap
        # As products, since ONNX has no adaptive pooling.
        for name, side, cells in zip(("down", "across"), tap.map, tap.grid, strict=True):
            starts, places = torch.arange(cells)[:, None] * side, torch.arange(side)
            inside = (places >= starts // cells) & (places * cells < starts + side)
            self.register_buffer(name, inside * (1 / inside.sum(1, keepdim=True)), persistent=False)

    def forward(self, output: Tensor) -> Tensor:
        tap = self.tap
        if tap.layout == "flat":
            pooled = output.flatten(1)[:, None]
        else:
            output = output.movedim(1, -1) if tap.layout == "channels_first" else output
            tokens = output.flatten(1, -2)[:, -math.prod(tap.map) :]
            if tap.channels >= FEWEST_NORMED:
                tokens = F.layer_norm(tokens, [tap.channels])
            rows = self.get_buffer("down") @ tokens.unflatten(1, tap.map).flatten(2)
            pooled = (self.get_buffer("across") @ rows.unflatten(2, (-1, tap.channels))).flatten(
                1, 2
            )
        if tap.group > 1:
            pooled = F.pad(pooled, (0, -tap.channels % tap.group))
            pooled = pooled.unflatten(2, (-1, tap.group)).mean(3)
        return pooled.flatten(1).clone()  # the next layer may work in place


class Taps(nn.ModuleList):
    def __init__(self, taps: Sequence[Tap]) -> None:
        if len(taps) > MOST_TAPS:
            raise ValueError("too many taps")
        self.taps = sorted(taps, key=lambda tap: tap.block)
        super().__init__(map(Pool, self.taps))

    @property
    def widths(self) -> list[int]:
        """Of each block."""
        blocks = sorted({tap.block for tap in self.taps})
        return [sum(tap.width for tap in self.taps if tap.block == block) for block in blocks]

    @contextmanager
    def listening(self, backbone: nn.Module) -> Iterator[list[Tensor]]:
        """A pass through the backbone fills the list with each tap's features."""
        found = [torch.empty(0)] * len(self)

        def note(layer: str, output: Tensor) -> None:
            for place, (tap, pool) in enumerate(zip(self.taps, self, strict=True)):
                if tap.layer == layer:
                    found[place] = pool(output)

        with observed(backbone, list(dict.fromkeys(tap.layer for tap in self.taps)), note):
            yield found


@contextmanager
def observed(backbone: nn.Module, layers: Sequence[str], note: Any) -> Iterator[None]:
    """Inside the block, `note` is given the name and the output of each of the layers."""
    with ExitStack() as hooks:
        for name in layers:
            # A stack's layers are activated outside of their modules.
            own = backbone.outputs[name] if isinstance(backbone, Stack) else None
            hooks.enter_context(
                (own or backbone.get_submodule(name)).register_forward_hook(
                    lambda _, __, output, name=name: note(name, _first_tensor(output))
                )
            )
        yield


def _first_tensor(output: Any) -> Any:
    """Attention and recurrent layers return more than their output."""
    return output[0] if isinstance(output, tuple | list) else output
