"""Running a network without changing it, and scoring its outputs."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from lifelong.data.examples import Examples, masked
from lifelong.nets.model import Model
from lifelong.nets.network import evaluating
from lifelong.training.device import precision
from lifelong.training.fast.attention import plain_attention

VALUES_AT_ONCE = {"cpu": 2**19, "cuda": 2**23}  # input values in one batch
Forward = Callable[[Tensor], Tensor]


def batch_size(net: nn.Module, examples: Examples) -> int:
    values = max(examples.shape.numel(), getattr(net, "input_values", 0))
    most = VALUES_AT_ONCE.get(examples.device.type, 2**19) * (2 if _is_mixed(net) else 1)
    return max(1, most // values)


def _is_mixed(net: nn.Module) -> bool:
    return isinstance(net, Model) and net.mixed


def outputs(net: nn.Module, examples: Examples, forward: Forward | None = None) -> Tensor:
    """All the logits of the examples; `forward` stands in for the network's own."""
    if not examples.in_memory:
        return torch.cat(list(outputs_in_chunks(net, examples, forward)))
    device = examples.device
    with evaluating(net), torch.no_grad(), precision(device), plain_attention(net, device):
        batches = examples.batches(batch_size(net, examples))
        if not _is_mixed(net):
            return torch.cat([(forward or net)(batch.inputs) for batch in batches])
        with torch.autocast(device.type, torch.bfloat16):
            return torch.cat([(forward or net)(batch.inputs).float() for batch in batches])


def outputs_in_chunks(
    net: nn.Module, examples: Examples, forward: Forward | None = None
) -> Iterator[Tensor]:
    return (outputs(net, chunk, forward) for chunk in examples.chunks())


def with_task_known(logits: Tensor, examples: Examples) -> Tensor:
    return masked(logits, None if examples.mask is None else examples.mask[examples.labels])


def masked_outputs(net: nn.Module, examples: Examples) -> Tensor:
    return with_task_known(outputs(net, examples), examples)


def hit_rate(logits: Tensor, labels: Tensor) -> float:
    return int((logits.argmax(1) == labels).sum()) / len(labels)


def accuracy(net: nn.Module, examples: Examples) -> float:
    """With the task known, where tasks have outputs of their own."""
    return hit_rate(masked_outputs(net, examples), examples.labels)


def auroc(logits: Tensor, labels: Tensor) -> float | None:
    """One class against the rest, averaged over the classes present; None if only one is."""
    classes = labels.unique()
    if len(classes) < 2:
        return None
    scores = logits.double().softmax(1)[:, classes].T.contiguous()
    ordered = scores.sort().values
    below, up_to = (torch.searchsorted(ordered, scores, side=side) for side in ("left", "right"))
    ranks, positive = (below + up_to + 1).double() / 2, labels == classes[:, None]
    count = positive.sum(1).double()
    pairs_won = (ranks * positive).sum(1) - count * (count + 1) / 2  # Mann and Whitney's U
    return float((pairs_won / (count * (len(labels) - count))).mean())
