"""Progressive networks (Rusu et al., 2016): a new column for each task, with lateral links."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.nets.per_task import Progressive
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Loss, Steps, cross_entropy

LARGEST_TABLE = 2**27  # activations of the frozen columns that are kept for a task


class Learner(Method):
    families, rebuilds, told_task = ("dense", "stack"), True, True
    net: Progressive

    def start(self) -> None:
        if not isinstance(self.net, Progressive):
            self.net = Progressive(self.net)

    def learn(self, task: Task) -> Steps:
        seeds = self.seed_for(task, "column"), self.seed_for(task, "adapters")
        self.net.add_column(task.classes.stop, *seeds)
        yield self.fit(task, loss=self.loss(task.examples))

    def loss(self, examples: Examples) -> Loss:
        """Cross-entropy, with the frozen columns run once for all epochs where that is possible."""
        net, frozen = self.net, len(self.net.columns)
        widths = [frozen * layer.width for layer in net.stack.architecture.layers]
        fits = net.family == "dense" and len(examples) * sum(widths) <= LARGEST_TABLE
        if examples.augmented or not fits:
            return cross_entropy

        def by_depth(inputs: Tensor) -> Tensor:
            *hidden, _ = zip(*net.activations(inputs, frozen), strict=True)
            return torch.cat([activation for depth in hidden for activation in depth], dim=1)

        table = outputs(net, examples, by_depth)

        def loss(_: nn.Module, batch: Batch) -> Tensor:
            beside = table.index_select(0, batch.index).split(widths, dim=1)
            logits = net.columns[-1](batch.inputs, [beside])[-1]
            return F.cross_entropy(batch.masked(logits), batch.labels)

        return loss
