"""Rotating a dense network's inputs once, in place of its first layer's weights at every step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from lifelong.data.examples import Examples
from lifelong.nets.model import Model
from lifelong.training.evaluation import batch_size
from lifelong.training.fast.dense import Dense
from lifelong.training.fit import Fit
from lifelong.training.objective import Objective

LARGEST_COPY = 2**28  # input values; the rotated ones are held as floats


@contextmanager
def inputs_rotated(fit: Fit) -> Iterator[Fit]:
    """The same training, with the first layer's input basis taken out of the penalty.

    W·x = (W·U)·(Uᵀ·x), so inside the block the network holds W·U and is fed Uᵀ·x.
    """
    if (name := _weight_worth_rotating(fit)) is None or fit.penalty is None:
        yield fit
        return
    weight, (outer, basis) = fit.net.get_parameter(name), fit.penalty.bases[name]
    anchor, loss = fit.penalty.anchor[name], fit.loss
    rotated_anchor = anchor @ basis
    penalty = replace(
        fit.penalty,
        anchor=fit.penalty.anchor | {name: rotated_anchor},
        bases=fit.penalty.bases | {name: [outer]},
    )
    if isinstance(loss, Objective) and (others := loss.companions):
        loss = replace(
            loss, companions=replace(others, examples=_rotated(fit, others.examples, basis))
        )
    rotated = replace(fit, examples=_rotated(fit, fit.examples, basis), penalty=penalty, loss=loss)
    # Only the distance from the anchor is rotated, so what did not move is not rounded.
    weight.data = torch.addmm(rotated_anchor, weight.data - anchor, basis)
    try:
        yield rotated
    finally:
        weight.data = torch.addmm(anchor, weight.data - rotated_anchor, basis.T)


def _weight_worth_rotating(fit: Fit) -> str | None:
    penalty = fit.penalty
    if not (penalty and isinstance(fit.net, Model) and Dense.suits(fit)):
        return None
    if penalty.l1 or penalty.l21 or not fit.regular:  # these need the weights or inputs unrotated
        return None
    first, name = fit.net.stack.architecture.layers[0], f"{fit.net.layer_names[0]}.weight"
    # A step rotates each unit's gradient and weights; that would be so many rows for each example.
    pays = fit.training.epochs * 2 * first.width / fit.batch > 1
    pays = pays and len(fit.examples) * fit.examples.shape.numel() <= LARGEST_COPY
    return (
        name if pays and name in penalty.anchor and len(penalty.bases.get(name, ())) == 2 else None
    )


def _rotated(fit: Fit, examples: Examples, basis: Tensor) -> Examples:
    images, size = basis.new_empty(len(examples), len(basis)), batch_size(fit.net, examples)
    for batch, rows in zip(examples.batches(size), images.split(size), strict=True):
        torch.mm(batch.inputs.flatten(1), basis, out=rows)
    return replace(examples, images=images)
