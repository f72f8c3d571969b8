"""A user's own module as a backbone."""

import copy
import pkgutil
from typing import Any

import torch
from torch import Tensor, nn

from lifelong.errors import InputError
from lifelong.nets.architecture import Spec
from lifelong.nets.model import Normalize


def from_factory(path: str) -> nn.Module:
    """Only for a path that the user gave: never for one that a file holds."""
    try:
        module = pkgutil.resolve_name(path)()
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"cannot call {path} with no arguments: {error}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"{path} returns a {type(module).__name__}, not an nn.Module")
    return module


class Headless(nn.Module):
    """A copy of a module, which returns what its last linear layer would have been given.

    If its outputs are not that layer's, they are the features themselves.
    """

    def __init__(self, module: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.module = copy.deepcopy(module).cpu().float().eval()
        self.place: str | None = None
        self.head_weights: tuple[Tensor, Tensor] | None = None  # of the layer that was taken out
        if found := _find_head(self.module, spec):
            self.place, head = found
            bias = torch.zeros(head.out_features) if head.bias is None else head.bias.detach()
            self.head_weights = head.weight.detach(), bias
            if self.place:
                self.module.set_submodule(self.place, nn.Identity())
            else:
                self.module = nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        if self.place is None:
            return self.module(inputs).flatten(1)
        seen: list[Tensor] = []
        head = self.module.get_submodule(self.place)
        with head.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])):
            self.module(inputs)
        return seen[-1]


def _find_head(module: nn.Module, spec: Spec) -> tuple[str, nn.Linear] | None:
    """The linear layer that runs last, if its outputs are the module's."""
    linears = {
        layer: name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)
    }
    calls: list[tuple[Any, Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda layer, _, out: calls.append((layer, out.clone())))
        for layer in linears
    ]
    inputs = torch.rand(2, *spec.shape, generator=torch.Generator().manual_seed(0))
    try:
        with torch.no_grad():
            result = module(Normalize(spec)(inputs))
    except RuntimeError as error:
        raise InputError(f"the module fails on inputs of shape {spec.shape}: {error}") from error
    for hook in hooks:
        hook.remove()
    if not isinstance(result, Tensor):
        raise InputError(f"the module must return a tensor, not a {type(result).__name__}")
    if calls and result.dim() == 2:
        head, logits = calls[-1]
        endings = (logits, logits.softmax(-1), logits.log_softmax(-1))
        if result.shape == logits.shape and any(torch.allclose(result, end) for end in endings):
            return linears[head], head
    return None
