"""Turning a dense network's inputs once, in place of its first layer's weights at every step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from lifelong.data.examples import Examples
from lifelong.nets.network import Net
from lifelong.training.evaluation import batch_size
from lifelong.training.fit import Fit
from lifelong.training.gradients import Dense
from lifelong.training.objective import Objective

LARGEST_COPY = 2**28  # input values; the turned ones are held as floats


@contextmanager
def inputs_turned(fit: Fit) -> Iterator[Fit]:
    """The same training, with the first layer's input basis taken out of the penalty.

    W·x = (W·U)·(Uᵀ·x), so inside the block the network holds W·U and is fed Uᵀ·x.
    """
    if (name := _weight_worth_turning(fit)) is None or fit.penalty is None:
        yield fit
        return
    weight, (outer, basis) = fit.net.get_parameter(name), fit.penalty.bases[name]
    anchor, loss = fit.penalty.anchor[name], fit.loss
    turned_anchor = anchor @ basis
    penalty = replace(
        fit.penalty,
        anchor=fit.penalty.anchor | {name: turned_anchor},
        bases=fit.penalty.bases | {name: [outer]},
    )
    if isinstance(loss, Objective) and (others := loss.companions):
        loss = replace(loss, companions=replace(others, examples=_turned(others.examples, basis)))
    turned = replace(fit, examples=_turned(fit.examples, basis), penalty=penalty, loss=loss)
    # Only the distance from the anchor is turned, so what did not move is not rounded.
    weight.data = torch.addmm(turned_anchor, weight.data - anchor, basis)
    try:
        yield turned
    finally:
        weight.data = torch.addmm(anchor, weight.data - turned_anchor, basis.T)


def _weight_worth_turning(fit: Fit) -> str | None:
    penalty = fit.penalty
    if not (penalty and isinstance(fit.net, Net) and Dense.suits(fit)):
        return None
    if penalty.l1 or penalty.l21 or not fit.regular:  # these need the weights or inputs unturned
        return None
    first = fit.net.architecture.layers[0]
    name = f"{first.name}.weight"
    # A step turns each unit's gradient and weights; that would be so many rows for each example.
    pays = fit.training.epochs * 2 * first.width / fit.batch > 1
    pays = pays and fit.examples.images.numel() <= LARGEST_COPY
    return (
        name if pays and name in penalty.anchor and len(penalty.bases.get(name, ())) == 2 else None
    )


def _turned(examples: Examples, basis: Tensor) -> Examples:
    images, size = basis.new_empty(len(examples), len(basis)), batch_size(examples)
    for batch, rows in zip(examples.batches(size), images.split(size), strict=True):
        torch.mm(batch.inputs.flatten(1), basis, out=rows)
    return replace(examples, images=images)
