"""The base of the methods that replay a reservoir of examples at every step."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.data import lazy
from lifelong.data.examples import Batch, Examples, concatenate
from lifelong.data.tasks import Task
from lifelong.methods.base import Budget, Method, Rate
from lifelong.settings import Count
from lifelong.training.fit import Fit, Steps


class Buffered(Rate):
    head: Literal["trained"] = "trained"
    buffer: Count  # the most examples that are kept, of all tasks together


class Reservoir:
    """A uniform sample of all that was offered (Vitter, 1985), as rows of `pool`.

    It starts with the pool's first rows, which are a sample of `seen` earlier offers.
    """

    def __init__(self, pool: Examples, size: int, seen: int, seed: int) -> None:
        self.pool, self.size, self.seen = pool, size, seen
        self.rows = list(range(min(size, seen)))  # by slot
        self.generator = torch.Generator().manual_seed(seed)

    def offer(self, rows: list[int]) -> dict[int, int]:
        """Returns the slots that changed, each with the place in `rows` of what it now holds."""
        taken = {}
        draws = torch.randint(2**62, (len(rows),), generator=self.generator).tolist()
        for place, (row, draw) in enumerate(zip(rows, draws, strict=True)):
            slot = self.seen if self.seen < self.size else draw % (self.seen + 1)
            if slot < self.size:
                self.rows[slot : slot + 1], taken[slot] = [row], place
            self.seen += 1
        return taken

    def draw(self, count: int) -> tuple[Batch, Tensor]:
        """Up to so many distinct slots' examples, augmented afresh, and the slots."""
        pool, slots = self.pool, torch.randperm(len(self.rows), generator=self.generator)[:count]
        noise = torch.rand(len(slots), 3, generator=self.generator).to(pool.device)
        rows = torch.tensor(self.rows)[slots].to(pool.device)
        return pool.batch(rows, noise if pool.augmented else None), slots.to(pool.device)


class Replaying(Method):
    def start(self) -> None:
        self.seen = 0

    def loss(self, reservoir: Reservoir, net: nn.Module, batch: Batch) -> Tensor:
        """Of a batch and what is replayed beside it. It offers the batch to the reservoir."""
        raise NotImplementedError

    def begin(self, task: Task) -> Task:
        """As `old`, the kept examples pass through a frozen prefix with the new ones."""
        return super().begin(replace(task, train=task.examples, old=tuple(self.kept)))

    def update(self, task: Task) -> Steps:
        ready = self.begin(task)
        seed = self.seed_for(task, "reservoir")
        reservoir = Reservoir(ready.examples, self.settings.buffer, self.seen, seed)
        yield self._fit(ready, reservoir)
        kept = concatenate([*self.kept, task.examples])[torch.tensor(reservoir.rows)]
        self.kept, self.seen = [replace(kept, images=lazy.load(kept.images))], reservoir.seen
        self.finish(ready)

    def state(self) -> Tensors:
        return {"seen": torch.tensor(self.seen)}

    def restore(self, state: Tensors) -> None:
        self.seen = int(state["seen"])

    def _fit(self, task: Task, reservoir: Reservoir) -> Fit:
        first = len(task.examples) - len(task.train)

        def loss(net: nn.Module, batch: Batch) -> Tensor:
            return self.loss(reservoir, net, replace(batch, index=batch.index + first))

        how = Budget(rate=self.training.rate) if task.number == 1 else None
        # The reservoir changes on the CPU at each step, which a captured graph would skip.
        return self.fit(task, how=how, examples=task.train, loss=loss, capture=False)


def in_one_pass(net: nn.Module, batches: list[Batch]) -> tuple[Tensor, ...]:
    """Each batch's logits."""
    logits = net(torch.cat([batch.inputs for batch in batches]))
    return logits.float().split([len(batch.labels) for batch in batches])
