"""Each layer's inputs and output gradients, from which per-example gradients follow."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.training.evaluation import batch_size, evaluating
from lifelong.training.objective import chances

# From a batch's logits, the vector that each example sends back through the network.
Probe = Callable[[Tensor, Batch], Tensor]
# Times smaller than in evaluation: patches repeat every input, and each example has a gradient.
CONV_BATCH = {"cpu": 32, "cuda": 8}


def fisher_probe(seed: int, device: torch.device) -> Probe:
    """Random vectors whose covariance is that of the logit gradient under the model's own labels.

    So the squared gradient is the true Fisher in expectation. Drawing one label would do too, but
    a confident model nearly always draws its favourite, and that estimate is far noisier.
    """
    generator = torch.Generator(device).manual_seed(seed)

    def probe(logits: Tensor, batch: Batch) -> Tensor:
        chance = chances(batch.own(logits))
        signs = torch.empty_like(chance).bernoulli_(generator=generator) * 2 - 1
        spread = signs * chance.sqrt()
        return spread - chance * spread.sum(1, keepdim=True)

    return probe


def output_norm_probe(logits: Tensor, batch: Batch) -> Tensor:
    """The gradient of the squared norm of the outputs, for MAS."""
    return 2 * (logits if batch.foreign is None else logits.masked_fill(batch.foreign, 0))


@dataclass(frozen=True)
class Signal:
    """The weight gradient of example n is Σ over positions of errors[n] ⊗ inputs[n]."""

    inputs: Tensor  # [example, position, input], and for convs a last axis of kernel offsets
    errors: Tensor  # [example, position, output]
    elementwise: bool = False  # a normalisation's scale: the product is not an outer one

    def with_input_axes(self, *sizes: int) -> "Signal":
        return Signal(self.inputs.flatten(2).unflatten(2, sizes), self.errors)


def signals(
    net: nn.Module, examples: Examples, probe: Probe
) -> Iterator[tuple[Batch, Tensor, dict[str, Signal]]]:
    """Each batch, its probe vectors, and the signals of the layers that have a closed form."""
    uses = Counter(id(p) for _, p in net.named_parameters(remove_duplicate=False))
    layers = {
        name: module
        for name, module in net.named_modules()
        if name and _has_closed_form(module)
        if all(p.requires_grad and uses[id(p)] == 1 for p in module.parameters())
    }
    convolves = any(isinstance(module, nn.Conv2d) for module in net.modules())
    smaller = CONV_BATCH[examples.device.type] if convolves else 1
    for batch in examples.batches(max(1, batch_size(examples) // smaller)):
        logits, calls = _record(net, layers, batch.inputs)
        vectors = probe(logits.detach(), batch)
        once = {
            name: own[0]
            for name, own in calls.items()
            if len(own) == 1 and _examples_come_first(layers[name], own[0][0], len(logits))
        }
        ends = [output for _, output in once.values()]
        with torch.enable_grad():  # a scalar, since handing autograd the vectors imports sympy
            sent = (logits * vectors).sum()
        errors = torch.autograd.grad(sent, ends, materialize_grads=True) if ends else ()
        pairs = zip(once.items(), errors, strict=True)
        yield batch, vectors, {n: _signal(layers[n], x.detach(), e) for (n, (x, _)), e in pairs}


def _has_closed_form(module: nn.Module) -> bool:
    if "weight" not in dict(module.named_parameters(recurse=False)):
        return False
    forward = type(module).forward
    if isinstance(module, nn.Conv2d) and forward is nn.Conv2d.forward:
        plain = module.groups == 1 and module.dilation == (1, 1) and module.padding_mode == "zeros"
        return plain and not isinstance(module.padding, str)
    if forward is nn.BatchNorm2d.forward:  # that of BatchNorm1d too
        return bool(module.track_running_stats)
    return forward is nn.Linear.forward


def _examples_come_first(module: nn.Module, inputs: Tensor, count: int) -> bool:
    """A linear layer may be given the sequence first; where sizes cannot tell, assume nothing."""
    ambiguous = isinstance(module, nn.Linear) and count in inputs.shape[1:-1]
    return len(inputs) == count and not ambiguous


def _record(
    net: nn.Module, layers: dict[str, nn.Module], inputs: Tensor
) -> tuple[Tensor, dict[str, list[tuple[Tensor, Tensor]]]]:
    calls: dict[str, list[tuple[Tensor, Tensor]]] = {name: [] for name in layers}

    def hook(name: str) -> Callable[..., Tensor]:
        def note(module: nn.Module, arguments: tuple[Tensor], output: Tensor) -> Tensor:
            calls[name].append((arguments[0], output))
            return output.clone()  # an in-place ReLU must not touch what was noted

        return note

    handles = [module.register_forward_hook(hook(name)) for name, module in layers.items()]
    try:
        with evaluating(net), torch.enable_grad():
            return net(inputs), calls
    finally:
        for handle in handles:
            handle.remove()


def _signal(module: Any, inputs: Tensor, errors: Tensor) -> Signal:
    count = len(inputs)
    if isinstance(module, nn.Linear):
        inputs, errors = (t.reshape(count, -1, t.shape[-1]) for t in (inputs, errors))
        return Signal(inputs, errors)
    errors = errors.reshape(count, errors.shape[1], -1).mT
    if isinstance(module, nn.Conv2d):
        above, left = map(int, module.padding)
        patches = F.pad(inputs, (left, left, above, above))
        for axis in (0, 1):
            patches = patches.unfold(2 + axis, module.kernel_size[axis], module.stride[axis])
        patches = patches.permute(0, 2, 3, 1, 4, 5)
        return Signal(patches.reshape(count, errors.shape[1], inputs.shape[1], -1), errors)
    normal = F.batch_norm(inputs, module.running_mean, module.running_var, eps=module.eps)
    return Signal(normal.reshape(count, inputs.shape[1], -1).mT, errors, elementwise=True)
