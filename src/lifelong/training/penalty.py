"""The penalties of Eq. 5 and 8, applied in closed form outside autograd."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from lifelong.checkpoint import Tensors
from lifelong.training.layout import Layout


@dataclass(frozen=True)
class Penalty:
    """strength/2 · Σ importance·(θ − anchor)² + l21 · Σ √(θ² + anchor²) + l1 · Σ |θ|

    Everything is keyed by parameter name; an absent name counts as zero.
    """

    anchor: Tensors = field(default_factory=dict)
    importance: Tensors = field(default_factory=dict)
    strength: float = 0
    l1: float = 0
    l21: float = 0
    # The quadratic term is diagonal after each axis of a parameter is rotated by these.
    bases: dict[str, list[Tensor]] = field(default_factory=dict)
    # Eq. 8: one at inherited weights. Then l1 acts on the new ones only, and l21 on the others.
    inherited: Tensors | None = None


def rotate(tensor: Tensor, bases: Sequence[Tensor], out: Tensor) -> Tensor:
    """Multiply each axis by its matrix, or with one matrix the first axis only.

    All have a leading axis of networks.
    """
    if not bases:
        return out.copy_(tensor)
    *earlier, last = bases
    nets, size = last.shape[:2]
    if not earlier:
        torch.bmm(last.mT, tensor.reshape(nets, size, -1), out=out.view(nets, size, -1))
        return out
    for basis in earlier:
        # Contracting the first axis puts it last, so a full round restores the order, copy-free.
        tensor = tensor.reshape(nets, basis.shape[1], -1).mT.bmm(basis)
    torch.bmm(tensor.view(nets, size, -1).mT, last, out=out.view(nets, -1, size))
    return out


class Proximal:
    """Penalties on the rows of a layout. The optimiser moves `position`, between the two calls."""

    def __init__(self, layout: Layout, penalties: Sequence[Penalty]) -> None:
        self.layout = layout
        self.position = self.weights = layout.weights
        self.origin: Tensor | None = None  # the weights at position zero, in its coordinates
        self.anchor = layout.flatten([p.anchor for p in penalties])
        self.stiffness = layout.flatten([p.importance for p in penalties])
        self.stiffness *= layout.column([p.strength for p in penalties])
        self.scratch, self.one = torch.empty_like(self.weights), layout.constant(1)
        self.l1 = self.l21 = None
        if any(p.l1 for p in penalties):
            new = [{} if p.inherited is None else p.inherited for p in penalties]
            self.l1 = layout.column([p.l1 for p in penalties]) * (1 - layout.flatten(new))
        if any(p.l21 for p in penalties):
            everything = dict.fromkeys(layout.shapes, 1.0)
            old = [everything if p.inherited is None else p.inherited for p in penalties]
            self.l21 = layout.column([p.l21 for p in penalties]) * layout.flatten(old)
            self.anchor_square = self.anchor.square() + 1e-12

    def add_gradient(self, gradient: Tensor) -> Tensor:
        """The gradient for the optimiser, with that of the l2,1 term, which is smooth."""
        if self.l21 is not None:
            norms = torch.addcmul(self.anchor_square, self.weights, self.weights, out=self.scratch)
            gradient.addcmul_(norms.rsqrt_().mul_(self.weights), self.l21)
        return gradient

    def settle(self, step: Tensor) -> None:
        """The exact minimiser of the quadratic and l1 terms plus |θ − θ_now|² / (2·step)."""
        shrink = self._shrink(step)
        torch.addcdiv(self.anchor, self.weights.sub_(self.anchor), shrink, out=self.weights)
        if self.l1 is not None:
            threshold = torch.div(self.l1, shrink, out=shrink).mul_(step)
            self.weights.sub_(self.weights.clamp(-threshold, threshold))

    def _shrink(self, step: Tensor) -> Tensor:
        return torch.addcmul(self.one, self.stiffness, step, out=self.scratch)


class RotatedProximal(Proximal):
    """Trains θ − anchor in the bases, where the quadratic term is diagonal.

    The weights are derived from it afresh at each step, so rounding in the rotations never adds up.
    """

    def __init__(
        self, layout: Layout, penalties: Sequence[Penalty], factors: Tensor | None = None
    ) -> None:
        """A rate for each weight has no meaning in the bases, so `factors` scale its change."""
        super().__init__(layout, penalties)
        self.factors = factors
        self.bases = [
            [
                torch.stack(axis)
                for axis in zip(*(p.bases.get(n, ()) for p in penalties), strict=True)
            ]
            for n in layout.shapes
        ]
        self.inverses = [[basis.mT for basis in own] for own in self.bases]
        # `rotate` transposes a lone matrix, and is twice as fast if that leaves it contiguous.
        self.bases = [
            [b.mT.contiguous().mT if len(own) == 1 else b for b in own] for own in self.bases
        ]
        self.parts = list(layout.views(self.scratch).values())
        self.origin = self._rotate(self.anchor).clone()
        self.position = self._rotate(self.weights - self.anchor).clone()
        self.positions = list(layout.views(self.position).values())

    def add_gradient(self, gradient: Tensor) -> Tensor:
        if self.l1 is not None:  # its threshold has no closed form in another basis
            gradient.addcmul_(self.weights.sign(), self.l1)
        return self._rotate(super().add_gradient(gradient))

    def settle(self, step: Tensor) -> None:
        self.position.div_(self._shrink(step))
        for arguments in zip(self.positions, self.inverses, self.parts, strict=True):
            rotate(*arguments)
        if self.factors is None:
            torch.add(self.anchor, self.scratch, out=self.weights)
        else:
            self.weights.lerp_(self.scratch.add_(self.anchor), self.factors)
            self.position.copy_(self._rotate(self.weights - self.anchor))

    def _rotate(self, flat: Tensor) -> Tensor:
        for arguments in zip(self.layout.views(flat).values(), self.bases, self.parts, strict=True):
            rotate(*arguments)
        return self.scratch
