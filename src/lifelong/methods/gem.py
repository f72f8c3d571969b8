"""Gradient Episodic Memory (Lopez-Paz and Ranzato, 2017)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lifelong.data.examples import Batch
from lifelong.data.tasks import Task
from lifelong.errors import DivergenceError
from lifelong.methods.base import Method, Rate
from lifelong.nets.network import trainable
from lifelong.settings import Count, NonNegative
from lifelong.training.fast.cuda import captured
from lifelong.training.fit import Steps
from lifelong.training.gradients import differentiator

RIDGE = 1e-3  # the authors', which keeps the programme strictly convex


class Learner(Method):
    """Each gradient becomes the nearest one that raises the loss on no task's kept examples."""

    class Settings(Rate):
        memory: Count  # examples kept of each task
        margin: NonNegative  # γ, the least dual variable; above zero it favours the old tasks

    def learn(self, task: Task) -> Steps:
        batches = [next(examples.batches(len(examples))) for examples in self.kept]
        size = sum(parameter.numel() for parameter in trainable(self.net).values())
        old = torch.empty(len(batches), size, device=task.train.device)
        fit = self.fit(task)
        each_task: list[Callable[[Batch], None]] = []

        def find_old_gradients() -> None:
            if not each_task:  # only now has the loop given the weights their place
                weights = {name: p.detach()[None] for name, p in trainable(self.net).items()}
                each_task.extend(differentiator(fit, weights, row) for row in old.split(1))
            for differentiate, batch in zip(each_task, batches, strict=True):
                differentiate(batch)

        refresh = captured(find_old_gradients) if fit.captured else find_old_gradients

        def steer(gradient: Tensor) -> None:
            refresh()
            project(gradient, old, self.settings.margin)

        yield replace(fit, steer=steer)

    def remember(self, task: Task) -> None:
        self.kept.append(task.train.sample(self.settings.memory, self.seed_for(task, "memory")))


def project(gradient: Tensor, old: Tensor, margin: float) -> None:
    """Solve the dual programme, min ½vᵀ(GGᵀ)v + (Gg)ᵀv for v ≥ margin, and add Gᵀv to g."""
    from scipy.optimize import nnls  # slow to import, and every stage reads this file's settings

    overlaps = (old @ gradient).double().cpu().numpy()
    if (overlaps >= 0).all():
        return
    products = (old @ old.T).double().cpu().numpy()
    if not np.isfinite(products + overlaps).all():
        raise DivergenceError("training diverged: lower the rate")
    # With v = margin + u and GGᵀ = RᵀR, this is least squares in u ≥ 0.
    values, vectors = np.linalg.eigh(products)
    roots = np.sqrt(values.clip(0) + RIDGE)
    root = roots[:, None] * vectors.T
    excess, _ = nnls(root, -(vectors.T @ overlaps) / roots - margin * root.sum(1))
    gradient.addmv_(old.T, gradient.new_tensor(excess + margin))
