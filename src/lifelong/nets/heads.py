"""The layers that follow from class statistics, whose weights `head/` works out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import MASKED
from lifelong.nets.network import linear


def best_by_class(scores: Tensor, owners: Tensor, classes: int) -> Tensor:
    """Each class's highest score; one that has no row gets the lowest there is."""
    floor = (scores.amin(1, keepdim=True) + MASKED).expand(-1, classes)
    return floor.scatter_reduce(1, owners.expand_as(scores), scores, "amax")


class Discriminant(nn.Module):
    """A linear layer on the wide features, with a row for each class and each rare look."""

    owners: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, owners: Tensor, classes: int) -> None:
        super().__init__()
        self.weight, self.bias, self.classes = nn.Parameter(weight), nn.Parameter(bias), classes
        self.register_buffer("owners", owners)
        self.one_each = owners.equal(torch.arange(classes))

    def forward(self, features: Tensor) -> Tensor:
        scores = F.linear(features, self.weight, self.bias)
        return scores if self.one_each else best_by_class(scores, self.owners, self.classes)


class Cosine(nn.Linear):
    """A head to train a backbone under. Its scale is learnt too, unless that is switched off."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes, bias=False)
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(features), F.normalize(self.weight))

    def as_linear(self) -> nn.Linear:
        """It ranks the classes alike."""
        return linear(F.normalize(self.weight), self.weight.new_zeros(len(self.weight)))


class Metric(nn.Module):
    """A linear map, and the classes' means under it."""

    weight: Tensor
    bias: Tensor
    means: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, means: Tensor) -> None:
        super().__init__()
        for name, tensor in (("weight", weight), ("bias", bias), ("means", means)):
            self.register_buffer(name, tensor)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)

    def nearest(self, points: Tensor) -> Tensor:
        """The squared distance to the nearest mean."""
        rest = (self.means.square().sum(1) - 2 * points @ self.means.T).amin(1)
        return (points.square().sum(1) + rest).clamp(min=0)


class Familiarity(nn.Module):
    """The share of held-out images of known classes that looked stranger than this one."""

    shrinkage: Tensor
    knots: Tensor
    width: Tensor

    def __init__(
        self,
        between: Metric,
        plain: Metric,
        shrinkage: Tensor,
        knots: Tensor | None = None,
        width: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.between = between  # Mahalanobis's, in the directions in which the classes differ
        self.plain = plain  # the same in all directions, of the first few features
        for name, tensor in (("shrinkage", shrinkage), ("knots", knots), ("width", width)):
            self.register_buffer(name, tensor)

    def forward(self, features: Tensor) -> Tensor:
        plain = self.plain(features[:, : self.plain.weight.shape[1]])
        strangeness = self.strangeness(self.between(features), self.plain.nearest(plain))
        return ((self.knots - strangeness[:, None]) / self.width).sigmoid().mean(1)

    def strangeness(self, between: Tensor, plain: Tensor) -> Tensor:
        """The distance to the nearest class over that to all of the data (Ren et al., 2021).

        That finds strangers that lie among the classes. The plain distance finds those that are
        unlike any, and counts for more where classes are few. Each has a usual value of one.
        """
        directions, overall = len(self.shrinkage), between.square() @ self.shrinkage
        plain = (plain + 0.1).log()
        relative = ((self.between.nearest(between) + 2) / (overall + 2)).log()
        score = relative + plain * 2 / (directions + 1) + (plain - 1).relu()
        # It varies more with few classes, and evidence should outlast a change in their number.
        return score / (1 + 6 / (directions + 1)) ** 0.5
