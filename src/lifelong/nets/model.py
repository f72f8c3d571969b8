"""The one model: normalisation, any backbone, and a head that gains a row for each class."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.errors import InputError
from lifelong.nets.adopted import Adopted
from lifelong.nets.architecture import Architecture, Family, Spec
from lifelong.nets.heads import Discriminant, Familiarity
from lifelong.nets.network import evaluating, linear
from lifelong.nets.stack import Stack, initialize
from lifelong.nets.taps import Taps

if TYPE_CHECKING:
    from lifelong.nets.prefix import Prefix

HEAD = "head"


class Normalize(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        for name, values in (("mean", spec.mean), ("std", spec.std)):
            by_channel = torch.tensor(values).view(len(values), *[1] * (len(spec.shape) - 1))
            self.register_buffer(name, by_channel, persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.spec.mean:  # three means make three channels of a grey image
            inputs = (inputs - self.mean) / self.std
        if self.spec.size:
            inputs = F.interpolate(inputs, [self.spec.size] * 2, mode="bilinear")
        # Channels-last is faster, but a user's `view` would fail on it.
        if self.spec.kind == "timm" and not torch.compiler.is_exporting():
            return inputs.contiguous(memory_format=torch.channels_last)
        return inputs


class Model(nn.Module):
    """From inputs in [0, 1] to a logit for each of `classes`."""

    def __init__(self, spec: Spec, backbone: nn.Module) -> None:
        super().__init__()
        self.spec, self.normalize, self.backbone = spec, Normalize(spec), backbone
        self.booster: Stack | None = None  # BoostNet's; the head reads its features too
        self.prefix: Prefix | None = None  # while the first blocks are frozen
        self.classes: list[str] = []  # a class never changes its place
        self.tasks: list[range] = []  # each task's outputs, if predictions need the task
        self.taps: Taps | None = None  # None until they are chosen
        self.mixed = False  # does it run in bfloat16 outside of training too? No file keeps this
        self._measured_width = 0 if isinstance(backbone, Stack) else self._measure_width()
        self.head: nn.Module = linear(torch.zeros(0, self.width), torch.zeros(0))
        self.familiarity: Familiarity | None = None

    @property
    def device(self) -> torch.device:
        return self.normalize.mean.device

    @property
    def width(self) -> int:
        """The number of features of the last layer."""
        own = self.backbone.width if isinstance(self.backbone, Stack) else self._measured_width
        return own + (0 if self.booster is None else self.booster.width)

    @property
    def blocks(self) -> tuple[int, ...]:
        """The widths of the parts of the wide features."""
        return self.width, *(self.taps.widths if self.taps else ())

    @property
    def is_wide(self) -> bool:
        """Does the head read the inner layers too? One that trains does not."""
        return isinstance(self.head, Discriminant | Adopted)

    @property
    def stack(self) -> Stack:
        assert isinstance(self.backbone, Stack)
        return self.backbone

    @property
    def family(self) -> Family:
        if not isinstance(self.backbone, Stack):
            return "other"
        return "dense" if self.backbone.architecture.dense else "stack"

    @property
    def layer_names(self) -> list[str]:
        """Of a stack's layers and the head, as the names of their parameters start."""
        return [f"backbone.{layer.name}" for layer in self.stack.architecture.layers] + [HEAD]

    @property
    def input_values(self) -> int:
        """How many numbers the backbone is given for one example."""
        return 3 * self.spec.size**2 if self.spec.size else math.prod(self.spec.shape)

    def features(self, inputs: Tensor) -> Tensor:
        """From inputs, or from what the frozen prefix made of them."""
        if self.prefix and inputs.shape[1:] == self.prefix.shape:
            return self.prefix.resume(self, inputs)
        inputs = self.normalize(inputs)
        if self.booster is None:
            return self.backbone(inputs)
        return torch.cat([self.backbone(inputs), self.booster(inputs)], dim=1)

    def wide_features(self, inputs: Tensor) -> Tensor:
        """The last layer's, and then those of the taps."""
        if not self.taps:
            return self.features(inputs)
        with self.taps.listening(self.backbone) as inner:
            return torch.cat([self.features(inputs), *inner], dim=1)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.wide_features(inputs) if self.is_wide else self.features(inputs)
        if not torch.is_autocast_enabled(features.device.type):
            return self.head(features)
        # A discriminant's large weights cancel each other, which bfloat16 cannot follow.
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features.float())

    def answers(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """The logits, and each input's familiarity if the model has one, from one pass."""
        if self.familiarity is None:
            return self(inputs), None
        features = self.wide_features(inputs)
        return self.head(features), self.familiarity(features)

    def task_logits(self, inputs: Tensor, task: int) -> Tensor:
        """For inputs of a known task; at least as far as that task's outputs reach."""
        return self(inputs)

    def add_task(self, classes: Sequence[str], own: range | None = None) -> None:
        """Give the head zero rows for those of `classes` that come after the known ones.

        `own` are the task's outputs, if predictions will be told the task.
        """
        if (more := len(classes) - len(self.classes)) > 0:
            self.classes = list(classes)
            for layer in self._head_layers():
                layer.weight = nn.Parameter(F.pad(layer.weight.detach(), (0, 0, 0, more)))
                layer.bias = nn.Parameter(F.pad(layer.bias.detach(), (0, more)))
                layer.out_features = len(classes)
        if own is not None:
            self.tasks.append(own)

    def set_head(self, weight: Tensor, bias: Tensor) -> None:
        self.set_layers(linear(weight, bias))

    def set_layers(self, head: nn.Module, familiarity: Familiarity | None = None) -> None:
        self.head = head.to(self.device)
        self.familiarity = familiarity and familiarity.to(self.device)

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def with_stack(self, architecture: Architecture, weights: Mapping[str, Tensor]) -> Self:
        """A copy with other layers, which holds these weights."""
        other = self.copy()
        other.backbone = Stack(architecture, self.device)
        other.set_head(weights[f"{HEAD}.weight"], weights[f"{HEAD}.bias"])
        other.load_state_dict(weights)
        frozen = {name for name, p in self.named_parameters() if not p.requires_grad}
        for name, parameter in other.named_parameters():
            parameter.requires_grad_(name not in frozen)
        return other

    def _head_layers(self) -> list[nn.Linear]:
        own = () if self.is_wide else self.head.modules()
        return [layer for layer in own if isinstance(layer, nn.Linear)]

    def _measure_width(self) -> int:
        name, shape = self.spec.name, self.spec.shape
        try:
            with evaluating(self), torch.no_grad():
                return self.features(torch.zeros(2, *shape)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"{name} cannot take inputs of shape {shape}") from error


def fresh_model(spec: Spec, architecture: Architecture, classes: Sequence[str], seed: int) -> Model:
    """A stack and a head with random weights, on the CPU."""
    generator = torch.Generator().manual_seed(seed)
    model = Model(spec, Stack.fresh(architecture, generator))
    model.add_task(classes)
    if classes:
        initialize(model._head_layers()[0], 1, generator)
    return model
