"""What a method asks of the training loop."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.data.examples import Batch, Examples
from lifelong.settings import Training
from lifelong.training.penalty import Penalty

Loss = Callable[[nn.Module, Batch], Tensor]


def cross_entropy(net: nn.Module, batch: Batch) -> Tensor:
    return F.cross_entropy(batch.masked(net(batch.inputs)), batch.labels)


@dataclass(frozen=True)
class Fit:
    """Train, in place, the parameters of `net` that require a gradient.

    On CUDA `loss` runs inside a captured graph: it must not read values back from the GPU.
    """

    net: nn.Module
    examples: Examples
    training: Training
    seed: int
    loss: Loss = cross_entropy
    penalty: Penalty | None = None
    # By parameter name, a factor on the rate, as a number or for each weight; zero freezes.
    rates: Mapping[str, Tensor | float] = field(default_factory=dict)
    # The positions of an epoch's examples, always equally many; by default all, shuffled.
    order: Callable[[torch.Generator], Tensor] | None = None
    # Changes the flat gradient in place, outside the graph, so it may read from the GPU.
    steer: Callable[[Tensor], None] | None = None
    # Called after each epoch; true ends the training.
    stop: Callable[[], bool] | None = None
    fixed_statistics: bool = False  # BatchNorm's; those of a frozen layer always are
    capture: bool = True  # false for a module whose forward pass cannot be captured
    mixed: bool = True  # false for one whose convs must not run in bfloat16
    # Set by the loop: the bases, of outputs and inputs, that a dense network's weights are held in.
    bases: Mapping[str, list[Tensor]] = field(default_factory=dict)

    @property
    def batch(self) -> int:
        return min(self.training.batch, len(self.examples))

    @property
    def regular(self) -> bool:
        """Has it no rates of its own, no callbacks and no augmentation?"""
        return not (self.rates or self.order or self.steer or self.stop or self.examples.augmented)

    @property
    def captured(self) -> bool:
        """Does each step run as a CUDA graph?"""
        return self.capture and self.examples.in_memory and self.examples.device.type == "cuda"

    def shuffle(self, generator: torch.Generator) -> Tensor:
        """An epoch's batches, as rows. The last is filled up from the first."""
        if self.order is None:
            order = torch.randperm(len(self.examples), generator=generator, device=generator.device)
        else:
            order = self.order(generator)
        steps = math.ceil(len(order) / self.batch)
        wrapped = torch.arange(steps * self.batch, device=order.device) % len(order)
        return order[wrapped].view(steps, self.batch)


# A method is a generator: it yields fits, and goes on when they are trained. That lets the loop
# train the fits of several seeds or settings side by side.
Steps = Iterator[Fit | list[Fit]]
