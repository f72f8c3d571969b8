"""Choosing the inner layers that a head reads, and how finely."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lifelong.errors import InputError
from lifelong.nets.blocks import blocks
from lifelong.nets.model import Model
from lifelong.nets.network import evaluating
from lifelong.nets.taps import MOST_CELLS, MOST_TAPS, Tap, Taps, observed
from lifelong.text import some_of

CHANNELS, MEANS = 192, 6  # the most of a layer; layers that give their mean alone
# The depth of a layer, as a share, and its features: a coarse grid late, and a fine one early.
GRIDS = ((2 / 3, 768), (1 / 4, 3072))
NAMED_FEATURES = 4992
MOST_EXTRA_TOKENS = 16  # class tokens and registers
STRIDES = (1, 2, 4, 8, 14, 16, 32, 64)  # of the usual patches


def choose_taps(net: Model) -> None:
    """The usual ones, unless it has its own."""
    if net.taps is None:
        net.taps = usual_taps(net).to(net.device)


def usual_taps(net: Model) -> Taps:
    """A user's module has none, since any of its layers may come before an activation."""
    if net.spec.kind == "module":
        return Taps([])
    names = [name.removeprefix("backbone.") for name in blocks(net)]
    if net.spec.kind == "stack":
        found = _probed(net, names[:-1])
    else:
        weighted = [
            name
            for name in names
            if any(p.dim() > 1 for p in net.backbone.get_submodule(name).parameters())
        ]
        found = [tap for tap in _probed(net, weighted) if tap.layout != "flat"]
    if not found:
        return Taps([])
    places = {round((len(found) - 1) * n / MEANS) for n in range(1, MEANS + 1)}
    taps = [_sized(found[place], CHANNELS, cells=1) for place in sorted(places)]
    maps = [tap for tap in found if min(tap.map) > 1]
    for block, (depth, features) in enumerate(GRIDS if maps else (), 2):
        taps.append(_sized(maps[round((len(maps) - 1) * depth)], features).but(block=block))
    return Taps(taps)


def named_taps(net: Model, layers: Sequence[str]) -> Taps:
    """Each layer is a block, and they share the features equally."""
    layers = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers))
    if len(layers) > MOST_TAPS:
        raise InputError(f"name at most {MOST_TAPS} layers, not {len(layers)}")
    prefix = "module." * (net.spec.kind == "module")
    if net.spec.kind == "stack":
        known = list(net.stack.outputs)
    else:
        named = (name for name, _ in net.backbone.named_modules() if name.startswith(prefix))
        known = [name.removeprefix(prefix) for name in named if name]
    for name in layers:
        if name not in known:
            usual = [own.removeprefix(f"backbone.{prefix}") for own in blocks(net)]
            raise InputError(f"{net.spec.name} has no layer {name!r}; it has {some_of(usual)}")
    found = {tap.layer: tap for tap in _probed(net, [prefix + name for name in layers])}
    if silent := [name for name in layers if prefix + name not in found]:
        raise InputError(f"the layer {silent[0]!r} does not run, or gives no features by image")
    each = enumerate(found.values(), 1)
    return Taps([_sized(tap, NAMED_FEATURES // len(layers)).but(block=n) for n, tap in each])


def _probed(net: Model, layers: Sequence[str]) -> list[Tap]:
    """Those of the layers that give a row for each input, with the shapes of their outputs."""
    outputs: dict[str, Any] = {}
    inputs = torch.zeros(3, *net.spec.shape, device=net.device)
    with evaluating(net), torch.no_grad(), observed(net.backbone, layers, outputs.__setitem__):
        net.features(inputs)
    return [
        _described(net, name, output.shape[1:])
        for name in layers
        if isinstance(output := outputs.get(name), Tensor)
        and output.dim() > 1
        and len(output) == len(inputs)
    ]


def _described(net: Model, name: str, shape: Any) -> Tap:
    """The positions have the image's proportions. Where that leaves doubt, timm's networks tell."""
    height, width = (net.spec.size,) * 2 if net.spec.size else (1, 1, *net.spec.shape)[-2:]
    is_last = getattr(net.backbone, "output_fmt", None) == "NHWC"
    prefix = getattr(net.backbone, "num_prefix_tokens", None)
    if len(shape) == 3:
        first, last = (abs(math.log(a / b * width / height)) for a, b in (shape[1:], shape[:2]))
        if first <= last + (-0.3 if is_last else 0.3):
            return Tap(layer=name, layout="channels_first", channels=shape[0], map=shape[1:])
        return Tap(layer=name, layout="channels_last", channels=shape[2], map=shape[:2])
    if len(shape) == 2:
        strides = sorted(range(1, min(height, width) + 1), key=lambda own: own not in STRIDES)
        maps = [(height // stride, width // stride) for stride in strides]
        maps.sort(key=lambda own: shape[0] - math.prod(own) != prefix)
        fitting = (own for own in maps if 0 <= shape[0] - math.prod(own) <= MOST_EXTRA_TOKENS)
        return Tap(layer=name, layout="tokens", channels=shape[1], map=next(fitting, (1, shape[0])))
    return Tap(layer=name, layout="flat", channels=math.prod(shape))


def _sized(tap: Tap, features: int, cells: int = MOST_CELLS) -> Tap:
    """With the finest grid that stays within so many features."""
    group = math.ceil(tap.channels / (features if tap.layout == "flat" else CHANNELS))
    cells = min(cells, math.isqrt(features // math.ceil(tap.channels / group)))
    return tap.but(group=group, grid=tuple(min(cells, side) for side in tap.map))
