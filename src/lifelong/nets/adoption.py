"""A trained classifier from its checkpoint, with the preparation that its inputs had."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lifelong.data.preparation import Interpolation
from lifelong.errors import InputError
from lifelong.nets import state_dicts, timm_config, weights_files
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Model
from lifelong.nets.modules import Headless, from_factory, is_factory
from lifelong.nets.network import seeded
from lifelong.nets.plain_modules import plain_copy
from lifelong.nets.timm_files import TimmFile
from lifelong.settings import parse


def adopted(
    weights: Path,
    *,
    architecture: str | None = None,
    shape: Sequence[int] | None = None,
    resize: int | tuple[int, int] | None = None,
    interpolation: Interpolation | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
) -> tuple[Model, Tensor, Tensor]:
    """A model with no classes, and the weight and bias that make the old logits from its features.

    What is not given comes from the file's configuration, or else from timm's for that model.
    """
    path = weights_files.locate(str(weights))
    options: dict[str, Any] = {"shape": shape, "resize": resize, "interpolation": interpolation}
    options |= {"mean": mean, "std": std}
    given = {key: own for key, own in options.items() if own is not None}
    if shape is not None and len(shape) != 3 and not is_factory(architecture or ""):
        raise InputError("the shape of images is (channels, height, width)")
    with seeded(0):
        if architecture and is_factory(architecture):
            model, weight, bias = _on_module(path, architecture, given)
        else:
            file = TimmFile.open(path, architecture, None if shape is None else tuple(shape[1:]))
            if shape is not None and file.spec.shape[0] != 3:  # `--size` knows no channels
                given["shape"] = (file.spec.shape[0], *shape[1:])
            known = file.known | {"input_size": file.spec.shape}
            spec = _prepared(path, file.spec.model_dump(), known, given)
            model, weight, bias = file.classifier(spec)
    if len(weight) == 1:  # sigmoid(z) is the second of softmax(0, z)
        weight, bias = (torch.cat([torch.zeros_like(own), own]) for own in (weight, bias))
    return model, weight, bias


def _prepared(
    path: Path, values: dict[str, Any], known: dict[str, Any], given: dict[str, Any]
) -> Spec:
    """`known` is in the terms of timm's configuration."""
    if (shape := given.get("shape", known.get("input_size"))) is None:
        raise InputError(f"{values['name']} needs the size of its inputs; give --size")
    values = values | {key: known[key] for key in ("mean", "std", "interpolation") if key in known}
    if "resize" not in given and "crop_pct" in known:
        values["resize"] = _resize(path, shape[1:], known)
    values |= {"shape": shape} | given
    channels = known.get("input_size", shape)[0]
    if channels != 3 and len(values.get("mean", ())) not in (0, 1, channels):
        raise InputError(f"{path}: takes {channels}-channel images; give their --mean and --std")
    return parse(Spec, values)


def _resize(path: Path, sides: Sequence[int], known: dict[str, Any]) -> int | tuple[int, int]:
    """As timm's `transforms_imagenet_eval`."""
    height, width = (math.floor(side / known["crop_pct"]) for side in sides)
    if (mode := known.get("crop_mode", "center")) == "squash":
        return height, width
    if mode != "center" or height != width:
        raise InputError(f"{path}: give --resize, to say how images are brought to {tuple(sides)}")
    return height


def _on_module(path: Path, factory: str, given: dict[str, Any]) -> tuple[Model, Tensor, Tensor]:
    checkpoint, module = weights_files.read(path), plain_copy(from_factory(factory))
    found = state_dicts.find(checkpoint, module, factory)
    _fit_outputs(module, found.own)
    state_dicts.check(path, found.own, module, factory)
    if others := found.inside | found.outside:
        raise state_dicts.misfit(path, factory, f"it also has {next(iter(others))}")
    module.load_state_dict(found.own)

    known = dict(getattr(module, "pretrained_cfg", {}))  # a timm model has one
    if config := timm_config.beside(path):
        known |= config.inputs()
    name = f"{type(module).__name__} ({factory})"
    spec = _prepared(path, {"kind": "module", "name": name, "pretrained": True}, known, given)
    backbone = Headless(module, spec)
    if backbone.head_weights is None:
        raise InputError(f"{factory} must end in an nn.Linear, with at most a softmax after it")
    return Model(spec, backbone).eval(), *backbone.head_weights


def _fit_outputs(module: nn.Module, weights: weights_files.Weights) -> None:
    """A stock network, such as torchvision's, has a thousand outputs until it is fine-tuned."""
    for name, layer in list(module.named_modules()):
        shape = weights.get(f"{name}.weight", torch.zeros(())).shape
        if type(layer) is nn.Linear and len(shape) == 2 and shape[0] != layer.out_features:
            fitting = nn.Linear(layer.in_features, shape[0], layer.bias is not None)
            module.set_submodule(name, fitting)
