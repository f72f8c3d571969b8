"""Means of per-example gradients' squares (Fisher) or sizes (MAS), in one batched pass."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.importance.signals import (
    Probe,
    Signal,
    Signals,
    autograd_gradients,
    fisher_probe,
    output_norm_probe,
)
from lifelong.nets.network import trainable
from lifelong.training.device import precision

Size = Callable[[Tensor], Tensor]  # torch.square or torch.abs: size(a·b) = size(a)·size(b)


def fisher(net: nn.Module, examples: Examples, seed: int) -> Tensors:
    """The diagonal of the true Fisher information, by parameter name."""
    return mean_size(Signals(net, examples), fisher_probe(seed, examples.device), torch.square)


def mas(net: nn.Module, examples: Examples) -> Tensors:
    """Memory Aware Synapses: how much each weight moves the squared norm of the outputs."""
    with precision(examples.device):
        return mean_size(Signals(net, examples), output_norm_probe, torch.abs)


def mean_size(
    signals: Signals, probe: Probe, size: Size, bases: Mapping[str, list[Tensor]] | None = None
) -> Tensors:
    """The mean size of per-example gradients; for the layers in `bases`, in those bases."""
    net, bases = signals.net, bases or {}
    totals = {name: torch.zeros_like(parameter) for name, parameter in trainable(net).items()}
    others = {name: p for name, p in trainable(net).items() if name not in signals.covered}
    for batch, vectors, layers in signals.batches(probe):
        for layer, signal in layers.items():
            own = _rotated(signal, bases[layer]) if layer in bases else signal
            weight, bias = f"{layer}.weight", f"{layer}.bias"
            totals[weight] += _weight_sum(own, size).view(totals[weight].shape)
            if bias in signals.covered:
                totals[bias] += size(own.bias_gradients()).sum(0)
        # What has no closed form, such as a grouped conv or an embedding, goes one by one.
        for one in zip(batch.inputs.split(1), vectors.split(1), strict=True) if others else ():
            for name, gradient in autograd_gradients(net, others, *one).items():
                layer = name.removesuffix(".bias")
                totals[name] += size(gradient @ bases[layer][0] if layer in bases else gradient)
    return {name: total / len(signals.examples) for name, total in totals.items()}


def _rotated(signal: Signal, bases: list[Tensor]) -> Signal:
    inputs = signal.with_input_axes(*map(len, bases[1:])).inputs @ bases[-1]
    if len(bases) == 3:
        inputs = (inputs.mT.contiguous() @ bases[1]).mT  # one product, not one for each patch
    return Signal(inputs, signal.errors @ bases[0])


def _weight_sum(signal: Signal, size: Size) -> Tensor:
    if signal.inputs.shape[1] == 1 and not signal.elementwise:  # no gradient has to be formed
        return size(signal.errors[:, 0]).T @ size(signal.inputs[:, 0].flatten(1))
    return size(signal.weight_gradients()).sum(0)
