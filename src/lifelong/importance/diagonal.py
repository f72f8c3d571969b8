"""Means of per-example gradients' squares (Fisher) or sizes (MAS), in one batched pass."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.importance.signals import Probe, Signal, fisher_probe, output_norm_probe, signals
from lifelong.training.evaluation import evaluating

Size = Callable[[Tensor], Tensor]  # torch.square or torch.abs: size(a·b) = size(a)·size(b)


def fisher(net: nn.Module, examples: Examples, seed: int) -> Tensors:
    """The diagonal of the true Fisher information, by parameter name."""
    return mean_size(net, examples, fisher_probe(seed, examples.device), torch.square)


def mas(net: nn.Module, examples: Examples) -> Tensors:
    """Memory Aware Synapses: how much each weight moves the squared norm of the outputs."""
    return mean_size(net, examples, output_norm_probe, torch.abs)


def mean_size(
    net: nn.Module,
    examples: Examples,
    probe: Probe,
    size: Size,
    bases: Mapping[str, list[Tensor]] | None = None,
) -> Tensors:
    """The mean size of per-example gradients; for the layers in `bases`, in those bases."""
    trained = {name: p for name, p in net.named_parameters() if p.requires_grad}
    totals = {name: torch.zeros_like(p) for name, p in trained.items()}
    for batch, vectors, layers in signals(net, examples, probe):
        sums = {}
        for layer, signal in layers.items():
            turned = _turned(signal, bases[layer]) if bases and layer in bases else signal
            sums[f"{layer}.weight"] = _weight_sum(turned, size)
            sums[f"{layer}.bias"] = size(turned.errors.sum(1)).sum(0)
        if others := {name: p.detach() for name, p in trained.items() if name not in sums}:
            sums |= _by_vmap(net, others, batch.inputs, vectors, size)
        for name, total in totals.items():
            total += sums[name].view_as(total)
    return {name: total / len(examples) for name, total in totals.items()}


def _turned(signal: Signal, bases: list[Tensor]) -> Signal:
    inputs = signal.with_input_axes(*map(len, bases[1:])).inputs @ bases[-1]
    if len(bases) == 3:
        inputs = (inputs.mT.contiguous() @ bases[1]).mT  # one product, not one for each patch
    return Signal(inputs, signal.errors @ bases[0])


def _weight_sum(signal: Signal, size: Size) -> Tensor:
    inputs, errors = signal.inputs.flatten(2), signal.errors
    if signal.elementwise:
        return size((inputs * errors).sum(1)).sum(0)
    if inputs.shape[1] == 1:  # one position: no example's gradient has to be formed
        return size(errors[:, 0]).T @ size(inputs[:, 0])
    return size(errors.mT @ inputs).sum(0)


def _by_vmap(
    net: nn.Module, weights: Tensors, inputs: Tensor, vectors: Tensor, size: Size
) -> Tensors:
    """For parameters with no closed form, such as those of attention or depthwise convs."""

    # Each module once: torch's own tying would swap a layer with two names twice, and lose it.
    names = {id(p): name for name, p in net.named_parameters() if name in weights}
    places = {
        place: names[id(p)]
        for prefix, module in net.named_modules()
        for place, p in module.named_parameters(prefix, recurse=False)
        if id(p) in names
    }

    def projection(own: Tensors, one: Tensor, vector: Tensor) -> Tensor:
        placed = {place: own[name] for place, name in places.items()}
        logits = torch.func.functional_call(net, placed, (one[None],), tie_weights=False)
        return (logits * vector).sum()

    with evaluating(net), torch.no_grad():
        each = torch.func.vmap(torch.func.grad(projection), (None, 0, 0))(weights, inputs, vectors)
    return {name: size(gradients).sum(0) for name, gradients in each.items()}
