"""Running a network without changing it, and scoring its outputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from lifelong.data.examples import Examples, excluding

VALUES_AT_ONCE = {"cpu": 2**19, "cuda": 2**23}  # input values in one batch


@contextmanager
def evaluating(net: nn.Module) -> Iterator[None]:
    """Evaluation mode, so that BatchNorm statistics stay; each module's mode is put back."""
    modes = {module: module.training for module in net.modules()}
    net.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def batch_size(examples: Examples) -> int:
    return max(1, VALUES_AT_ONCE.get(examples.device.type, 2**19) // examples.images[0].numel())


def outputs(
    net: nn.Module, examples: Examples, forward: Callable[[Tensor], Tensor] | None = None
) -> Tensor:
    """All the logits of the examples; `forward` stands in for the network's own."""
    with evaluating(net), torch.no_grad():
        batches = examples.batches(batch_size(examples))
        return torch.cat([(forward or net)(batch.inputs) for batch in batches])


def own_logits(logits: Tensor, examples: Examples) -> Tensor:
    """The logits as one sees them who knows each example's task."""
    return excluding(
        logits, None if examples.foreign is None else examples.foreign[examples.labels]
    )


def hit_rate(logits: Tensor, labels: Tensor) -> float:
    return int((logits.argmax(1) == labels).sum()) / len(labels)


def accuracy(net: nn.Module, examples: Examples) -> float:
    """With the task known, where tasks have outputs of their own."""
    return hit_rate(own_logits(outputs(net, examples), examples), examples.labels)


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
