"""A frozen prefix: first blocks that do not train, so that their outputs are computed once."""

import copy
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from lifelong.nets.blocks import blocks, depths
from lifelong.nets.model import HEAD, Model
from lifelong.nets.network import evaluating
from lifelong.nets.stack import Stack


class _ReachedError(Exception):
    """Ends a forward pass at the first block that trains, with that block's input."""


@dataclass(frozen=True)
class Prefix:
    frozen: list[str]  # blocks
    following: str  # the first block that trains, or the head
    shape: tuple[int, ...] = ()  # of one output
    stand_ins: dict[str, Any] = field(default_factory=dict)  # each block's output for a blank

    def compute(self, net: Model, inputs: Tensor) -> Tensor:
        if self.following == HEAD:
            return net.features(inputs)
        if isinstance(net.backbone, Stack):
            return net.backbone.activations(net.normalize(inputs), stop=len(self.frozen))[-1]

        def stop(_: Any, arguments: tuple[Tensor, ...]) -> None:
            raise _ReachedError(arguments[0])

        with net.get_submodule(self.following).register_forward_pre_hook(stop):
            try:
                return net.features(inputs)
            except _ReachedError as reached:
                return reached.args[0]

    def resume(self, net: Model, outputs: Tensor) -> Tensor:
        """The features, from what `compute` gave."""
        if self.following == HEAD:
            return outputs
        if isinstance(stack := net.backbone, Stack):
            return stack.flatten(stack.activations(outputs, start=len(self.frozen))[-1])
        # A module's forward cannot be entered midway. So it is called on one blank input, the
        # frozen blocks answer at once, and the next block is handed the real outputs.
        with ExitStack() as changes:
            for name, output in self.stand_ins.items():
                block = net.get_submodule(name)
                block.forward = lambda *_, output=output, **__: copy.deepcopy(output)
                changes.callback(delattr, block, "forward")
            following = net.get_submodule(self.following)
            changes.enter_context(
                following.register_forward_pre_hook(lambda _, given: (outputs.clone(), *given[1:]))
            )
            return net.backbone(net.normalize(outputs.new_zeros(1, *net.spec.shape)))


def freeze(net: Model, amount: float) -> list[str]:
    """Freeze so many first blocks, or below 1 that share. Returns the parameters that it froze.

    The model gets a `prefix` unless something leads round the cut, such as a long skip connection.
    """
    if not amount:
        return []
    names = blocks(net)
    count = min(len(names), int(amount if amount >= 1 else amount * len(names)))
    below = {name for name, depth in depths(net, names).items() if depth < count}
    frozen = [name for name, p in net.named_parameters() if name in below and p.requires_grad]
    for name in frozen:
        net.get_parameter(name).requires_grad_(False)
    if count and net.booster is None:
        # A module may object to being entered midway with any error.
        with evaluating(net), torch.no_grad(), suppress(Exception):
            net.prefix = _checked(net, Prefix(names[:count], [*names, HEAD][count]))
    return frozen


def _checked(net: Model, prefix: Prefix) -> Prefix | None:
    draws = torch.Generator().manual_seed(0)
    inputs = torch.rand(2, *net.spec.shape, generator=draws).to(net.device)
    if net.family == "other":
        with ExitStack() as hooks:
            for name in prefix.frozen:

                def note(_: Any, __: Any, output: Any, name: str = name) -> None:
                    prefix.stand_ins[name] = copy.deepcopy(output)

                hooks.enter_context(net.get_submodule(name).register_forward_hook(note))
            net.features(torch.zeros_like(inputs[:1]))
    outputs = prefix.compute(net, inputs)
    # The model tells outputs from inputs by their shape.
    if len(outputs) != len(inputs) or outputs.shape == inputs.shape:
        return None
    same = torch.allclose(prefix.resume(net, outputs), net.features(inputs), rtol=1e-3, atol=1e-5)
    return replace(prefix, shape=tuple(outputs.shape[1:])) if same else None
