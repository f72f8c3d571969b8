"""timm's networks without their heads, and what describes them. timm is slow to import."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lifelong.errors import InputError
from lifelong.nets import state_dicts, timm_config, weights_files
from lifelong.nets.architecture import Spec
from lifelong.nets.stack import Stack
from lifelong.settings import parse


def _registered(name: str) -> dict[str, Any] | None:
    """The registry knows plain names only, so a model file cannot point to the hub or a folder."""
    import timm

    try:
        known = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # an unknown tag
        return None
    return None if known is None else known.to_dict()


def configuration(name: str, overrides: dict[str, Any] | None = None) -> dict[str, Any]:
    """timm's `pretrained_cfg`, with `model_args`."""
    if (known := _registered(name)) is None:
        raise InputError(f"{name} is not mlp, lenet, alexnet, a timm model or a weights file")
    return known | {"model_args": {}} | (overrides or {})


def create(spec: Spec, outputs: int = 0, **options: Any) -> Any:
    """With a head of so many outputs, or with none."""
    import timm

    sides = (spec.size, spec.size) if spec.size else spec.shape[1:]
    fixed = configuration(spec.name)["fixed_input_size"]
    size: dict[str, Any] = {"img_size": sides} if fixed else {}
    return timm.create_model(spec.name, num_classes=outputs, **size | spec.arguments | options)


def outline(spec: Spec, outputs: int = 0) -> Any:
    """On the meta device, where it has names and shapes and takes no memory."""
    try:
        with torch.device("meta"):
            return create(spec, outputs) if outputs else _headless(spec)
    except InputError:
        raise
    except Exception as error:  # each model objects in its own way
        given = f" with {spec.arguments}" if spec.arguments else ""
        raise InputError(f"timm cannot build {spec.name}{given} at {spec.shape}") from error


def build(spec: Spec, stored: Mapping[str, Tensor] | None = None) -> nn.Module:
    """With random weights. It takes no memory unless the `stored` ones will fit it."""
    if stored is not None and (reason := state_dicts.difference(stored, outline(spec))):
        raise InputError(f"its weights do not fit {spec.name} at {spec.shape}: {reason}")
    return _headless(spec)


def _headless(spec: Spec) -> nn.Module:
    if not spec.head_inputs:
        return create(spec)
    # The network averages its classifier layers, so each hands on its input in a place of its own.
    net = create(spec, 1)
    widths = {name: net.get_submodule(name).weight.shape[1] for name in classifiers(net)}
    start, total = 0, sum(widths.values())
    for name, width in widths.items():
        net.set_submodule(name, nn.ConstantPad1d((start, total - start - width), 0.0))
        start += width
    return net


def classifiers(net: Any) -> list[str]:
    """The names of the layers that give logits. Not every variant has all that timm lists."""
    names, present = net.pretrained_cfg["classifier"] or (), dict(net.named_modules())
    return [name for name in ([names] if isinstance(names, str) else names) if name in present]


def download(spec: Spec) -> nn.Module:
    try:
        return create(spec, pretrained=True)
    except Exception as error:  # the hub's client raises many types
        raise weights_files.cannot_fetch(spec.name, error) from error


def identify(path: Path, architecture: str | None) -> tuple[str, dict[str, Any]]:
    """A weights file's model, and what is said of it that overrides timm's `configuration`."""
    entries = weights_files.read(path).entries
    stem = re.sub(r"(\.(safetensors|pth|pt|bin|ckpt|tar))+$", "", path.name, flags=re.IGNORECASE)
    named = next((own for own in (stem, re.split(r"[.-]", stem)[0]) if _registered(own)), None)
    configs = (timm_config.beside(path), timm_config.within(path, entries))
    described = [config for config in configs if config and _registered(config.architecture)]
    name = architecture or named or next((config.architecture for config in described), None)
    if name is None:
        raise InputError(f"{path}: say which timm model it holds, as in --architecture resnet18")
    name = name.removeprefix("timm/")
    for config in described:
        if config.architecture.partition(".")[0] == name.partition(".")[0]:
            name = name if "." in name else config.architecture
            return name, config.overrides(configuration(name))
        # Another model's config is no harm, so long as the weights tell the two apart.
        if _shapes(config.architecture) == _shapes(name):
            raise InputError(
                f"{path} could hold {name} or, as {config.source} says, {config.architecture};"
                " their weights have the same shapes, so make the two agree"
            )
    return name, {}


def _shapes(name: str) -> dict[str, torch.Size]:
    spec = parse(Spec, {"kind": "timm", "name": name, "shape": configuration(name)["input_size"]})
    return {key: tensor.shape for key, tensor in outline(spec).state_dict().items()}


def copy_convs(name: str, stack: Stack) -> None:
    """Fill the conv layers, in order, from the `features` of timm's model of that name."""
    features = download(Spec(kind="timm", name=name, shape=(3,))).get_submodule("features")
    ours, theirs = ([m for m in n.modules() if isinstance(m, nn.Conv2d)] for n in (stack, features))
    if [conv.weight.shape for conv in ours] != [conv.weight.shape for conv in theirs]:
        raise InputError(f"network.convs and network.kernel do not describe {name}")
    for own, other in zip(ours, theirs, strict=True):
        own.load_state_dict(other.state_dict())
