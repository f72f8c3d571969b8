"""RanPAC's network: a backbone with adapters, whose features are projected to many more."""

from typing import Any

from torch import Tensor, nn

from lifelong.nets.model import Model
from lifelong.nets.network import linear

ADAPTER_SCALE, ADAPTER_DROPOUT = 0.1, 0.1


class Adapter(nn.Module):
    """AdaptFormer's bottleneck (Chen et al., 2022). It starts at zero."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(width, rank), nn.Linear(rank, width)
        self.dropout = nn.Dropout(ADAPTER_DROPOUT)
        for parameter in (self.down.bias, *self.up.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, inputs: Tensor) -> Tensor:
        return ADAPTER_SCALE * self.up(self.dropout(self.down(inputs).relu()))


def block_mlps(net: nn.Module) -> dict[str, Any]:
    """The MLPs of a transformer's blocks, as timm lays them out."""
    mlps = {name: own for name, own in net.named_modules() if name.endswith(".mlp")}
    layers = {name: [getattr(own, n, None) for n in ("fc1", "fc2")] for name, own in mlps.items()}
    return {n: mlps[n] for n, own in layers.items() if all(isinstance(m, nn.Linear) for m in own)}


def add_adapter(mlp: Any, rank: int) -> None:
    """Beside the MLP. Its weights come from torch's global stream."""
    mlp.adapter = Adapter(mlp.fc1.in_features, rank).to(mlp.fc1.weight.device)
    mlp.register_forward_hook(_with_adapter)


def _with_adapter(mlp: Any, arguments: tuple[Tensor, ...], outputs: Tensor) -> Tensor:
    return outputs + mlp.adapter(arguments[0])


class Projected(nn.Module):
    def __init__(self, backbone: nn.Module, weight: Tensor) -> None:
        super().__init__()
        self.backbone, self.projection = backbone, linear(weight, weight[:, 0])
        self.projection.register_parameter("bias", None)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.projection(self.backbone(inputs)).relu()


def projected(net: Model, weight: Tensor) -> Model:
    """It takes over the backbone and the classes, and has a head of zeros."""
    device = net.device
    model = Model(net.spec, Projected(net.backbone, weight).cpu())
    model.add_task(net.classes)
    model.tasks, model.mixed = net.tasks, net.mixed
    return model.to(device)
