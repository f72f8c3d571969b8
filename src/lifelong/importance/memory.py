"""What consolidation keeps of all past tasks: one Fisher, whose size never grows."""

import math
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors, nest, part
from lifelong.data.examples import Examples
from lifelong.importance.diagonal import mean_size
from lifelong.importance.signals import Probe, Signals, fisher_probe
from lifelong.nets.network import count_parameters, trainable, weights_of
from lifelong.settings import Count, Settings
from lifelong.training.device import precision
from lifelong.training.penalty import Penalty, rotate

LARGEST_FACTOR = 7  # times the network's parameters; keeps a memory under ten times its bytes
# channels: R-EWC's, which rotates a conv's channels but not its kernel
Basis = Literal["diagonal", "channels", "kronecker"]


class Importance(Settings):
    basis: Basis = "diagonal"
    examples: Count | None = None  # a sample of this size stands for a task


@dataclass(frozen=True)
class Memory:
    """The Fisher summed over tasks, as its diagonal in each layer's Kronecker eigenbasis.

    A basis and its eigenvalues stand for the factor. With no bases this is plain EWC.
    """

    diagonal: Tensors = field(default_factory=dict)  # by parameter
    bases: dict[str, list[Tensor]] = field(default_factory=dict)  # by layer: out, in, kernel
    eigenvalues: dict[str, list[Tensor]] = field(default_factory=dict)

    def updated(self, net: nn.Module, examples: Examples, how: Importance, seed: int) -> "Memory":
        """This memory with one more task in it."""
        if not trainable(net):
            return self
        bases: dict[str, list[Tensor]] = {}
        eigenvalues: dict[str, list[Tensor]] = {}
        past, probe = self.grown(net), fisher_probe(seed, examples.device)
        largest = LARGEST_FACTOR * count_parameters(net) if how.basis == "kronecker" else math.inf
        with precision(examples.device):
            signals = Signals(net, examples.sample(how.examples, seed))
            each = {} if how.basis == "diagonal" else _factors(signals, probe, largest, past.bases)
            for layer, factors in each.items():
                if how.basis == "channels" and len(factors) == 3:
                    factors[2] = factors[2].diag().diag()
                eigenvalues[layer], bases[layer] = past._decompose(layer, factors)
            new = mean_size(signals, probe, torch.square, bases)
            return Memory(added(past.in_bases(bases), new), bases, eigenvalues)

    def grown(self, net: nn.Module) -> "Memory":
        """With the rows that the head has gained, which no past task needs."""
        diagonal, bases, eigenvalues = dict(self.diagonal), dict(self.bases), dict(self.eigenvalues)
        for name, parameter in net.named_parameters():
            if name not in diagonal or diagonal[name].shape == parameter.shape:
                continue
            more, layer = len(parameter) - len(diagonal[name]), name.removesuffix(".weight")
            diagonal[name] = F.pad(diagonal[name], (0, 0) * (parameter.dim() - 1) + (0, more))
            if layer in bases:
                outputs, *inputs = bases[layer]
                identity = torch.eye(more, device=outputs.device)
                bases[layer] = [torch.block_diag(outputs, identity), *inputs]
                eigenvalues[layer] = [
                    F.pad(eigenvalues[layer][0], (0, more)),
                    *eigenvalues[layer][1:],
                ]
        return Memory(diagonal, bases, eigenvalues)

    def in_bases(self, bases: dict[str, list[Tensor]]) -> Tensors:
        """The diagonal of the same matrix in other bases; a layer without is not rotated."""
        moved = dict(self.diagonal)
        starts, targets = self._by_parameter(self.bases), self._by_parameter(bases)
        for name in starts | targets:
            changes = [b.T for b in starts[name]] if name in starts else targets[name]
            if name in starts and name in targets:
                changes = [back @ t for back, t in zip(changes, targets[name], strict=True)]
            values, squares = moved[name][None], [change.square()[None] for change in changes]
            moved[name] = rotate(values, squares, values.new_empty(values.shape))[0]
        return moved

    def penalty(self, net: nn.Module, strength: float, l1: float = 0, l21: float = 0) -> Penalty:
        """Anchored at the network's present weights."""
        own = self.grown(net)
        bases = own._by_parameter(own.bases)
        return Penalty(weights_of(net), own.diagonal, strength, l1, l21, bases)

    def tensors(self) -> Tensors:
        tensors = nest("diagonal", self.diagonal)
        for kind, layers in (("bases", self.bases), ("eigenvalues", self.eigenvalues)):
            for layer, axes in layers.items():
                tensors |= {f"{kind}/{layer}/{axis}": values for axis, values in enumerate(axes)}
        return tensors

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Memory":
        def by_layer(kind: str) -> dict[str, list[Tensor]]:
            layers: dict[str, list[Tensor]] = {}
            for name, values in sorted(part(kind, tensors).items()):
                layers.setdefault(name.rpartition("/")[0], []).append(values)
            return layers

        return cls(part("diagonal", tensors), by_layer("bases"), by_layer("eigenvalues"))

    def _by_parameter(self, bases: dict[str, list[Tensor]]) -> dict[str, list[Tensor]]:
        both = {f"{layer}.weight": axes for layer, axes in bases.items()}
        both |= {f"{layer}.bias": axes[:1] for layer, axes in bases.items()}
        return {name: axes for name, axes in both.items() if name in self.diagonal}

    def _decompose(self, layer: str, factors: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Eigenvalues and bases of a layer's factors, summed with those of the past tasks."""
        if layer in self.bases:
            past = zip(factors, self.bases[layer], self.eigenvalues[layer], strict=True)
            factors = [factor + (basis * values) @ basis.T for factor, basis, values in past]
        pairs = [torch.linalg.eigh(factor.double()) for factor in factors]
        return [p[0].float() for p in pairs], [p[1].float().contiguous() for p in pairs]


def added(old: Tensors, new: Tensors) -> Tensors:
    return old | {name: values + old.get(name, 0) for name, values in new.items()}


def _factors(
    signals: Signals, probe: Probe, largest: float, past: dict[str, list[Tensor]]
) -> dict[str, list[Tensor]]:
    """Second moments along each axis of each layer's weight.

    A conv's input factor is kept as its two partial traces, channels ⊗ kernel: whole, that of a
    5×5 conv on 256 channels would take 160 MB. So is any other with over `largest` entries.
    """
    totals: dict[str, list[Tensor]] = {}
    for _, _, layers in signals.batches(probe):
        for layer, signal in layers.items():
            if signal.elementwise:
                continue
            if layer in past:  # whatever `largest` has become, as the head grew
                signal = signal.with_input_axes(*map(len, past[layer][1:]))
            elif signal.inputs.dim() == 3 and (size := signal.inputs.shape[2]) ** 2 > largest:
                side = max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
                signal = signal.with_input_axes(size // side, side)
            inputs = [signal.inputs.movedim(axis, -1) for axis in range(2, signal.inputs.dim())]
            rows = [axis.flatten(0, -2) for axis in (signal.errors, *inputs)]
            so_far = totals.get(layer) or [own.new_zeros(()) for own in rows]
            totals[layer] = [own.T @ own + total for own, total in zip(rows, so_far, strict=True)]
    return {
        layer: [total / len(signals.examples) for total in own] for layer, own in totals.items()
    }
