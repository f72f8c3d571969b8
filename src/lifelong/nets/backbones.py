"""A new model on any backbone: our stacks, timm's networks, or a user's own module."""

import re
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from lifelong.data.preparation import Interpolation
from lifelong.errors import InputError
from lifelong.nets import timm_models
from lifelong.nets.architecture import Blueprint, Spec
from lifelong.nets.model import Model, fresh_model
from lifelong.nets.modules import Headless, from_factory
from lifelong.nets.network import seeded

WEIGHT_FILES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar")


def is_factory(name: str) -> bool:
    """Is it an import path, as in `package.module:function`?"""
    return bool(re.fullmatch(r"[\w.]+:\w+", name))


def is_file(name: str) -> bool:
    return name.lower().endswith(WEIGHT_FILES) or "/" in name.removeprefix("timm/")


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
            model = _on_timm(
                network, Path(name).expanduser() if is_file(name) else None, shape, native
            )
    elif shape is None:
        raise InputError(f"{name} needs the size of its inputs; give --size")
    elif stack := network.stack:
        return _on_stack(stack, name or "stack", shape, seed, classes)
    else:
        with seeded(seed):
            module = from_factory(name)
        given = network.model_dump(include={"size", "mean", "std"})
        spec = Spec(kind="module", name=name, shape=shape, **given)
        model = on_module(module, spec.but(pretrained=bool(network.pretrained)))
    model.add_task(classes)
    return model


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
    """A trained classifier as a model with no classes, and the weight and bias of its head."""
    import timm

    name, overrides = timm_models.identify(weights, architecture)
    known = timm_models.configuration(name, overrides)
    shape = tuple(shape or known["input_size"])
    spec = Spec(
        kind="timm",
        name=name,
        shape=shape,
        mean=mean or known["mean"],
        std=std or known["std"],
        pretrained=True,
        resize=resize or int(shape[-1] / known["crop_pct"]),
        interpolation=interpolation or known["interpolation"],
    )
    model = Model(spec, timm_models.from_file(weights, spec))
    stored, head = timm.models.load_state_dict(str(weights)), known["classifier"]
    return model.eval(), stored[f"{head}.weight"], stored[f"{head}.bias"]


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
    given = network.model_dump(include={"size", "mean", "std"})
    spec = Spec(kind="stack", name=name, shape=shape, **given)
    seen = (shape[0], network.size, network.size) if network.size else shape
    model = fresh_model(spec, network.layers_for(seen), classes, seed)
    if isinstance(network.pretrained, str):
        timm_models.copy_convs(network.pretrained, model.stack)
    return model


def _on_timm(
    network: Blueprint, file: Path | None, shape: tuple[int, ...] | None, native: bool
) -> Model:
    name, overrides = str(network.backbone).removeprefix("timm/"), None
    if file:
        name, overrides = timm_models.identify(file, network.architecture)
    known = timm_models.configuration(name, overrides)
    shape, size = shape or known["input_size"], known["input_size"][-1] if native else network.size
    spec = Spec(
        kind="timm",
        name=name,
        shape=shape,
        size=None if shape[1:] == (size, size) else size,
        mean=network.mean or known["mean"],
        std=network.std or known["std"],
        pretrained=network.pretrained is not False,
    )
    if file:
        return Model(spec, timm_models.from_file(file, spec))
    return Model(spec, timm_models.download(spec) if spec.pretrained else timm_models.build(spec))
