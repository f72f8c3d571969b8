"""timm's networks without their heads, by name or from a file. timm is slow to import."""

import re
from pathlib import Path
from typing import Any

from torch import nn

from lifelong.errors import InputError
from lifelong.files import read_json
from lifelong.nets.architecture import Spec
from lifelong.nets.stack import Stack


def configuration(name: str, overrides: dict[str, Any] | None = None) -> dict[str, Any]:
    """With `input_size`, `mean` and `std`."""
    import timm

    try:
        known = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # an unknown tag
        known = None
    if known is None:
        raise InputError(f"{name} is not mlp, lenet, alexnet, a timm model or a weights file")
    return known.to_dict() | (overrides or {})


def build(spec: Spec, pretrained: bool = False, stored: Any = None) -> nn.Module:
    import timm

    # The registry knows plain names only, so a model file cannot point to the hub or to a folder.
    known: Any = timm.get_pretrained_cfg(spec.name, allow_unregistered=False)
    sides = (spec.size, spec.size) if spec.size else spec.shape[1:]
    size: dict[str, Any] = {"img_size": sides} if known.fixed_input_size else {}
    return timm.create_model(spec.name, pretrained, num_classes=0, **size)


def download(spec: Spec) -> nn.Module:
    try:
        return build(spec, pretrained=True)
    except Exception as error:  # the hub's client raises many types
        raise InputError(
            f"cannot fetch the weights of {spec.name} from huggingface.co ({type(error).__name__});"
            " try again, give a local weights file, or take mlp, lenet or alexnet, which need none"
        ) from error


def identify(path: Path, architecture: str | None) -> tuple[str, dict[str, Any] | None]:
    """The architecture given, or that of the file's name, or of a config.json with its settings."""
    import timm

    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    names = [name for name in (path.stem, re.split(r"[.-]", path.stem)[0]) if timm.is_model(name)]
    if name := architecture or next(iter(names), None):
        return name, None
    if not (beside := path.with_name("config.json")).is_file():
        raise InputError(f"{path}: say which timm model it holds, as in --architecture resnet18")
    try:
        config = read_json(beside)
        return config["architecture"], config.get("pretrained_cfg")
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{beside} is not timm's; give --architecture") from None


def from_file(path: Path, spec: Spec) -> nn.Module:
    import timm

    model: Any = build(spec)
    try:
        weights = timm.models.load_state_dict(str(path), weights_only=True)
    except Exception as error:  # damaged files raise many types
        raise InputError(f"{path}: cut short, or holds something other than weights") from error
    wanted = model.state_dict()
    head = model.pretrained_cfg["classifier"] or ()
    body = {key: t for key, t in weights.items() if key in wanted or not key.startswith(head)}
    try:
        model.load_state_dict(body)
    except RuntimeError as error:
        raise InputError(f"{path}: its weights do not fit {spec.name} at {spec.shape}") from error
    return model


def copy_convs(name: str, stack: Stack) -> None:
    """Fill the conv layers, in order, from the `features` of timm's model of that name."""
    features = download(Spec(kind="timm", name=name, shape=(3,))).get_submodule("features")
    ours, theirs = ([m for m in n.modules() if isinstance(m, nn.Conv2d)] for n in (stack, features))
    if [conv.weight.shape for conv in ours] != [conv.weight.shape for conv in theirs]:
        raise InputError(f"network.convs and network.kernel do not describe {name}")
    for own, other in zip(ours, theirs, strict=True):
        own.load_state_dict(other.state_dict())
