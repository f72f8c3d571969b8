"""Our own backbone: a plain stack of conv and linear layers."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.architecture import Architecture, Layer


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Left to `initialize`, which draws from a generator of its own."""


class Conv2d(nn.Conv2d):
    def reset_parameters(self) -> None:
        """Left to `initialize`, which draws from a generator of its own."""


def initialize(layer: nn.Linear | nn.Conv2d, gain: float, generator: torch.Generator) -> None:
    """Truncated normal weights; a gain of 2 is He's scale."""
    std = math.sqrt(gain / layer.weight.shape[1:].numel())
    nn.init.trunc_normal_(layer.weight, 0, std, -2 * std, 2 * std, generator)
    nn.init.zeros_(layer.get_parameter("bias"))


class Stack(nn.Module):
    """Parameters are named after their layer, as in `conv1.weight`. They start unset."""

    def __init__(self, architecture: Architecture, device: torch.device | str = "cpu") -> None:
        super().__init__()
        self.architecture = architecture
        width, *sides = architecture.shape
        if architecture.reduction != (1, 1):
            sides = [side // n for side, n in zip(sides, architecture.reduction, strict=True)]
        for layer in architecture.layers:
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
            if architecture.batch_norm:
                norm = nn.BatchNorm2d if layer.kernel else nn.BatchNorm1d
                self.add_module(f"{layer.name}_norm", norm(layer.width, device=device))
            width = layer.width
        self.width = width * math.prod(sides)  # of the features
        # Each layer's activations pass through one of these, for hooks to hear them.
        self.outputs = nn.ModuleDict({layer.name: nn.Identity() for layer in architecture.layers})

    @classmethod
    def fresh(cls, architecture: Architecture, generator: torch.Generator) -> "Stack":
        """On the CPU, so that the weights are the same on every device."""
        stack = cls(architecture)
        for module in stack.children():
            if isinstance(module, Linear | Conv2d):
                initialize(module, 2, generator)
        return stack

    def forward(self, inputs: Tensor) -> Tensor:
        return self.flatten(self.activations(inputs)[-1])

    def activations(self, inputs: Tensor, start: int = 0, stop: int | None = None) -> list[Tensor]:
        """The inputs of layer `start`, and then the outputs of each layer from there."""
        found = [inputs if start else self.arrange(inputs)]
        for layer in self.architecture.layers[start:stop]:
            found.append(self.outputs[layer.name](self._hidden(layer, found[-1])))
        return found

    def _hidden(self, layer: Layer, below: Tensor) -> Tensor:
        module = getattr(self, layer.name)
        if not (self.training and layer.kernel and layer.pool) or self.architecture.batch_norm:
            return self.activate(layer, module(below if layer.kernel else self.flatten(below)))
        # The bias commutes with pooling too, and summing its gradient is slow on a large map.
        pooled = F.max_pool2d(F.conv2d(below, module.weight, None, 1, module.padding), 2)
        return (pooled + module.bias.to(pooled.dtype)[:, None, None]).relu_()

    def arrange(self, inputs: Tensor) -> Tensor:
        """The inputs as the first layer takes them."""
        if self.architecture.reduction != (1, 1):
            inputs = F.avg_pool2d(inputs, self.architecture.reduction)
        if not self.architecture.layers[0].kernel:
            return inputs.flatten(1)
        # Convs and pools are faster channels-last. The exporter refuses that format by name.
        return inputs.movedim(1, -1).clone(memory_format=torch.contiguous_format).movedim(-1, 1)

    def flatten(self, hidden: Tensor) -> Tensor:
        """What a linear layer sees of the layer below."""
        pooled = self.architecture.global_pool and hidden.dim() == 4
        return hidden.mean((2, 3)) if pooled else hidden.flatten(1)

    def activate(self, layer: Layer, hidden: Tensor) -> Tensor:
        if self.architecture.batch_norm:
            hidden = getattr(self, f"{layer.name}_norm")(hidden)
        # Pooling commutes with the ReLU, and leaves it a quarter of the work.
        return F.relu(F.max_pool2d(hidden, 2) if layer.pool else hidden)
