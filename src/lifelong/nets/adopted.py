"""A trained head with classes that were learnt later; `head/adoption.py` works out the weights."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.heads import Discriminant, best_by_class


def sureness(logits: Tensor, features: Tensor) -> Tensor:
    return (logits.amax(1) - logits.mean(1)) / (features.norm(dim=1) + 1e-9)


class Gate(nn.Module):
    """The log odds that an image is of a learnt look, and not one for the trained head."""

    weight: Tensor
    bias: Tensor
    directions: Tensor
    thresholds: Tensor
    terms: Tensor  # the weight of the likeness, and the sharpness

    def __init__(
        self, weight: Tensor, bias: Tensor, directions: Tensor, thresholds: Tensor, terms: Tensor
    ) -> None:
        super().__init__()
        names = ("weight", "bias", "directions", "thresholds", "terms")
        for name, tensor in zip(names, (weight, bias, directions, thresholds, terms), strict=True):
            self.register_buffer(name, tensor)

    @staticmethod
    def cosines(features: Tensor, weight: Tensor, bias: Tensor, directions: Tensor) -> Tensor:
        return F.normalize(F.linear(features, weight, bias)) @ directions.T

    def forward(self, features: Tensor, logits: Tensor) -> Tensor:
        cosines = self.cosines(features, self.weight, self.bias, self.directions)
        best = (self.terms[0] * cosines - self.thresholds).amax(1)
        return self.terms[1] * (best - sureness(logits, features))


class Adopted(nn.Module):
    """On the last and the inner features. `owners` has the class of each trained output."""

    owners: Tensor

    def __init__(
        self,
        trained: nn.Module,
        owners: Tensor,
        classes: int,
        gate: Gate | None = None,
        learnt: Discriminant | None = None,
    ) -> None:
        super().__init__()
        self.trained, self.classes, self.gate, self.learnt = trained, classes, gate, learnt
        self.register_buffer("owners", owners)
        self.width = self.rows().shape[1]

    def rows(self) -> Tensor:
        layers = (layer for layer in self.trained.modules() if isinstance(layer, nn.Linear))
        return torch.cat([layer.weight.detach() for layer in layers], dim=1)

    def plain(self) -> "Adopted":
        """With the trained rows alone."""
        return Adopted(self.trained, self.owners, self.classes)

    def relabelled(self, labels: Tensor) -> "Adopted | None":
        """The trained rows, each class's under its new output; those with -1 are dropped."""
        owners, trained = labels[self.owners.cpu()], copy.deepcopy(self.trained).cpu()
        for layer in trained.modules():
            if isinstance(layer, nn.Linear):
                layer.out_features = int((owners >= 0).sum())
                layer.weight, layer.bias = (
                    nn.Parameter(p[owners >= 0]) for p in (layer.weight, layer.bias)
                )
        return (
            Adopted(trained, owners[owners >= 0], int(labels.max()) + 1)
            if (owners >= 0).any()
            else None
        )

    def forward(self, features: Tensor) -> Tensor:
        last = features[:, : self.width]
        own = self.trained(last)
        logits = best_by_class(own, self.owners, self.classes)
        if self.gate is None or self.learnt is None:
            return logits
        learnt = self.learnt(features)
        lead = own.amax(1) + self.gate(last, own) - learnt.amax(1)
        return torch.maximum(logits, learnt + lead[:, None])
