"""How training moved the features, as far as the examples at hand show."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lifelong.head.statistics import Statistics

RIDGE = 0.3  # towards no change, in mean variances of the features
FOLDS = 4


@dataclass(frozen=True)
class Drift:
    """A ridge regression of the features' change on the features, in its dual form."""

    centre: Tensor
    shift: Tensor  # the change at the centre
    examples: Tensor  # less the centre
    coefficients: Tensor

    @classmethod
    def between(cls, before: Tensor, after: Tensor, ridge: float = RIDGE) -> "Drift":
        centre, change = before.mean(0), after - before
        examples = before - centre
        gram = examples.double() @ examples.double().T
        gram.diagonal().add_(ridge * gram.trace() / before.shape[1] + 1e-12)
        coefficients = torch.linalg.solve(gram, (change - change.mean(0)).double()).float()
        return cls(centre, change.mean(0), examples, coefficients)

    def moved(self, features: Tensor) -> Tensor:
        return self.centre + self.shift + self._linear(features - self.centre)

    def carried(self, old: Statistics) -> Statistics:
        # From the half that a file keeps, as rounding leaves the other a little different.
        scatter = old.scatter.tril().add_(old.scatter.tril(-1).T)
        scatter = self._linear(self._linear(scatter).T)
        looks = replace(old.looks, means=self.moved(old.looks.means))
        return replace(old, looks=looks, scatter=(scatter + scatter.T) / 2)

    def _linear(self, rows: Tensor) -> Tensor:
        return rows + rows @ self.examples.T @ self.coefficients


def logit_error(before: Tensor, after: Tensor, labels: Tensor, weight: Tensor) -> float:
    """The deviation of a head's logits that a `Drift` leaves on classes that it was not fitted to.

    That is what the old classes, which have no examples to fit it to, must expect.
    """
    folds, errors = labels.unique(return_inverse=True)[1] % FOLDS, []
    for fold in folds.unique():
        held = folds == fold
        drift = Drift.between(before[~held], after[~held])
        errors.append((after[held] - drift.moved(before[held])) @ weight.T)
    return float(torch.cat(errors).var(1, correction=0).mean().sqrt())
