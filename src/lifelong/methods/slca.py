"""Slow Learner with Classifier Alignment (Zhang et al., 2023)."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors, nest, part
from lifelong.data.examples import Batch, Examples
from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.network import trainable, weights_of
from lifelong.settings import Count, NonNegative, Positive, Training
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Fit, Steps
from lifelong.training.penalty import Penalty

DRAWS = 256  # of each class in an epoch of the alignment, and the size of its batches
JITTER, WEIGHT_DECAY, NEW_ROW_DEVIATION = 1e-4, 5e-4, 0.02
OLDEST_SCALE = 0.9  # an old class's mean is shrunk towards this share of itself
# Of each class: its examples, the last task that had any, and their mean and scatter about it.
FIELDS = ("counts", "tasks", "means", "scatters")


class Learner(Method):
    """Fine-tunes slowly, then trains a copy of the head on draws from each class's Gaussian."""

    class Settings(Rate):
        head: Literal["trained"] = "trained"
        backbone_share: NonNegative = 0.01  # of the rate
        alignment_rate: Positive = 0.01
        alignment_epochs: Count = 5
        temperature: Positive = 0.1  # of the normalised logits

    def start(self) -> None:
        self.unaligned: Tensors = {}  # the head that the next task starts from
        width, device = self.net.width, self.net.device
        shapes = zip(FIELDS, [(), (), (width,), (width, width)], strict=True)
        self.gaussians = {name: torch.zeros(0, *shape, device=device) for name, shape in shapes}

    def begin(self, task: Task) -> Task:
        if self.unaligned:
            self.net.set_head(**self.unaligned)
        return super().begin(task)

    def learn_first(self, task: Task) -> Steps:
        """A backbone that knows nothing yet has nothing to lose by learning fast."""
        yield from [self._slowly(task)] if self.net.spec.pretrained else super().learn_first(task)
        self._gather(task)

    def learn(self, task: Task) -> Steps:
        yield self._slowly(task)
        self._gather(task)
        yield self._alignment(task)

    def state(self) -> Tensors:
        return nest("unaligned", self.unaligned) | nest("gaussians", self.gaussians)

    def restore(self, state: Tensors) -> None:
        self.unaligned, self.gaussians = part("unaligned", state), part("gaussians", state)

    def _slowly(self, task: Task) -> Fit:
        """Only the task's own classes compete, and only their rows train."""
        weight, known = self.net.head.get_parameter("weight"), len(self.gaussians["counts"])
        draws = torch.Generator().manual_seed(self.seed_for(task, "rows"))
        weight.data[known:] = NEW_ROW_DEVIATION * torch.randn(weight[known:].shape, generator=draws)
        present = task.examples.labels.bincount(minlength=len(weight)) > 0
        rates = dict.fromkeys(trainable(self.net), self.settings.backbone_share)
        rates |= {"head.weight": present[:, None].expand_as(weight), "head.bias": present}
        examples = replace(task.examples, mask=~present.expand(len(weight), -1))
        return self.fit(task, examples=examples, rates=rates)

    def _gather(self, task: Task) -> None:
        """A class that comes again has one Gaussian for all of its examples."""
        self.unaligned = weights_of(self.net.head)
        features, labels = outputs(self.net, task.examples, self.net.features), task.examples.labels
        self.gaussians = {
            name: torch.cat([own, own.new_zeros(len(task.names) - len(own), *own.shape[1:])])
            for name, own in self.gaussians.items()
        }
        counts, tasks, means, scatters = (self.gaussians[name] for name in FIELDS)
        for label in labels.unique().tolist():
            own = features[labels == label]
            centred, shift = own - own.mean(0), own.mean(0) - means[label]
            share = len(own) / (counts[label] + len(own))
            scatters[label] += centred.T @ centred + counts[label] * share * shift.outer(shift)
            means[label] += share * shift
            counts[label], tasks[label] = counts[label] + len(own), task.number

    def _alignment(self, task: Task) -> Fit:
        counts, tasks, means, scatters = (self.gaussians[name] for name in FIELDS)
        each, seed = DRAWS * self.settings.alignment_epochs, self.seed_for(task, "alignment")
        generator = torch.Generator().manual_seed(seed)
        scales = OLDEST_SCALE + (1 - OLDEST_SCALE) * tasks / task.number
        features = [
            drawn(scale * mean, scatter / (count - 1).clamp(min=1), each, generator)
            for count, scale, mean, scatter in zip(counts, scales, means, scatters, strict=True)
        ]
        labels = torch.arange(len(counts), device=counts.device).repeat_interleave(each)
        members = (tasks[:, None] == tasks.unique()).float()

        def loss(head: nn.Module, batch: Batch) -> Tensor:
            logits = normalised(head(batch.inputs), members) / self.settings.temperature
            return F.cross_entropy(logits, batch.labels)

        training = Training(rate=self.settings.alignment_rate, epochs=1, batch=DRAWS, clip=None)
        ones = {name: torch.ones_like(own) for name, own in self.unaligned.items()}
        examples, decay = Examples(torch.cat(features), labels), Penalty({}, ones, WEIGHT_DECAY)
        return Fit(self.net.head, examples, training, seed, loss, decay)


def drawn(mean: Tensor, covariance: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """By eigenvalues, since rounding can leave a covariance of few examples indefinite."""
    values, vectors = torch.linalg.eigh(covariance.double())
    root = (vectors * (values.clamp(min=0) + JITTER).sqrt()).float()
    return mean + torch.randn(count, len(mean), generator=generator).to(mean.device) @ root.T


def normalised(logits: Tensor, members: Tensor) -> Tensor:
    """Over the mean of the tasks' lengths. `members` is one at [class, its task]."""
    return logits / (logits.square() @ members + 1e-14).sqrt().mean(1, keepdim=True)
