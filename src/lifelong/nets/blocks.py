"""The depth of any backbone in blocks: a stack's layers, or residual blocks and the like."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import torch
from torch import nn

from lifelong.nets.model import Model
from lifelong.nets.network import count_parameters, evaluating
from lifelong.nets.stack import Stack

CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def blocks(net: Model) -> list[str]:
    """Their names in the model, in the order in which they run."""
    if isinstance(net.backbone, Stack):
        return net.layer_names[:-1]
    return called(net, dict(_parts("backbone", net.backbone, count_parameters(net.backbone))))


def called(net: Model, modules: Mapping[str, nn.Module]) -> list[str]:
    """Those of the modules that a forward pass calls, in that order."""
    order: dict[str, None] = {}
    with ExitStack() as hooks, evaluating(net), torch.no_grad():
        for name, module in modules.items():
            hooks.enter_context(
                module.register_forward_pre_hook(lambda *_, n=name: order.setdefault(n))
            )
        net.features(torch.zeros(1, *net.spec.shape, device=net.device))
    return list(order)


def depths(net: Model, names: list[str]) -> dict[str, int]:
    """For each parameter, its block's place among `names`; the head comes after them all.

    What the backbone holds outside its blocks, such as position embeddings, counts as the first.
    """
    found: dict[int, int] = {}
    for name, parameter in net.named_parameters(remove_duplicate=False):
        inside = (n for n, own in enumerate(names) if name.startswith((f"{own}.", f"{own}_norm.")))
        depth = next(inside, 0 if name.startswith("backbone.") else len(names))
        found[id(parameter)] = min(depth, found.get(id(parameter), depth))
    return {name: found[id(parameter)] for name, parameter in net.named_parameters()}


def _parts(name: str, module: nn.Module, total: int) -> Iterator[tuple[str, nn.Module]]:
    """Containers are opened, and so is whatever holds most of the backbone."""
    children = [(n, child) for n, child in module.named_children() if count_parameters(child)]
    if children and (isinstance(module, CONTAINERS) or count_parameters(module) > 0.8 * total):
        for own, child in children:
            yield from _parts(f"{name}.{own}", child, total)
    elif count_parameters(module):
        yield name, module
