"""Rotating a small batch's activations at each step, in place of a dense network's weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from lifelong.nets.model import Model
from lifelong.training.fast.dense import Dense
from lifelong.training.fit import Fit
from lifelong.training.penalty import rotate

LEAST_RATIO = 4  # of a layer's units to the examples in a batch, for it to pay


@contextmanager
def signals_rotated(fit: Fit) -> Iterator[Fit]:
    """The same training under a diagonal penalty. Inside the block, W is held as Uᵀ·W·V."""
    if not (fit.penalty and _pays(fit)):
        yield fit
        return
    bases, anchor = fit.penalty.bases, fit.penalty.anchor
    rotated = {name: _turned(anchor[name], own) for name, own in bases.items()}
    weights = {name: fit.net.get_parameter(name) for name in bases}
    # Only the distance from the anchor is rotated, so what did not move is not rounded.
    for name, weight in weights.items():
        weight.data = rotated[name] + _turned(weight.data - anchor[name], bases[name])
    try:
        penalty = replace(fit.penalty, anchor=anchor | rotated, bases={})
        yield replace(fit, penalty=penalty, bases=bases)
    finally:
        for name, weight in weights.items():
            back = [basis.T for basis in bases[name]]
            weight.data = anchor[name] + _turned(weight.data - rotated[name], back)


def _pays(fit: Fit) -> bool:
    net, penalty, training = fit.net, fit.penalty, fit.training
    if not (penalty and isinstance(net, Model) and fit.regular and Dense.suits(fit)):
        return False
    # These need the weights unrotated.
    if penalty.l1 or penalty.l21 or training.layer_decay != 1 or training.head_rate != 1:
        return False
    whole = all(0 < len(penalty.bases.get(f"{name}.weight", ())) <= 2 for name in net.layer_names)
    narrowest = min(layer.width for layer in net.stack.architecture.layers)
    return whole and narrowest >= LEAST_RATIO * fit.batch


def _turned(tensor: Tensor, bases: Sequence[Tensor]) -> Tensor:
    out = torch.empty(1, *tensor.shape, device=tensor.device)
    return rotate(tensor[None], [basis[None] for basis in bases], out)[0]
