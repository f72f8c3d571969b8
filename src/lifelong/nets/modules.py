"""A user's own module as a backbone."""

import dataclasses
import pkgutil
import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Normalize
from lifelong.nets.network import seeded
from lifelong.nets.plain_modules import plain_copy
from lifelong.nets.state_dicts import unwrapped

MAIN_OUTPUTS = ("logits", "pooler_output")  # Hugging Face's names, the first before the second


def is_factory(name: str) -> bool:
    """Is it an import path, as in `package.module:function`?"""
    return bool(re.fullmatch(r"[\w.]+:\w+", name))


def from_factory(path: str) -> nn.Module:
    """Only for a path that the user gave: never for one that a file holds."""
    try:
        module = pkgutil.resolve_name(path)()
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"cannot call {path} with no arguments: {error}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"{path} returns a {type(module).__name__}, not an nn.Module")
    return module


def probe(spec: Spec) -> Tensor:
    return torch.rand(2, *spec.shape, generator=torch.Generator().manual_seed(0))


def agree(ours: Tensor, theirs: Tensor) -> bool:
    """But for rounding."""
    slack = 1e-4 * float(theirs.abs().max())
    return ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=0, atol=slack)


class Headless(nn.Module):
    """A copy of a module, which returns what its classifier layer would have been given.

    If no such layer makes its outputs, they are the features themselves.
    """

    def __init__(self, module: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.module = plain_copy(module).cpu().float().eval()
        self.place: str | None = None
        self.head_weights: tuple[Tensor, Tensor] | None = None  # of the layer that was taken out
        self.register_load_state_dict_pre_hook(_under_own_names)
        with torch.no_grad(), seeded(0):
            found = _find_head(self.module, spec)
        if found:
            self.place, scale = found
            head: Any = self.module.get_submodule(self.place)
            weight = head.weight.detach().flatten(1)
            bias = torch.zeros(len(weight)) if head.bias is None else head.bias.detach()
            self.head_weights = weight * scale, bias * scale
            if self.place:
                self.module.set_submodule(self.place, _Blank(head))
            else:
                self.module = _Blank(head)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.clone()  # a module may normalize in place
        if self.place is None:
            return _outputs(self.module(inputs))[0].flatten(1)
        seen: list[Tensor] = []
        head: Any = self.module.get_submodule(self.place)
        with head.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])):
            self.module(inputs)
        return _pooled(seen[-1]).reshape(-1, head.in_features)  # `squeeze` drops a batch of one


def _under_own_names(net: nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Stored weights may be those of the module inside a DataParallel or the like."""
    names = unwrapped({key: key for key in net.state_dict(prefix=prefix)})
    for plain, key in unwrapped({key: key for key in weights if key.startswith(prefix)}).items():
        if plain in names:
            weights[names[plain]] = weights.pop(key)


class _Blank(nn.Module):
    """In the place of a head. What follows it still gets the shape that it expects."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        self.out_features, self.in_features = head.weight.shape[:2]

    def forward(self, inputs: Tensor) -> Tensor:
        channels = 1 if inputs.dim() == 4 else -1
        sizes = list(inputs.shape)
        sizes[channels] = self.out_features
        return inputs.new_zeros(sizes)


class _Call(NamedTuple):
    given: Tensor
    result: Tensor


def _find_head(module: nn.Module, spec: Spec) -> tuple[str, float] | None:
    """The layer that makes the first of the outputs that are logits, and the factor on them."""
    # A factory may make a bare backbone, whose last 1×1 conv or scaled projection is no head.
    bare = is_factory(spec.name)
    layers = {
        name: own
        for name, own in module.named_modules()
        if isinstance(own, nn.Linear) or not bare and _is_pointwise(own)
    }
    inputs = Normalize(spec)(probe(spec))
    calls, outputs = _run(module, inputs, layers, {})
    heads: dict[str, tuple[int, float]] = {}
    for name in reversed(calls):
        if all(_pooled(calls[name].result).numel() != output.numel() for output in outputs):
            continue
        if spec.pretrained and not bare and not _is_linear(layers[name], calls[name]):
            continue  # its weights would not predict as it did
        # Wild logits show whether the outputs follow, where a ReLU could pass the usual ones.
        wild = 3 * torch.randn_like(calls[name].result)
        later, changed = _run(module, inputs, layers, {name: wild})
        if any(own in later and not agree(later[own].given, calls[own].given) for own in heads):
            continue  # an embedding, from which the logits are made
        for place, output in enumerate(changed):
            if (scale := _scale(_pooled(wild), output)) and (scale == 1 or not bare):
                heads.setdefault(name, (place, scale))
    first = min(heads, key=heads.__getitem__, default=None)
    return None if first is None else (first, heads[first][1])


def _run(
    module: nn.Module, inputs: Tensor, layers: Mapping[str, nn.Module], forced: dict[str, Tensor]
) -> tuple[dict[str, _Call], list[Tensor]]:
    """Each layer's call, in their order, and the outputs. Some layers' results may be forced."""
    calls: dict[str, _Call] = {}
    with ExitStack() as hooks:
        for name, layer in layers.items():

            def note(_: Any, given: tuple[Tensor, ...], result: Any, name: str = name) -> Any:
                calls.pop(name, None)
                dims = 2 if isinstance(layers[name], nn.Linear) else 4
                if given and isinstance(result, Tensor) and result.dim() == dims:
                    calls[name] = _Call(_pooled(given[0]).clone(), result.clone())
                return forced[name].clone() if name in forced else None

            hooks.enter_context(layer.register_forward_hook(note))
        try:
            result = module(inputs.clone())
        except Exception as error:  # the user's code may raise anything
            shape = tuple(inputs.shape[1:])
            raise InputError(f"the module fails on inputs of shape {shape}: {error}") from error
    if not (outputs := _outputs(result)):
        raise InputError(f"the module must return a tensor, not a {type(result).__name__}")
    return calls, outputs


def _is_pointwise(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d) and (layer.kernel_size, layer.groups) == ((1, 1), 1)


def _is_linear(layer: Any, call: _Call) -> bool:
    """A subclass may compute something else, such as cosines."""
    return agree(F.linear(call.given, layer.weight.flatten(1), layer.bias), _pooled(call.result))


def _scale(logits: Tensor, output: Tensor) -> float | None:
    """The factor by which the output is these logits, as with a temperature, or their softmax."""
    if output.numel() != logits.numel() or not output.is_floating_point():
        return None
    output = output.reshape_as(logits)
    if any(agree(end, output) for end in (logits, logits.softmax(1), logits.log_softmax(1))):
        return 1.0
    scale = float((output * logits).sum() / logits.square().sum())
    return scale if scale > 0 and agree(scale * logits, output) else None


def _pooled(values: Tensor) -> Tensor:
    """A 1×1 conv gives the same before an average over positions as after it."""
    return values.mean((2, 3)) if values.dim() == 4 else values


def _outputs(result: Any) -> list[Tensor]:
    """The tensors in what a module returned, in order; only the logits, if they are so named."""
    if isinstance(result, Tensor):
        return [result]
    if hasattr(result, "_asdict"):
        result = result._asdict()
    elif hasattr(result, "logits") and not isinstance(result, Mapping):
        result = [result.logits]
    elif dataclasses.is_dataclass(result):
        result = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    if isinstance(result, Mapping):
        main = [result[name] for name in MAIN_OUTPUTS if result.get(name) is not None]
        result = main[:1] or [own for key, own in result.items() if "aux" not in str(key).lower()]
    parts = result if isinstance(result, list | tuple) else ()
    return [tensor for part in parts for tensor in _outputs(part)]
