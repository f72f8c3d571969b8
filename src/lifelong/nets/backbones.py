"""A new model on any backbone: our stacks, timm's networks, or a user's own module."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from torch import nn

from lifelong.errors import InputError
from lifelong.nets import timm_models, weights_files
from lifelong.nets.adoption import adopted
from lifelong.nets.architecture import Blueprint, Spec
from lifelong.nets.model import Model, fresh_model
from lifelong.nets.modules import Headless, from_factory, is_factory
from lifelong.nets.network import seeded
from lifelong.nets.timm_files import TimmFile
from lifelong.settings import parse

__all__ = [
    "adopted",
    "create",
    "dropped_head",
    "is_factory",
    "is_file",
    "is_pretrained",
    "on_module",
]


def is_file(name: str) -> bool:
    """Or a folder or a repository of the hub that holds one."""
    if weights_files.SOURCE.fullmatch(name):
        return True
    return name.lower().endswith(weights_files.SUFFIXES) or "/" in name.removeprefix("timm/")


def is_pretrained(network: Blueprint) -> bool:
    """Of a backbone that is no stack. Unless it says, timm's are and a user's are not."""
    if network.family != "other":
        return False
    usual = not is_factory(network.backbone or "")
    return usual if network.pretrained is None else bool(network.pretrained)


def create(
    network: Blueprint,
    shape: tuple[int, ...] | None,
    seed: int,
    classes: Sequence[str] = (),
    native: bool = False,
) -> Model:
    """On the CPU. A timm network has its own input size if `native`, or with no `shape`."""
    name = network.backbone or ""
    if network.architecture and not is_file(name):
        raise InputError(f"an architecture goes with a weights file, and {name} is not one")
    if network.family == "other" and not is_factory(name):
        with seeded(seed):
            model = _on_timm(network, name, shape, native)
    elif shape is None:
        raise InputError(f"{name} needs the size of its inputs; give --size")
    elif stack := network.stack:
        return _on_stack(stack, name or "stack", shape, seed, classes)
    else:
        with seeded(seed):
            module = from_factory(name)
        spec = _spec(network, kind="module", name=name, shape=shape)
        model = on_module(module, spec.but(pretrained=is_pretrained(network)))
    model.add_task(classes)
    return model


def dropped_head(model: Model) -> int:
    """The number of outputs of the head that `create` left out of a weights file."""
    return getattr(model.backbone, "dropped_head", 0)


def on_module(module: nn.Module, spec: Spec) -> Model:
    return Model(spec, Headless(module, spec))


def _on_stack(
    network: Blueprint, name: str, shape: tuple[int, ...], seed: int, classes: Sequence[str]
) -> Model:
    if len(network.mean) not in (0, 1, shape[0]):
        raise InputError(f"network.mean needs one value for each of {shape[0]} channels")
    spec = _spec(network, kind="stack", name=name, shape=shape)
    seen = (shape[0], network.size, network.size) if network.size else shape
    model = fresh_model(spec, network.layers_for(seen), classes, seed)
    if isinstance(network.pretrained, str):
        timm_models.copy_convs(network.pretrained, model.stack)
    return model


def _on_timm(network: Blueprint, name: str, shape: tuple[int, ...] | None, native: bool) -> Model:
    file, arguments = None, {}
    if is_file(name):
        if is_factory(network.architecture or ""):
            raise InputError(f"{network.architecture} with a weights file is for `adopt`")
        sides = None if native else (network.size,) * 2 if network.size else shape and shape[1:]
        file = TimmFile.open(weights_files.locate(name), network.architecture, sides)
        name, arguments = file.spec.name, file.spec.arguments
        known = file.known | {"input_size": file.spec.shape}
    else:
        known = timm_models.configuration(name := name.removeprefix("timm/"))
    channels, *_, side = known["input_size"]
    shape, size = shape or known["input_size"], side if native else network.size
    if channels != 3:
        shape = shape if native or network.size else (channels, *shape[1:])
        if len(known["mean"]) not in (1, channels):  # timm's own are for three
            known |= {key: [fmean(known[key])] for key in ("mean", "std")}
    spec = _spec(
        network,
        kind="timm",
        name=name,
        shape=shape,
        size=None if shape[1:] == (size, size) else size,
        mean=network.mean or known["mean"],
        std=network.std or known["std"],
        pretrained=is_pretrained(network),
        arguments=arguments,
    )
    if file:
        return Model(spec, file.backbone(spec))
    return Model(spec, timm_models.download(spec) if spec.pretrained else timm_models.build(spec))


def _spec(network: Blueprint, **values: Any) -> Spec:
    return parse(Spec, network.model_dump(include={"size", "mean", "std"}) | values, "network")
