"""FrostNet's frosting: a trained factor on each conv and linear weight, merged afterwards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

Activation = Literal["none", "tanh", "relu"]
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda factor: factor,
    # Divided so that a factor of one leaves the base as it is.
    "tanh": lambda factor: factor.tanh() / 0.7615941559557649,
    "relu": torch.relu,
}
FROSTED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)


class Frosting(nn.Module):
    def __init__(self, weight: Tensor, activation: Activation) -> None:
        super().__init__()
        self.factor = nn.Parameter(torch.ones_like(weight), weight.requires_grad)
        self.activation = activation

    def forward(self, weight: Tensor) -> Tensor:
        return weight * ACTIVATIONS[self.activation](self.factor)


@contextmanager
def frosted(net: nn.Module, activation: Activation = "none") -> Iterator[None]:
    """Inside the block any module has frosting to train; after it, its old parameters only."""
    frostings: dict[int, Frosting] = {}  # by weight, so that tied weights stay tied
    layers = [m for m in net.modules() if isinstance(m, FROSTED) and "weight" in m._parameters]
    orders = [list(layer._parameters) for layer in layers]
    owners = [p for _, p in net.named_parameters(remove_duplicate=False)]
    for layer in layers:
        # A weight that another kind of layer shares could not be merged without changing that one.
        if sum(p is layer.weight for p in owners) == sum(m.weight is layer.weight for m in layers):
            frostings.setdefault(id(layer.weight), Frosting(layer.weight, activation))
    weights = [layer.weight for layer in layers]
    for layer, weight in zip(layers, weights, strict=True):
        if id(weight) in frostings:
            parametrize.register_parametrization(layer, "weight", frostings[id(weight)])
    try:
        yield
    finally:
        for layer, order in zip(layers, orders, strict=True):
            if parametrize.is_parametrized(layer, "weight"):
                parametrize.remove_parametrizations(layer, "weight", leave_parametrized=False)
                layer._parameters = {name: layer._parameters[name] for name in order}
        for key, weight in {id(weight): weight for weight in weights}.items():
            if key in frostings:
                weight.data = frostings[key](weight).detach()
