"""Selfless sequential learning (Aljundi et al., 2019): MAS, with inhibition between neurons."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch
from lifelong.data.tasks import Task
from lifelong.methods import mas
from lifelong.methods.consolidation import Strength
from lifelong.settings import NonNegative
from lifelong.training.fit import Steps


class Learner(mas.Learner):
    families = ("dense", "stack")

    class Settings(Strength):
        inhibition: NonNegative

    def learn(self, task: Task) -> Steps:
        net = self.net
        # A neuron's importance is that of the bias which is added just before its ReLU.
        bias = "_norm.bias" if net.stack.architecture.batch_norm else ".bias"
        couplings = [coupling(self.memory.diagonal[n + bias]) for n in net.layer_names[:-1]]

        def loss(_: nn.Module, batch: Batch) -> Tensor:
            hidden = net.stack.activations(net.normalize(batch.inputs))[1:]
            logits = batch.masked(net.head(net.stack.flatten(hidden[-1])))
            overlap = sum(map(inhibition, hidden, couplings))
            return F.cross_entropy(logits, batch.labels) + self.settings.inhibition * overlap

        yield self.fit(task, loss=loss, penalty=self.penalty())


def coupling(importance: Tensor) -> Tensor:
    """exp(−(i − j)² / 2σ²) · exp(−(αᵢ + αⱼ)) for i ≠ j: near neurons, unless they matter."""
    places = torch.arange(len(importance), device=importance.device)
    distances = (places[:, None] - places) / (len(importance) / 6)
    return (-distances.square() / 2 - importance[:, None] - importance).exp().fill_diagonal_(0)


def inhibition(hidden: Tensor, coupling: Tensor) -> Tensor:
    """SLNID's penalty on one layer. A conv channel counts as its mean over positions."""
    active = hidden.mean((2, 3)) if hidden.dim() == 4 else hidden
    return ((active.T @ active).abs() * coupling).sum() / len(active)
