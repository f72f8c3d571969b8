"""Gaussian classes, and a classifier whose features are its inputs."""

import torch
import toys
from torch import nn

from lifelong import Classifier


class Clouds:
    """Classes with one covariance. `apart` has each block's usual distance between two means."""

    def __init__(self, classes, widths=(32,), apart=(6,), seed=0):
        self.classes, self.widths, self.draws = range(classes), widths, toys.generator(seed)
        blocks = zip(widths, apart, strict=True)
        self.means = torch.cat([self.randn(classes, w) * a / (2 * w) ** 0.5 for w, a in blocks], 1)
        turns = [torch.linalg.qr(self.randn(width, width))[0] for width in widths]
        self.mixing = torch.block_diag(
            *(torch.logspace(0, -0.5, len(turn))[:, None] * turn for turn in turns)
        )

    def randn(self, *shape):
        return torch.randn(*shape, generator=self.draws)

    def draw(self, count, classes=None, look=0):
        """New points at each call: `count` of each class. A look moves each class's mean."""
        labels = torch.tensor(list(self.classes if classes is None else classes)).repeat(count)
        points = (self.means + look)[labels] + self.randn(len(labels), sum(self.widths))
        return points @ self.mixing + 3, labels

    def classifier(self, *batches):
        layers = [f"inner.{block}" for block in range(len(self.widths) - 1)]
        own = Classifier.wrap(Blocks(self.widths), [sum(self.widths)], layers=layers, device="cpu")
        for batch in batches:
            own.learn(batch, epochs=0)
        return own


class Blocks(nn.Module):
    """The first block of the inputs is its last layer, and each other block an inner one."""

    def __init__(self, widths):
        super().__init__()
        self.widths, self.head = list(widths), toys.scrambled(nn.Linear(widths[0], 2))
        self.inner = nn.ModuleList(nn.Identity() for _ in widths[1:])

    def forward(self, inputs):
        last, *rest = inputs.split(self.widths, dim=1)
        for layer, block in zip(self.inner, rest, strict=True):
            layer(block)
        return self.head(last)


def joined(*batches):
    return tuple(map(torch.cat, zip(*batches, strict=True)))


def dealt(batch, sizes, order=None):
    order = torch.arange(len(batch[1])) if order is None else order
    return [(batch[0][rows], batch[1][rows]) for rows in order.split(sizes)]


def labels_of(classifier, points):
    return torch.tensor([int(own.label) for own in classifier.predict(points)])
