"""Growth for any module: low-rank branches that start at zero, and so keep its function."""

from typing import Any, Literal

from torch import Tensor, nn

from lifelong.nets.architecture import Layer
from lifelong.nets.blocks import blocks, called
from lifelong.nets.model import Model
from lifelong.nets.network import seeded

# wider: new units beside a layer, on its inputs. deeper: a residual layer on its outputs.
Kind = Literal["wider", "deeper"]


class Branch(nn.Module):
    def __init__(self, layer: Any, kind: Kind, rank: int) -> None:
        super().__init__()
        self.kind, self.rank, (width, inputs) = kind, rank, layer.weight.shape[:2]
        if isinstance(layer, nn.Linear):
            self.down: nn.Module = nn.Linear(inputs if kind == "wider" else width, rank)
            self.up: nn.Module = nn.Linear(rank, width)
        else:
            geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation
            beside = kind == "wider"
            self.down = (
                nn.Conv2d(layer.in_channels, rank, *geometry)
                if beside
                else nn.Conv2d(width, rank, 1)
            )
            self.up = nn.Conv2d(rank, width, 1)
        for parameter in self.up.parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        return outputs + self.up(self.down(inputs if self.kind == "wider" else outputs).relu())


def sites(net: Model) -> list[Layer]:
    """Where a branch may go: the largest linear or conv layer of each block that trains."""
    plain = {
        name: module
        for name, module in net.named_modules()
        if type(module).forward in (nn.Linear.forward, nn.Conv2d.forward)
        and all(parameter.requires_grad for parameter in module.parameters())
    }
    weights = {name: plain[name].get_parameter("weight") for name in called(net, plain)}
    found = []
    for block in blocks(net):
        if inside := [name for name in weights if f"{name}.".startswith(f"{block}.")]:
            name = max(inside, key=lambda name: weights[name].numel())
            shape = weights[name].shape
            found.append(Layer(name=name, width=shape[0], kernel=shape[2] if shape[2:] else 0))
    return found


def add_branch(net: Model, site: str, kind: Kind, rank: int, seed: int = 0) -> None:
    """The layer's own parameters keep their names."""
    layer = net.get_submodule(site)
    if not hasattr(layer, "branches"):
        layer.branches = nn.ModuleList()
        layer.register_forward_hook(_through_branches)
    with seeded(seed):
        _branches(layer).append(Branch(layer, kind, rank).to(net.device))


def branches_of(net: Model) -> list[tuple[str, Kind, int]]:
    """What `add_branch` was given."""
    named = ((name, m) for name, m in net.named_modules() if isinstance(m, Branch))
    return [(name.rsplit(".", 2)[0], branch.kind, branch.rank) for name, branch in named]


def _branches(layer: Any) -> nn.ModuleList:
    return layer.branches


def _through_branches(layer: nn.Module, arguments: tuple[Tensor, ...], outputs: Tensor) -> Tensor:
    for branch in _branches(layer):
        outputs = branch(arguments[0], outputs)
    return outputs
