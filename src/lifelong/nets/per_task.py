"""Models that take another path for each task, and so always need to be told it."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.nets.model import Model, fresh_model


class PerTask(Model):
    def __init__(self, first: Model) -> None:
        super().__init__(first.spec, first.backbone)
        self.head, self.classes, self.tasks = first.head, first.classes, first.tasks
        self.to(first.device)


class Stamped(PerTask):
    """DEN's: each task has its own head, and uses the units that existed when it was learnt."""

    def __init__(self, first: Model) -> None:
        super().__init__(first)
        self.old_heads = nn.ModuleList()
        self.stamps: list[list[int]] = []  # each earlier task's widths

    @property
    def widths(self) -> list[int]:
        return [layer.width for layer in self.stack.architecture.layers]

    def add_task(self, classes: Sequence[str], own: range | None = None) -> None:
        if self.tasks:
            self.old_heads.append(copy.deepcopy(self.head).requires_grad_(False))
            self.stamps.append(self.widths)
        super().add_task(classes, own)

    def task_logits(self, inputs: Tensor, task: int) -> Tensor:
        if task > len(self.stamps):
            return self(inputs)
        hidden = self.normalize(inputs).flatten(1)
        for name, width in zip(self.layer_names, self.stamps[task - 1], strict=False):
            layer: Any = self.get_submodule(name)
            weight = layer.weight[:width, : hidden.shape[1]]
            hidden = F.linear(hidden, weight, layer.bias[:width]).relu()
        return self.old_heads[task - 1](hidden)


class Column(nn.Module):
    """h = σ(W·below + U·σ(V·[the earlier columns' below])), the adapter form of Rusu et al."""

    def __init__(self, own: Model, earlier: int, seed: int) -> None:
        super().__init__()
        self.own, self.adapters, self.laterals = own, nn.ParameterList(), nn.ModuleList()
        generator = torch.Generator().manual_seed(seed)
        for below, name in zip(own.stack.architecture.layers, own.layer_names[1:], strict=True):
            adapter = torch.randn(below.width, earlier * below.width, generator=generator)
            self.adapters.append(nn.Parameter(adapter * (2 / adapter.shape[1]) ** 0.5))
            lateral: Any = copy.deepcopy(own.get_submodule(name))
            nn.init.zeros_(lateral.weight)
            lateral.bias = None
            self.laterals.append(lateral)

    def forward(self, inputs: Tensor, earlier: list[list[Tensor]]) -> list[Tensor]:
        """The activations of each layer, and last the logits."""
        stack = self.own.stack
        found = stack.activations(self.own.normalize(inputs), stop=1)[1:]
        above = [*stack.architecture.layers[1:], None]
        for depth, (layer, name) in enumerate(zip(above, self.own.layer_names[1:], strict=True)):
            beside = torch.cat([column[depth] for column in earlier], dim=1)
            beside = F.linear(beside.movedim(1, -1), self.adapters[depth]).movedim(-1, 1).relu()
            below = found[-1]
            if not (layer and layer.kernel):
                below, beside = stack.flatten(below), stack.flatten(beside)
            hidden = self.own.get_submodule(name)(below) + self.laterals[depth](beside)
            found.append(stack.activate(layer, hidden) if layer else hidden)
        return found


class Progressive(PerTask):
    """A progressive network. The backbone and the head are the first task's column."""

    def __init__(self, first: Model) -> None:
        super().__init__(first)
        self.columns = nn.ModuleList()

    def add_task(self, classes: Sequence[str], own: range | None = None) -> None:
        if self.tasks and own:  # a later task's rows come with its column
            self.classes, self.tasks = list(classes), [*self.tasks, own]
        else:
            super().add_task(classes, own)

    def add_column(self, outputs: int, seed: int, adapter_seed: int) -> None:
        self.requires_grad_(False)
        own = fresh_model(self.spec, self.stack.architecture, self.classes[:outputs], seed)
        self.columns.append(Column(own, len(self.columns) + 1, adapter_seed).to(self.device))

    def activations(self, inputs: Tensor, count: int | None = None) -> list[list[Tensor]]:
        """Of the first `count` columns: each layer's, and last the logits."""
        hidden = self.stack.activations(self.normalize(inputs))[1:]
        found = [[*hidden, self.head(self.stack.flatten(hidden[-1]))]]
        for column in list(self.columns)[: count and count - 1]:
            found.append(column(inputs, found))
        return found

    def forward(self, inputs: Tensor) -> Tensor:
        return self.activations(inputs)[-1][-1]

    def task_logits(self, inputs: Tensor, task: int) -> Tensor:
        return self.activations(inputs, task)[-1][-1]


class Answers(nn.Module):
    """A model's probabilities, among a task's outputs if told one, and perhaps familiarity."""

    def __init__(self, model: Model, task: int | None, familiarity: bool) -> None:
        super().__init__()
        self.model, self.task, self.input_values = model, task, model.input_values
        own = model.tasks[task - 1] if task else range(len(model.classes))
        self.rows, self.with_familiarity = slice(own.start, own.stop), familiarity

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        if self.with_familiarity:
            logits, familiarity = self.model.answers(inputs)
            assert familiarity is not None
            return logits[:, self.rows].softmax(1), familiarity
        logits = self.model.task_logits(inputs, self.task) if self.task else self.model(inputs)
        return (logits[:, self.rows].softmax(1),)
