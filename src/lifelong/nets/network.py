"""Small helpers for any module."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


def count_parameters(net: nn.Module) -> int:
    return sum(parameter.numel() for parameter in net.parameters())


def weights_of(net: nn.Module) -> dict[str, Tensor]:
    """A snapshot of the parameters by name."""
    return {name: parameter.detach().clone() for name, parameter in net.named_parameters()}


def trainable(net: nn.Module) -> dict[str, nn.Parameter]:
    return {name: p for name, p in net.named_parameters() if p.requires_grad}


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """A layer that holds copies of these."""
    layer = nn.Linear(1, 1, device="meta")
    layer.out_features, layer.in_features = weight.shape
    layer.weight, layer.bias = (
        nn.Parameter(t.detach().clone(memory_format=torch.contiguous_format))
        for t in (weight, bias)
    )
    return layer


@contextmanager
def evaluating(net: nn.Module) -> Iterator[None]:
    """Evaluation mode, so that BatchNorm statistics stay; each module's mode is put back."""
    modes = {module: module.training for module in net.modules()}
    net.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


@contextmanager
def seeded(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """For code that draws from torch's global stream, as dropout does. The stream is put back."""
    gpus = [device] if torch.device(device).type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield
