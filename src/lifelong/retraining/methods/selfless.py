"""Selfless sequential learning (Aljundi et al., 2019): MAS, with inhibition between neurons."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch
from lifelong.importance.diagonal import mas
from lifelong.methods.consolidation import Strength
from lifelong.nets.network import weights_of
from lifelong.retraining.buffer import Buffer
from lifelong.retraining.retrainer import Retrainer
from lifelong.settings import NonNegative
from lifelong.training.fit import Steps
from lifelong.training.penalty import Penalty


class Learner(Retrainer):
    class Settings(Strength):
        inhibition: NonNegative

    def learn(self, buffer: Buffer) -> Steps:
        importance = mas(self.net, buffer.old.sample(self.settings.examples, self.seed))
        # A neuron's importance is that of the bias which is added just before its ReLU.
        layers = self.base.architecture.layers
        couplings = [coupling(importance[f"{layer.name}_norm.bias"]) for layer in layers]

        def loss(net: nn.Module, batch: Batch) -> Tensor:
            *hidden, logits = self.base.activations(batch.inputs)
            overlap = sum(map(inhibition, hidden, couplings))
            return F.cross_entropy(logits, batch.labels) + self.settings.inhibition * overlap

        penalty = Penalty(weights_of(self.net), importance, self.settings.strength)
        yield from self.retrain(buffer, loss=loss, penalty=penalty)


def coupling(importance: Tensor) -> Tensor:
    """exp(−(i − j)² / 2σ²) · exp(−(αᵢ + αⱼ)) for i ≠ j: near neurons, unless they matter."""
    places = torch.arange(len(importance), device=importance.device)
    distances = (places[:, None] - places) / (len(importance) / 6)
    return (-distances.square() / 2 - importance[:, None] - importance).exp().fill_diagonal_(0)


def inhibition(hidden: Tensor, coupling: Tensor) -> Tensor:
    """SLNID's penalty on one layer. A conv channel counts as its mean over positions."""
    active = hidden.mean((2, 3)) if hidden.dim() == 4 else hidden
    return ((active.T @ active).abs() * coupling).sum() / len(active)
