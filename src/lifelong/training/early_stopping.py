"""Keeping the epoch with the best validation accuracy, and among equals the lowest loss."""

from torch import nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.training.evaluation import hit_rate, masked_outputs


class EarlyStopping:
    """A fit's `stop`. When `patience` epochs bring nothing, or all are done, the best returns."""

    def __init__(self, net: nn.Module, validation: Examples, patience: int, epochs: float) -> None:
        self.net, self.validation, self.patience, self.epochs = net, validation, patience, epochs
        self.scores: list[tuple[float, float]] = []  # after each epoch
        self.best: Tensors = {}

    def __call__(self) -> bool:
        logits, labels = masked_outputs(self.net, self.validation), self.validation.labels
        self.scores.append((hit_rate(logits, labels), -float(F.cross_entropy(logits, labels))))
        since_best = len(self.scores) - 1 - self.scores.index(max(self.scores))
        if since_best == 0:
            self.best = {name: tensor.clone() for name, tensor in self.net.state_dict().items()}
        done = since_best >= self.patience or len(self.scores) >= self.epochs
        if done:
            self.net.load_state_dict(self.best)
        return done
