"""The network of a classifier: a backbone, at most one booster, and a linear head over both."""

from typing import Self

import torch
from torch import Tensor, nn

from lifelong.classifier.backbones import MAX_FEATURES, Spec, headless
from lifelong.errors import InputError
from lifelong.nets.architecture import Blueprint

BOOSTER_WIDTH, BOOSTER_SIDE = 128, 32


class Normalize(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        for name, values in (("mean", spec.mean), ("std", spec.std)):
            by_channel = torch.tensor(values).view(-1, *[1] * (len(spec.shape) - 1))
            self.register_buffer(name, by_channel, persistent=False)
        self.channels_last = spec.kind == "timm"  # faster, but a user's `view` would fail on it

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = (inputs - self.mean) / self.std
        if self.channels_last and not torch.compiler.is_exporting():
            return inputs.contiguous(memory_format=torch.channels_last)
        return inputs


class Model(nn.Module):
    """From inputs in [0, 1] to logits."""

    def __init__(self, spec: Spec, backbone: nn.Module) -> None:
        super().__init__()
        self.spec, self.normalize, self.backbone = spec, Normalize(spec), backbone.eval()
        self.booster: nn.Module | None = None
        try:
            with torch.no_grad():
                self.backbone_width = self.features(torch.zeros(2, *spec.shape)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"{spec.name} cannot take inputs of shape {spec.shape}") from error
        if self.backbone_width > MAX_FEATURES:
            raise InputError(f"{spec.name} gives more than the limit of {MAX_FEATURES} features")
        self.head = linear(torch.zeros(1, self.backbone_width), torch.zeros(1))

    @property
    def width(self) -> int:
        return self.backbone_width + (0 if self.booster is None else BOOSTER_WIDTH)

    @property
    def device(self) -> torch.device:
        return self.normalize.mean.device

    def train(self, mode: bool = True) -> Self:
        """BatchNorm keeps its statistics: a few new images would estimate them badly."""
        super().train(mode)
        self.backbone.eval()
        return self

    def features(self, inputs: Tensor) -> Tensor:
        inputs = self.normalize(inputs)
        if self.booster is None:
            return self.backbone(inputs)
        return torch.cat([self.backbone(inputs), self.booster(inputs)], dim=1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))

    def set_head(self, weight: Tensor, bias: Tensor) -> None:
        self.head = linear(weight, bias).to(self.device)

    def add_booster(self, seed: int) -> None:
        """A small conv net on a reduced image; for other inputs, one hidden layer."""
        shape, linears = self.spec.shape, (BOOSTER_WIDTH,)
        if len(shape) == 3 and min(shape[1:]) >= 8:
            steps = [max(1, side // BOOSTER_SIDE) for side in shape[1:]]
            reduced = (shape[0], shape[1] // steps[0], shape[2] // steps[1])
            blueprint = Blueprint(convs=(16, 32), pools=(1, 2), linears=linears)
            pool = nn.AvgPool2d((steps[0], steps[1]))
            self.booster = nn.Sequential(pool, headless(blueprint, reduced, seed))
        else:
            self.booster = headless(Blueprint(linears=linears), shape, seed)
        self.booster.to(self.device)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """A layer that holds copies of these."""
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = (
        nn.Parameter(t.detach().contiguous().clone()) for t in (weight, bias)
    )
    return layer
