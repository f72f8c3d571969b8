"""Keeping the epoch with the best validation accuracy, and among equals the lowest loss."""

from collections.abc import Generator
from dataclasses import replace

from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.training.evaluation import hit_rate, outputs
from lifelong.training.fit import Fit


def stopping_early(fit: Fit, validation: Examples, patience: int) -> Generator[Fit, None, int]:
    """Train until `patience` epochs bring nothing, go back to the best, and return the epochs."""
    scores: list[tuple[float, float]] = []
    best: Tensors = {}

    def stop() -> bool:
        logits, labels = outputs(fit.net, validation), validation.labels
        scores.append((hit_rate(logits, labels), -float(F.cross_entropy(logits, labels))))
        since_best = len(scores) - 1 - scores.index(max(scores))
        if since_best == 0:
            best.update({name: tensor.clone() for name, tensor in fit.net.state_dict().items()})
        return since_best >= patience

    yield replace(fit, stop=stop)
    fit.net.load_state_dict(best)
    return len(scores)
