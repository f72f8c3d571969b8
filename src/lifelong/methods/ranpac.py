"""Random projections and class prototypes on a pretrained network (McDonnell et al., 2023)."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.heads import Cosine
from lifelong.nets.network import seeded, trainable
from lifelong.nets.projected import add_adapter, block_mlps, projected
from lifelong.settings import Count, Positive
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Steps

RIDGES = [10.0**power for power in range(-8, 9)]
FITTED_SHARE = 0.8  # of a task's training examples; the rest choose the ridge


class Learner(Method):
    """Adapts to the first task only. The head is a ridge regression on all tasks so far."""

    class Settings(Rate):
        head: Literal["trained"] = "trained"
        rate: Positive = 0.01  # the adapters'
        rank: Count = 64  # of an adapter
        width: Count = 10_000  # of the projection; the state has its square

    def start(self) -> None:
        width, device = self.settings.width, self.net.device
        self.gram = torch.zeros(width, width, device=device)
        self.sums = torch.zeros(0, width, device=device)  # of each class's features

    def update(self, task: Task) -> Steps:
        if task.number == 1:
            yield from super().update(task)
            draws = torch.Generator().manual_seed(self.seed_for(task, "projection"))
            weight = torch.randn(self.settings.width, self.net.width, generator=draws)
            self.net = projected(self.net, weight)
        else:
            self.net.add_task(task.names, task.classes if task.setting == "task" else None)
        self._regress(task)

    def learn_first(self, task: Task) -> Steps:
        if not self.net.spec.pretrained:
            yield from super().learn_first(task)
        elif mlps := [mlp for mlp in block_mlps(self.net).values() if trainable(mlp)]:
            held = list(trainable(self.net.backbone).values())
            self.net.backbone.requires_grad_(False)
            with seeded(self.seed_for(task, "adapters")):
                for mlp in mlps:
                    add_adapter(mlp, self.settings.rank)
                self.net.set_layers(Cosine(self.net.width, len(task.names)))
            yield self.fit(task)
            for parameter in held:
                parameter.requires_grad_(True)

    def state(self) -> Tensors:
        return {"gram": self.gram, "sums": self.sums}

    def restore(self, state: Tensors) -> None:
        self.gram, self.sums = state["gram"], state["sums"]

    def _regress(self, task: Task) -> None:
        features = outputs(self.net, task.examples, self.net.features).double()
        targets = F.one_hot(task.examples.labels, len(task.names)).double()
        self.gram = self.gram.double().addmm_(features.T, features).float()
        sums = F.pad(self.sums, (0, 0, 0, len(task.names) - len(self.sums)))
        self.sums = (sums + targets.T @ features).float()

        # A smaller ridge would be lost in the rounding of the stored sums.
        least = 10 * torch.finfo().eps * float(self.gram.trace()) / len(self.gram) ** 0.5
        ridges = [ridge for ridge in RIDGES if ridge >= least] or [least]
        draws = torch.Generator().manual_seed(self.seed_for(task, "ridge"))
        order = torch.randperm(len(features), generator=draws)
        system = self.gram.double()
        system.diagonal().add_(best_ridge(features[order], targets[order], ridges))
        weight = torch.linalg.solve(system, self.sums.T.double()).T.float()
        self.net.set_head(weight, weight.new_zeros(len(weight)))


def best_ridge(features: Tensor, targets: Tensor, ridges: list[float]) -> float:
    """The one whose fit to the first rows has the least squared error on the others."""
    fitted = int(FITTED_SHARE * len(features))
    left, values, right = torch.linalg.svd(features[:fitted], full_matrices=False)
    held_out, aims = features[fitted:] @ right.T, left.T @ targets[:fitted]

    def error(ridge: float) -> float:
        predictions = held_out * (values / (values.square() + ridge)) @ aims
        return float(F.mse_loss(predictions, targets[fitted:]))

    return min(ridges, key=error)
