"""Each layer's inputs and output gradients, from which per-example gradients follow."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch, Examples, masked
from lifelong.nets.network import evaluating, trainable
from lifelong.training.evaluation import batch_size
from lifelong.training.fast.attention import plain_attention
from lifelong.training.objective import softmax

# From a batch's logits, the vector that each example sends back through the network.
Probe = Callable[[Tensor, Batch], Tensor]
# Times smaller than in evaluation: patches repeat every input, and each example has a gradient.
CONV_BATCH = {"cpu": 32, "cuda": 8}
FEWEST = 8  # examples in a batch, if evaluation takes as many


def fisher_probe(seed: int, device: torch.device) -> Probe:
    """Random vectors whose covariance is that of the logit gradient under the model's own labels.

    So the squared gradient is the true Fisher in expectation. Drawing one label would do too, but
    a confident model nearly always draws its favourite, and that estimate is far noisier.
    """
    generator = torch.Generator(device).manual_seed(seed)

    def probe(logits: Tensor, batch: Batch) -> Tensor:
        probabilities = softmax(batch.masked(logits))
        signs = torch.empty_like(probabilities).bernoulli_(generator=generator) * 2 - 1
        spread = signs * probabilities.sqrt()
        return spread - probabilities * spread.sum(1, keepdim=True)

    return probe


def output_norm_probe(logits: Tensor, batch: Batch) -> Tensor:
    """The gradient of the squared norm of the outputs, for MAS."""
    return 2 * masked(logits, batch.mask, 0)


@dataclass(frozen=True)
class Signal:
    """The weight gradient of example n is Σ over positions of errors[n] ⊗ inputs[n]."""

    inputs: Tensor  # [example, position, input], and for convs a last axis of kernel offsets
    errors: Tensor  # [example, position, output]
    elementwise: bool = False  # a normalisation's scale: the product is not an outer one

    def with_input_axes(self, *sizes: int) -> "Signal":
        return Signal(self.inputs.flatten(2).unflatten(2, sizes), self.errors)

    def weight_gradients(self) -> Tensor:
        inputs = self.inputs.flatten(2)
        return (inputs * self.errors).sum(1) if self.elementwise else self.errors.mT @ inputs

    def bias_gradients(self) -> Tensor:
        return self.errors.sum(1)


@dataclass(frozen=True)
class Call:
    module: Any
    inputs: Tensor
    errors: Tensor


class Signals:
    """Those of the layers that have a closed form. A layer is all that shares one weight.

    Shapes alone cannot tell which axis of a layer's inputs holds the examples, nor whether its
    weight is also used elsewhere. So each form is first checked against autograd.
    """

    def __init__(self, net: nn.Module, examples: Examples, mixed: bool = False) -> None:
        """If `mixed`, the signals are in bfloat16. The check never is."""
        self.net, self.examples, self.mixed = net, examples, mixed
        names = {id(p): name for name, p in trainable(net).items() if name.endswith(".weight")}
        self.layers = {
            module: names[id(module._parameters.get("weight"))].removesuffix(".weight")
            for module in net.modules()
            if _may_have_closed_form(module) and id(module._parameters.get("weight")) in names
        }
        self.axes: dict[str, int] = {}  # by layer, where its examples lie
        self.covered: set[str] = set()  # the parameters whose gradients the signals give
        if self.layers:
            self._check()

    def batches(self, probe: Probe) -> Iterator[tuple[Batch, Tensor, dict[str, Signal]]]:
        """Each batch, its probe vectors, and each layer's signal."""
        convolves = any(isinstance(module, nn.Conv2d) for module in self.net.modules())
        smaller = CONV_BATCH[self.examples.device.type] if convolves else 1
        size = batch_size(self.net, self.examples)
        for batch in self.examples.batches(max(min(size, FEWEST), size // smaller)):
            with torch.autocast(batch.inputs.device.type, torch.bfloat16, self.mixed):
                vectors, calls = self._calls(batch, probe)
            signals = {n: _signal(calls[n], axis, len(vectors)) for n, axis in self.axes.items()}
            yield batch, vectors, signals

    def _check(self) -> None:
        draws, device = torch.Generator().manual_seed(0), self.examples.device
        rows = torch.tensor([0, len(self.examples) - 1], device=device)
        one, pair = self.examples.batch(rows[:1]), self.examples.batch(rows)
        vectors, calls = self._calls(pair, lambda z, _: torch.randn(z.shape, generator=draws).to(z))
        expected = autograd_gradients(self.net, trainable(self.net), one.inputs, vectors[:1])
        for layer, alone in self._calls(one, lambda *_: vectors[:1])[1].items():
            if (axis := _example_axis(alone, calls[layer])) is None:
                continue
            signal, weight = _signal(calls[layer], axis, 2), f"{layer}.weight"
            if not _agree(signal.weight_gradients()[0], expected[weight], signal.errors):
                continue
            self.axes[layer] = axis
            self.covered.add(weight)
            bias, found = f"{layer}.bias", signal.bias_gradients()[0]
            if bias in expected and _agree(found, expected[bias], signal.errors):
                self.covered.add(bias)

    def _calls(self, batch: Batch, probe: Probe) -> tuple[Tensor, dict[str, list[Call]]]:
        seen: list[tuple[nn.Module, Tensor, Tensor]] = []

        def note(module: nn.Module, arguments: tuple[Tensor, ...], output: Tensor) -> Tensor:
            if arguments and output.requires_grad:
                seen.append((module, arguments[0].detach(), output))
            return output.clone()  # an in-place ReLU must not touch what was noted

        with ExitStack() as hooks, evaluating(self.net), torch.enable_grad():
            hooks.enter_context(plain_attention(self.net, batch.inputs.device))
            for module in self.layers:
                hooks.enter_context(module.register_forward_hook(note, prepend=True))
            logits = self.net(batch.inputs)
            vectors = probe(logits.detach(), batch)
            sent = (logits * vectors).sum()  # handing autograd the vectors would import sympy
        ends = [output for *_, output in seen]
        errors = torch.autograd.grad(sent, ends, materialize_grads=True) if ends else ()
        calls = defaultdict(list)
        for (module, given, _), error in zip(seen, errors, strict=True):
            calls[self.layers[module]].append(Call(module, given, error))
        return vectors, calls


def autograd_gradients(
    net: nn.Module, parameters: Mapping[str, Tensor], inputs: Tensor, vectors: Tensor
) -> Tensors:
    """Of the vectors' product with the logits, for the named parameters."""
    with evaluating(net), torch.enable_grad():
        sent = (net(inputs) * vectors).sum()
    found = torch.autograd.grad(sent, list(parameters.values()), materialize_grads=True)
    return dict(zip(parameters, found, strict=True))


def _may_have_closed_form(module: nn.Module) -> bool:
    forward = type(module).forward
    if isinstance(module, nn.Conv2d) and forward is nn.Conv2d.forward:
        plain = module.groups == 1 and module.dilation == (1, 1) and module.padding_mode == "zeros"
        return plain and not isinstance(module.padding, str)
    if forward is nn.BatchNorm2d.forward:  # that of BatchNorm1d too
        return bool(module.track_running_stats)
    if isinstance(module, nn.LayerNorm):
        return len(module.normalized_shape) == 1
    return forward is nn.Linear.forward


def _example_axis(alone: list[Call], paired: list[Call]) -> int | None:
    """The one axis that doubles, in every call, from one example to two."""
    if len(alone) != len(paired):
        return None
    growths = {
        tuple(two / one for one, two in zip(a.inputs.shape, b.inputs.shape, strict=False))
        for a, b in zip(alone, paired, strict=True)
    }
    axes = {own.index(2) if sorted(own) == [1] * (len(own) - 1) + [2] else None for own in growths}
    channels_last = all(
        call.inputs.shape[-1] == len(call.module.weight)
        for call in paired
        if isinstance(call.module, nn.LayerNorm)
    )
    return axes.pop() if len(axes) == 1 and channels_last else None


def _agree(found: Tensor, expected: Tensor, errors: Tensor) -> bool:
    """Up to rounding, which the errors' size bounds where they cancel."""
    gap = (found.view_as(expected) - expected).norm()
    return bool(gap <= 1e-3 * expected.norm() + 1e-5 * errors.norm())


def _signal(calls: list[Call], axis: int, count: int) -> Signal:
    """The positions of all calls, end to end."""
    each = [
        _one_signal(call.module, call.inputs.movedim(axis, 0), call.errors.movedim(axis, 0), count)
        for call in calls
    ]
    if len(each) == 1:
        return each[0]
    inputs, errors = torch.cat([s.inputs for s in each], 1), torch.cat([s.errors for s in each], 1)
    return Signal(inputs, errors, each[0].elementwise)


def _one_signal(module: Any, inputs: Tensor, errors: Tensor, count: int) -> Signal:
    if isinstance(module, nn.Linear | nn.LayerNorm):
        if scales := isinstance(module, nn.LayerNorm):
            inputs = F.layer_norm(inputs, inputs.shape[-1:], eps=float(module.eps))
        inputs, errors = (t.reshape(count, -1, t.shape[-1]) for t in (inputs, errors))
        return Signal(inputs, errors, scales)
    errors = errors.movedim(1, -1).reshape(count, -1, errors.shape[1])
    if isinstance(module, nn.Conv2d):
        above, left = map(int, module.padding)
        patches = F.pad(inputs, (left, left, above, above))
        for axis in (0, 1):
            patches = patches.unfold(2 + axis, module.kernel_size[axis], module.stride[axis])
        patches = patches.permute(0, 2, 3, 1, 4, 5)
        return Signal(patches.reshape(count, errors.shape[1], inputs.shape[1], -1), errors)
    inputs = inputs.to(module.running_mean.dtype)
    normal = F.batch_norm(inputs, module.running_mean, module.running_var, eps=module.eps)
    return Signal(normal.movedim(1, -1).reshape(errors.shape), errors, elementwise=True)
