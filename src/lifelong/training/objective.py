"""Losses on the logits, written as their gradients so that a dense network needs no autograd."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lifelong.data.examples import Batch, Examples

# From each example's logits, its loss's gradient at them. Unless the examples are augmented, a term
# finds what it needs by the batch's index: the loop may have rotated the batch's inputs.
Term = Callable[[Tensor, Batch], Tensor]


def softmax(logits: Tensor) -> Tensor:
    """Softmax of the last axis. Taken as the first, ten classes are ten times faster on a CPU."""
    return logits.float().movedim(-1, 0).softmax(0).movedim(0, -1)


@dataclass(frozen=True)
class Companions:
    """A second input for each example, which has no label and a term of its own."""

    examples: Examples
    term: Term


@dataclass(frozen=True)
class Objective:
    """Cross-entropy plus the terms, from one forward pass."""

    terms: tuple[Term, ...] = ()
    companions: Companions | None = None

    def inputs(self, batch: Batch) -> Tensor:
        if self.companions is None:
            return batch.inputs
        return torch.cat([batch.inputs, self.companions.examples.batch(batch.index).inputs])

    def errors(self, logits: Tensor, batch: Batch) -> Tensor:
        """The gradient of the batch's summed loss at the logits of `inputs`."""
        size = len(batch.labels)
        labelled = logits[:size]
        errors = softmax(batch.masked(labelled)).scatter_(
            1, batch.labels[:, None], -1, reduce="add"
        )
        for term in self.terms:
            errors += term(labelled, batch)
        if self.companions is None:
            return errors
        return torch.cat([errors, self.companions.term(logits[size:], batch)])

    def __call__(self, net: nn.Module, batch: Batch) -> Tensor:
        """A number with the gradient of the mean loss, though not its value."""
        logits = net(self.inputs(batch)).float()
        return (logits * self.errors(logits.detach(), batch)).sum() / len(batch.labels)
