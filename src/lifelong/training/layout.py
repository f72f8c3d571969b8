"""Parameters laid end to end, so that an update is a few operations on one tensor."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from lifelong.nets.network import trainable


def views(flat: Tensor, shapes: Mapping[str, torch.Size]) -> dict[str, Tensor]:
    """The named parts of each row."""
    parts = flat.split([shape.numel() for shape in shapes.values()], dim=1)
    named = zip(shapes.items(), parts, strict=True)
    return {name: part.view(len(flat), *shape) for (name, shape), part in named}


class Layout:
    """Holds the trainable weights of same-shaped networks as the rows of `weights`.

    The networks' parameters become views of it.
    """

    def __init__(self, nets: Sequence[nn.Module]) -> None:
        trained = [trainable(net) for net in nets]
        self.parameters = list(trained[0].values())
        self.shapes = {name: parameter.shape for name, parameter in trained[0].items()}
        self.weights = torch.stack(
            [torch.cat([p.detach().flatten() for p in own.values()]) for own in trained]
        )
        for name, rows in self.views(self.weights).items():
            for own, row in zip(trained, rows, strict=True):
                own[name].data = row

    def views(self, flat: Tensor) -> dict[str, Tensor]:
        """Each parameter's part of a tensor like `weights`, with the networks first."""
        return views(flat, self.shapes)

    def flatten(self, values: Sequence[Mapping[str, Tensor | float]], absent: float = 0) -> Tensor:
        """A tensor like `weights` from each network's values, paired by name."""
        flat = torch.full_like(self.weights, absent)
        for name, rows in self.views(flat).items():
            for own, row in zip(values, rows, strict=True):
                if isinstance(value := own.get(name), Tensor) and value.shape != row.shape:
                    raise ValueError(f"{name} has shape {row.shape}, but its values {value.shape}")
                if value is not None:
                    row[...] = value
        return flat

    def constant(self, value: float) -> Tensor:
        """A number as an operand. A CPU leaves its vector units idle if two are single numbers."""
        return self.weights.new_full((self.weights.shape[1] if self.weights.is_cpu else 1,), value)

    def column(self, values: Sequence[float]) -> Tensor:
        """One number for each network."""
        return self.weights.new_tensor(values)[:, None]
