"""Progressive networks (Rusu et al., 2016): a new column for each task, with lateral links."""

import copy
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.data.tasks import Task
from lifelong.methods.base import Method
from lifelong.nets.architecture import HEAD
from lifelong.nets.network import Net
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Loss, Steps, cross_entropy

LARGEST_TABLE = 2**27  # activations of the frozen columns that are kept for a task


class Column(nn.Module):
    """h = σ(W·below + U·σ(V·[the earlier columns' below])), the paper's adapter form."""

    def __init__(self, net: Net, earlier: int, seed: int) -> None:
        super().__init__()
        self.net, self.adapters, self.laterals = net, nn.ParameterDict(), nn.ModuleDict()
        layers, generator = net.architecture.layers, torch.Generator().manual_seed(seed)
        above = [layer.name for layer in layers[1:]] + [HEAD]
        for below, name in zip(layers, above, strict=True) if earlier else ():
            adapter = torch.randn(below.width, earlier * below.width, generator=generator)
            self.adapters[name] = nn.Parameter(adapter * (2 / adapter.shape[1]) ** 0.5)
            lateral: Any = copy.deepcopy(net.get_submodule(name))
            nn.init.zeros_(lateral.weight)
            lateral.bias = None
            self.laterals[name] = lateral

    def forward(self, inputs: Tensor, earlier: list[list[Tensor]]) -> list[Tensor]:
        """The activations of each layer, and last the logits."""
        net, hidden, found = self.net, self.net.normalize(inputs), []
        for depth, layer in enumerate([*net.architecture.layers, None]):
            name = layer.name if layer else HEAD
            hidden = net.linear_part(name, hidden)
            if name in self.laterals:
                beside = torch.cat([column[depth - 1] for column in earlier], dim=1)
                beside = F.linear(beside.movedim(1, -1), self.adapters[name]).movedim(-1, 1).relu()
                hidden = hidden + self.laterals[name](
                    beside if hidden.dim() == 4 else net.flatten(beside)
                )
            hidden = net.activate(layer, hidden) if layer else hidden
            found.append(hidden)
        return found


class Columns(nn.ModuleList):
    def forward(self, inputs: Tensor, task: int | None = None) -> Tensor:
        return self.activations(inputs, task)[-1][-1]

    def activations(self, inputs: Tensor, count: int | None) -> list[list[Tensor]]:
        found: list[list[Tensor]] = []
        for column in list(self)[:count]:
            found.append(column(inputs, found))
        return found

    def loss(self, examples: Examples) -> Loss:
        """Cross-entropy, with the frozen columns run once for all epochs where that is possible."""
        frozen, newest = len(self) - 1, cast(Column, self[-1])
        architecture = newest.net.architecture
        widths = [frozen * layer.width for layer in architecture.layers]
        fits = architecture.dense and len(examples) * sum(widths) <= LARGEST_TABLE
        if examples.augmented or not fits:
            return cross_entropy

        def by_depth(inputs: Tensor) -> Tensor:
            *hidden, _ = zip(*self.activations(inputs, frozen), strict=True)
            return torch.cat([activation for depth in hidden for activation in depth], dim=1)

        table = outputs(self, examples, by_depth)

        def loss(net: nn.Module, batch: Batch) -> Tensor:
            beside = table.index_select(0, batch.index).split(widths, dim=1)
            return F.cross_entropy(batch.own(newest(batch.inputs, [beside])[-1]), batch.labels)

        return loss


class Learner(Method):
    told_task = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.columns = Columns([Column(self.net, 0, self.seed)])

    def learn(self, task: Task) -> Steps:
        self.columns.requires_grad_(False)
        net = Net.fresh(self.net.architecture, self.seed_for(task, "column"), "cpu")
        column = Column(net, len(self.columns), self.seed_for(task, "adapters"))
        self.columns.append(column.to(task.train.device))
        yield self.fit(task, net=self.columns, loss=self.columns.loss(task.train))

    def logits(self, inputs: Tensor, task: int) -> Tensor:
        return self.columns(inputs, task)

    def model(self) -> nn.Module:
        return self.columns
