"""Terms that teach one network the outputs of another."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from lifelong.data.examples import Batch, Examples, masked
from lifelong.training.evaluation import outputs
from lifelong.training.objective import Term, softmax

Teacher = Callable[[Batch], Tensor]


def as_teacher(net: nn.Module, examples: Examples) -> Teacher:
    """The logits of a network that no longer changes; looked up, unless crops make inputs new."""
    if not examples.augmented:
        table = outputs(net, examples)
        return lambda batch: table.index_select(0, batch.index)
    net.eval()
    return torch.no_grad()(lambda batch: net(batch.inputs))


def distillation_gradient(
    student: Tensor, teacher: Tensor, weight: float, temperature: float
) -> Tensor:
    """The gradient of Hinton's loss, which is scaled by temperature² so that it keeps its size."""
    ours, theirs = (softmax(logits.float() / temperature) for logits in (student, teacher))
    return ours.sub_(theirs).mul_(weight * temperature)


def old_outputs(
    previous: nn.Module,
    examples: Examples,
    heads: Sequence[range],
    weight: float,
    temperature: float,
) -> Term:
    """LwF's loss: each old task's outputs on the new images stay as `previous` gave them."""
    teacher = as_teacher(previous, examples)
    # Heads as rows, the shorter ones padded with masked places, whose gradient is zero.
    size = max(map(len, heads))
    index = torch.tensor([[*head, *[-1] * (size - len(head))] for head in heads])
    padding, places = (index < 0).to(examples.device), index.clamp(min=0).to(examples.device)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        ours, theirs = (masked(own[:, places], padding) for own in (logits, teacher(batch)))
        gradients = distillation_gradient(ours, theirs, weight, temperature).flatten(1)
        return torch.zeros_like(logits).index_add_(1, places.flatten(), gradients)

    return term
