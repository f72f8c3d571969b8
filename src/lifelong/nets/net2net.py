"""Net2Wider (Eq. 6) and Net2Deeper (Eq. 7): larger networks with the same function."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.nets.architecture import Layer
from lifelong.nets.model import Model
from lifelong.settings import derive_seed

NOISE = 1e-2  # of the weights' deviation; without it, copies would learn alike for ever


@dataclass(frozen=True)
class Widening:
    """Which units were copied, to carry anything laid out like the weights across the change."""

    layer: str
    above: str
    old_width: int
    origin: Tensor  # of each unit of the wider layer: π in Eq. 6

    def weights(self, tensors: Tensors) -> Tensors:
        """The copies of a unit share its outgoing weights."""
        copies = self._copies()
        return self._carry(tensors, torch.ones_like(copies), 1 / copies)

    def importances(self, tensors: Tensors) -> Tensors:
        """Scaled so that a change of the function costs the same penalty as before."""
        copies = self._copies()
        return self._carry(tensors, 1 / copies, copies)

    def inherited(self, masks: Tensors) -> Tensors:
        """Zero at the weights of the added units."""
        old = (torch.arange(len(self.origin), device=self.origin.device) < self.old_width).float()
        return self._carry(masks, old, old)

    def _copies(self) -> Tensor:
        return (self.origin[:, None] == self.origin).sum(1).float()

    def _carry(self, tensors: Tensors, incoming: Tensor, outgoing: Tensor) -> Tensors:
        carried = dict(tensors)
        own = f"{self.layer}.", f"{self.layer}_norm."
        for name in [name for name, t in tensors.items() if name.startswith(own) and t.dim()]:
            rows = tensors[name][self.origin]
            carried[name] = rows * incoming.view(-1, *[1] * (rows.dim() - 1))
        if (above := tensors.get(f"{self.above}.weight")) is not None:
            # A unit feeds one column, one kernel, or the columns of its flattened positions.
            columns = above.reshape(len(above), self.old_width, -1)[:, self.origin]
            shape = (len(above), -1, *above.shape[2:])
            carried[f"{self.above}.weight"] = (columns * outgoing[:, None]).reshape(shape)
        return carried


def wider(net: Model, name: str, width: int, seed: int) -> tuple[Model, Widening]:
    """Give the named layer `width` units by copying random ones."""
    layers, names = list(net.stack.architecture.layers), net.layer_names
    place = names.index(name)
    old_width, layers[place] = layers[place].width, layers[place].but(width=width)
    generator, weights = torch.Generator().manual_seed(seed), net.state_dict()
    copied = torch.randint(old_width, (width - old_width,), generator=generator)
    origin = torch.cat([torch.arange(old_width), copied]).to(weights[f"{name}.weight"].device)
    widening = Widening(name, names[place + 1], old_width, origin)
    weights = widening.weights(weights)

    # The noise sums to zero over the copies of a unit, so the function stays exactly the same.
    above = weights[f"{widening.above}.weight"]
    outgoing = above.view(len(above), width, -1)
    device_generator = torch.Generator(above.device).manual_seed(seed)
    noise = torch.empty_like(outgoing).normal_(generator=device_generator) * NOISE * above.std()
    siblings = (origin[:, None] == origin).float()
    outgoing += noise - (siblings / siblings.sum(1, keepdim=True)) @ noise
    return net.with_stack(net.stack.architecture.but(layers=tuple(layers)), weights), widening


def all_wider(net: Model, units: int, seed: int) -> tuple[Model, list[Widening]]:
    """Add `units` to every hidden layer."""
    widenings = []
    for name, layer in zip(net.layer_names, net.stack.architecture.layers, strict=False):
        net, widening = wider(net, name, layer.width + units, derive_seed(seed, layer.name))
        widenings.append(widening)
    return net, widenings


def deeper(net: Model, after: str) -> Model:
    """Put an identity layer after the named one. ReLU(ReLU(x)) = ReLU(x) keeps the function."""
    layers, names = list(net.stack.architecture.layers), net.layer_names
    below, name = layers[names.index(after)], f"{after}+"
    while name in names:
        name += "+"
    new = Layer(name=name.removeprefix("backbone."), width=below.width, kernel=min(below.kernel, 3))
    layers.insert(names.index(after) + 1, new)
    weights = net.state_dict()
    bias = torch.zeros_like(weights[f"{after}.bias"])
    identity = torch.eye(below.width, device=bias.device)
    if below.kernel:
        identity = nn.functional.pad(identity[:, :, None, None], [new.kernel // 2] * 4)
    weights |= {f"{name}.weight": identity, f"{name}.bias": bias}
    if net.stack.architecture.batch_norm:  # a new one changes nothing until it is trained
        norm = nn.BatchNorm1d(below.width, device=bias.device).state_dict()
        weights |= {f"{name}_norm.{key}": value for key, value in norm.items()}
    return net.with_stack(net.stack.architecture.but(layers=tuple(layers)), weights)
