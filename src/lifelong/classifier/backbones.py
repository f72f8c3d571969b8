"""The networks that turn an input into features: ours, timm's, or the user's own."""

import copy
import re
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from lifelong.classifier.options import DEFAULT_BACKBONE, SIDES
from lifelong.errors import InputError
from lifelong.files import read_json
from lifelong.nets.architecture import Blueprint
from lifelong.nets.network import Net
from lifelong.settings import Count, Settings

# Each ends in a wide layer: a narrow one would keep only what the first classes need.
BLUEPRINTS = {
    "mlp": Blueprint(linears=(2048,)),
    "lenet": Blueprint(convs=(32, 64), pools=(1, 2), linears=(1024,)),
    "alexnet": Blueprint(convs=(64, 128, 256, 256, 128), pools=(1, 2, 5)),
}
WEIGHT_FILES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar")
MAX_SIDE, MAX_FEATURES = 1024, 8192


class Spec(Settings):
    """All that is needed to build a backbone again, but for its weights."""

    kind: Literal["built-in", "timm", "module"]
    name: str
    shape: tuple[Count, ...]  # of one input
    mean: tuple[float, ...] = (0.0,)  # inputs become (x − mean) / std, by channel
    std: tuple[float, ...] = (1.0,)


class Tapped(nn.Module):
    """A copy of a module, which returns what its last linear layer would have been given."""

    def __init__(self, module: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.module = copy.deepcopy(module).cpu().float().eval()
        self.place, head = _find_head(self.module, shape)
        self.original = head.weight.detach(), None if head.bias is None else head.bias.detach()
        if self.place:
            self.module.set_submodule(self.place, nn.Identity())
        else:
            self.module = nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        seen: list[Tensor] = []
        tap = self.module.get_submodule(self.place)
        with tap.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])):
            self.module(inputs)
        return seen[-1]


def create(
    name: str | None, shape: tuple[int, ...] | None, architecture: str | None, seed: int
) -> tuple[Spec, nn.Module]:
    """A new backbone, from what `--backbone` takes."""
    name = name or DEFAULT_BACKBONE
    is_file = name.lower().endswith(WEIGHT_FILES) or "/" in name.removeprefix("timm/")
    if architecture and not is_file:
        raise InputError(f"an architecture goes with a weights file, and {name} is not one")
    if shape and not (len(shape) == 3 and 8 <= min(shape[1:]) <= max(shape[1:]) <= MAX_SIDE):
        raise InputError(f"images must be (channels, height, width), 8 to {MAX_SIDE} pixels a side")
    if name in BLUEPRINTS:
        shape = shape or (3, SIDES[name], SIDES[name])
        if max(shape) > 64:
            raise InputError(f"{name} takes images of up to 64 pixels a side; use a timm backbone")
        spec = Spec(kind="built-in", name=name, shape=shape, mean=(0.25,), std=(0.3,))
        return spec, build(spec, seed)
    if is_file:
        return _from_file(Path(name).expanduser(), shape, architecture)
    spec = _timm_spec(name.removeprefix("timm/"), shape, {})
    try:
        return spec, _timm_model(spec, pretrained=True)
    except Exception as error:  # The hub's client raises many types.
        raise InputError(
            f"cannot fetch the weights of {name} ({type(error).__name__}); give --backbone a local"
            " weights file, or mlp, lenet or alexnet, which need no download"
        ) from error


def build(spec: Spec, seed: int = 0) -> nn.Module:
    """With random weights, and without the network."""
    if spec.kind == "timm":
        return _timm_model(spec, pretrained=False)
    return headless(BLUEPRINTS[spec.name], spec.shape, seed)


def headless(blueprint: Blueprint, shape: tuple[int, ...], seed: int) -> nn.Module:
    net = Net.fresh(blueprint.architecture(shape, 1), seed, "cpu")
    net.head = nn.Flatten()
    return net


def _find_head(module: nn.Module, shape: tuple[int, ...]) -> tuple[str, nn.Linear]:
    """The linear layer that runs last, if its outputs are the module's."""
    linears = {
        layer: name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)
    }
    calls: list[tuple[Any, Tensor]] = []
    hooks = [m.register_forward_hook(lambda m, _, out: calls.append((m, out))) for m in linears]
    try:
        with torch.no_grad():
            result = module(torch.rand(2, *shape, generator=torch.Generator().manual_seed(0)))
    except RuntimeError as error:
        raise InputError(f"the module fails on inputs of shape {shape}: {error}") from error
    for hook in hooks:
        hook.remove()
    if calls and isinstance(result, Tensor) and result.dim() == 2:
        head, logits = calls[-1]
        endings = (logits, logits.softmax(-1), logits.log_softmax(-1))
        if result.shape == logits.shape and any(torch.allclose(result, end) for end in endings):
            return linears[head], head
    raise InputError("the module must end in an nn.Linear, with at most a softmax after it")


def _timm_spec(name: str, shape: tuple[int, ...] | None, overrides: dict[str, Any]) -> Spec:
    import timm

    try:
        known = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # an unknown tag
        known = None
    if known is None:
        raise InputError(f"{name} is not mlp, lenet, alexnet, a timm model or a weights file")
    settings = known.to_dict() | overrides
    shape = shape or settings["input_size"]
    return Spec(kind="timm", name=name, shape=shape, mean=settings["mean"], std=settings["std"])


def _timm_model(spec: Spec, pretrained: bool) -> nn.Module:
    import timm

    # The registry knows plain names only, so a model file cannot point to the hub or to a folder.
    known: Any = timm.get_pretrained_cfg(spec.name, allow_unregistered=False)
    size: dict[str, Any] = {"img_size": spec.shape[1:]} if known.fixed_input_size else {}
    return timm.create_model(spec.name, pretrained, num_classes=0, **size)


def _from_file(
    path: Path, shape: tuple[int, ...] | None, architecture: str | None
) -> tuple[Spec, nn.Module]:
    """The architecture is the one given, or that of the file's name, or of a config.json."""
    import timm

    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    names = [name for name in (path.stem, re.split(r"[.-]", path.stem)[0]) if timm.is_model(name)]
    name, overrides = architecture or next(iter(names), None), {}
    if not name and (beside := path.with_name("config.json")).is_file():
        try:
            config = read_json(beside)
            name, overrides = config["architecture"], config.get("pretrained_cfg", {})
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{beside} is not timm's; give --architecture") from None
    if not name:
        raise InputError(f"{path}: say which timm model it holds, as in --architecture resnet18")
    spec = _timm_spec(name, shape, overrides)
    model: Any = _timm_model(spec, pretrained=False)
    try:
        weights = timm.models.load_state_dict(str(path), weights_only=True)
    except Exception as error:  # Damaged files raise many types.
        raise InputError(f"{path}: cut short, or holds something other than weights") from error
    wanted = model.state_dict()
    head = model.pretrained_cfg["classifier"] or ()
    body = {key: t for key, t in weights.items() if key in wanted or not key.startswith(head)}
    try:
        model.load_state_dict(body)
    except RuntimeError as error:
        raise InputError(f"{path}: its weights do not fit {name} at {spec.shape}") from error
    return spec, model
