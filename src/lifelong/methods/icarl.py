"""Incremental Classifier and Representation Learning (Rebuffi et al., 2017)."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data import lazy
from lifelong.data.examples import Batch, Examples, concatenate
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.methods.base import Method
from lifelong.methods.replay import Buffered
from lifelong.nets.network import weights_of
from lifelong.training.distillation import as_teacher
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Steps


class Learner(Method):
    """Trains sigmoid outputs on the task and the exemplars, and predicts by the nearest mean.

    `kept` has each task's exemplars, those of a class in the order in which they were chosen.
    """

    Settings = Buffered

    def start(self) -> None:
        self.trained_head: Tensors = {}

    def update(self, task: Task) -> Steps:
        new = task.examples
        groups = sum(len(own.labels.unique()) for own in (*self.kept, new))
        if not (each := self.settings.buffer // groups):
            raise InputError(f"icarl needs a buffer of {groups}, an example of each task's classes")
        if self.trained_head:
            self.net.set_head(**self.trained_head)
        ready = self.begin(replace(task, train=new, old=tuple(self.kept)))
        yield from self.learn(ready)
        self.trained_head = weights_of(self.net.head)

        features = self._directions(ready.train)
        members = [rows[herding(features[rows], each)] for rows in _by_class(new)]
        chosen = new[torch.cat(members)]
        self.kept = [own[torch.cat([rows[:each] for rows in _by_class(own)])] for own in self.kept]
        self.kept.append(replace(chosen, images=lazy.load(chosen.images)))
        self._set_means(concatenate(self.kept))
        self.finish(ready)

    def learn(self, task: Task) -> Steps:
        examples, first_new = task.examples, len(task.examples) - len(task.train)
        known = max((head.stop for head in task.old_heads), default=0)
        teacher = as_teacher(self.net.copy(), examples) if known else None
        places = torch.arange(len(task.names), device=examples.device)

        def loss(net: nn.Module, batch: Batch) -> Tensor:
            targets = (batch.labels[:, None] == places).float()
            if teacher:
                # A new example of a known class has to be learnt from its label.
                taught = (batch.index < first_new) | (batch.labels >= known)
                distilled = taught[:, None] & (places < known)
                targets = torch.where(distilled, teacher(batch).float().sigmoid(), targets)
            logits = net(batch.inputs).float()
            return F.binary_cross_entropy_with_logits(logits, targets) * len(places)

        yield self.fit(task, examples=examples, loss=loss)

    def state(self) -> Tensors:
        return self.trained_head

    def restore(self, state: Tensors) -> None:
        self.trained_head = state

    def _directions(self, examples: Examples) -> Tensor:
        return F.normalize(outputs(self.net, examples, self.net.features))

    def _set_means(self, exemplars: Examples) -> None:
        """Of unit vectors the nearest has the largest product, so a linear layer finds it."""
        directions = self._directions(exemplars)
        if exemplars.flip:
            mirrored = lazy.mapped(exemplars.images, lambda images: images.flip(-1))
            directions += self._directions(replace(exemplars, images=mirrored))
        sums = F.one_hot(exemplars.labels, len(self.net.classes)).T.float() @ directions
        self.net.set_head(F.normalize(sums), sums.new_zeros(len(sums)))


def herding(features: Tensor, count: int) -> Tensor:
    """Distinct rows, each the one that brings the mean of those so far nearest to that of all."""
    centred, chosen = features - features.mean(0), list[int]()
    total = torch.zeros_like(centred[0])
    for _ in range(min(count, len(features))):
        distances = (total + centred).norm(dim=1)
        distances[chosen] = torch.inf
        chosen.append(int(distances.argmin()))
        total += centred[chosen[-1]]
    return torch.tensor(chosen, device=features.device)


def _by_class(examples: Examples) -> list[Tensor]:
    return [(examples.labels == label).nonzero()[:, 0] for label in examples.labels.unique()]
