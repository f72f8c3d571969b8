"""The module that an architecture describes."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.architecture import HEAD, Architecture, Layer


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Left to `Net`, which draws from a seed of its own."""


class Conv2d(nn.Conv2d):
    def reset_parameters(self) -> None:
        """Left to `Net`, which draws from a seed of its own."""


class Net(nn.Module):
    """Parameters are named after their layer: `conv1.weight`, `fc2.bias`, `head.weight`.

    Make one with `fresh` or `holding`; the constructor leaves the weights unset.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, device: torch.device | str = "cpu") -> None:
        super().__init__()
        self.architecture = architecture
        for name, values in (("mean", architecture.mean), ("std", architecture.std)):
            self.register_buffer(name, torch.tensor(values, device=device)[:, None, None], False)
        width, *sides = architecture.shape
        for layer in (*architecture.layers, Layer(name=HEAD, width=architecture.outputs)):
            module: nn.Module
            if layer.kernel:
                module = Conv2d(
                    width, layer.width, layer.kernel, 1, layer.kernel // 2, device=device
                )
                sides = [side // 2 for side in sides] if layer.pool else sides
                sides = [] if architecture.global_pool else sides
            else:
                module = Linear(width * math.prod(sides), layer.width, device=device)
                sides = []
            self.add_module(layer.name, module)
            if architecture.batch_norm and layer.name != HEAD:
                norm = nn.BatchNorm2d if layer.kernel else nn.BatchNorm1d
                self.add_module(f"{layer.name}_norm", norm(layer.width, device=device))
            width = layer.width

    @classmethod
    def fresh(cls, architecture: Architecture, seed: int, device: torch.device | str) -> "Net":
        """Truncated normal weights at He's scale, the same on every device."""
        net, generator = cls(architecture), torch.Generator().manual_seed(seed)
        for name, module in net.named_children():
            if isinstance(module, Linear | Conv2d):
                std = math.sqrt((1 if name == HEAD else 2) / module.weight[0].numel())
                nn.init.trunc_normal_(module.weight, 0, std, -2 * std, 2 * std, generator)
                nn.init.zeros_(net.get_parameter(f"{name}.bias"))
        return net.to(device)

    @classmethod
    def holding(cls, architecture: Architecture, weights: Mapping[str, Tensor]) -> "Net":
        """A network with a copy of the weights, on their device."""
        net = cls(architecture, weights[f"{HEAD}.weight"].device)
        net.load_state_dict(weights)
        return net

    def copy(self) -> "Net":
        return Net.holding(self.architecture, self.state_dict())

    def forward(self, inputs: Tensor) -> Tensor:
        return self.activations(inputs)[-1]

    def activations(self, inputs: Tensor) -> list[Tensor]:
        """Of each hidden layer, and last the logits."""
        found = [self.normalize(inputs)]
        for layer in self.architecture.layers:
            found.append(self._hidden(layer, found[-1]))
        return [*found[1:], self.linear_part(HEAD, found[-1])]

    def _hidden(self, layer: Layer, below: Tensor) -> Tensor:
        if not (self.training and layer.kernel and layer.pool) or self.architecture.batch_norm:
            return self.activate(layer, self.linear_part(layer.name, below))
        # The bias commutes with pooling too, and summing its gradient is slow on a large map.
        conv = getattr(self, layer.name)
        pooled = F.max_pool2d(F.conv2d(below, conv.weight, None, 1, conv.padding), 2)
        return (pooled + conv.bias.to(pooled.dtype)[:, None, None]).relu_()

    def normalize(self, inputs: Tensor) -> Tensor:
        if self.architecture.mean:
            inputs = (inputs - self.mean) / self.std
        if not self.architecture.layers[0].kernel:
            return inputs
        # Convs and pools are faster channels-last. vmap refuses that memory format by name.
        return inputs.movedim(1, -1).clone(memory_format=torch.contiguous_format).movedim(-1, 1)

    def flatten(self, hidden: Tensor) -> Tensor:
        """What a linear layer sees of the layer below."""
        pooled = self.architecture.global_pool and hidden.dim() == 4
        return hidden.mean((2, 3)) if pooled else hidden.flatten(1)

    def linear_part(self, name: str, hidden: Tensor) -> Tensor:
        module: Any = getattr(self, name)
        return module(self.flatten(hidden) if isinstance(module, nn.Linear) else hidden)

    def activate(self, layer: Layer, hidden: Tensor) -> Tensor:
        if self.architecture.batch_norm:
            hidden = getattr(self, f"{layer.name}_norm")(hidden)
        # Pooling commutes with the ReLU, and leaves it a quarter of the work.
        return F.relu(F.max_pool2d(hidden, 2) if layer.pool else hidden)


def count_parameters(net: nn.Module) -> int:
    return sum(parameter.numel() for parameter in net.parameters())


def weights_of(net: nn.Module) -> dict[str, Tensor]:
    """A snapshot of the parameters by name."""
    return {name: parameter.detach().clone() for name, parameter in net.named_parameters()}
