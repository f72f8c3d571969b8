"""Losses that teach one network the outputs of another."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.training.evaluation import outputs

Teacher = Callable[[Batch], Tensor]
Term = Callable[[Tensor, Batch], Tensor]  # a loss from the student's logits


def consult(net: nn.Module, examples: Examples) -> Teacher:
    """The logits of a network that no longer changes; looked up, unless crops make inputs new."""
    if not examples.augmented:
        table = outputs(net, examples)
        return lambda batch: table.index_select(0, batch.index)
    net.eval()
    return torch.no_grad()(lambda batch: net(batch.inputs))


def softened_kl(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """Hinton's loss, scaled by temperature² so that its gradient keeps its size."""
    ours, theirs = ((logits.float() / temperature).log_softmax(-1) for logits in (student, teacher))
    return F.kl_div(ours, theirs, reduction="batchmean", log_target=True) * temperature**2


def old_outputs(
    previous: nn.Module, examples: Examples, heads: list[range], weight: float, temperature: float
) -> Term:
    """LwF's loss: each old task's outputs on the new images stay as `previous` gave them."""
    teacher = consult(previous, examples)
    # Heads as rows, the shorter ones padded with excluded places.
    size = max(map(len, heads))
    index = torch.tensor([[*head, *[-1] * (size - len(head))] for head in heads])
    padding, index = (index < 0).to(examples.device), index.clamp(min=0).to(examples.device)
    # Picking by a product, since indexing accumulates its gradient in no fixed order on CUDA.
    pick = F.one_hot(index.flatten()).T.float()

    def by_head(logits: Tensor) -> Tensor:
        return (logits[:, : len(pick)] @ pick).view(-1, *index.shape).masked_fill(padding, -1e4)

    def term(logits: Tensor, batch: Batch) -> Tensor:
        return weight * softened_kl(by_head(logits), by_head(teacher(batch)), temperature)

    return term


def with_labels(*terms: Term) -> Callable[[nn.Module, Batch], Tensor]:
    """Cross-entropy plus the terms, from one forward pass."""

    def loss(net: nn.Module, batch: Batch) -> Tensor:
        logits = net(batch.inputs)
        total = F.cross_entropy(batch.own(logits), batch.labels)
        return sum((term(logits, batch) for term in terms), total)

    return loss
