"""The gradient of a batch's loss."""

from collections.abc import Callable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch
from lifelong.training.device import has_fast_bfloat16
from lifelong.training.evaluation import outputs
from lifelong.training.fast.dense import Dense
from lifelong.training.fit import Fit, Loss

WIDE = 32  # channels; on a CPU, narrower convs lose more by the casts than bfloat16 gains


def differentiator(fit: Fit, weights: Tensors, out: Tensor) -> Callable[[Batch], None]:
    """Writes a batch's gradient into `out`. It and `weights` have a row for each network."""
    if Dense.suits(fit):
        return Dense(fit, weights, out)
    return Autograd(fit.net, fit.loss, out, fit.mixed and not _strides_over_one_pixel(fit))


def _strides_over_one_pixel(fit: Fit) -> bool:
    """There a CPU's bfloat16 conv gives wrong weight gradients (torch 2.14)."""
    strided = [m for m in fit.net.modules() if isinstance(m, nn.Conv2d) and max(m.stride) > 1]
    sides: list[int] = []
    if strided and fit.examples.device.type == "cpu":
        with ExitStack() as hooks:
            for conv in strided:
                note = conv.register_forward_pre_hook(lambda _, x: sides.extend(x[0].shape[2:]))
                hooks.enter_context(note)
            outputs(fit.net, fit.examples[:1])
    return 1 in sides


class Autograd:
    """Writes the gradient of any loss for the trainable parameters, end to end, into `out`."""

    def __init__(self, net: nn.Module, loss: Loss, out: Tensor, mixed: bool = True) -> None:
        self.net, self.loss, self.out = net, loss, out.view(-1)
        self.parameters = [p for p in net.parameters() if p.requires_grad]
        device = self.parameters[0].device
        widths = [m.out_channels for m in net.modules() if isinstance(m, nn.Conv2d)]
        gains = max(widths, default=0) >= (WIDE if device.type == "cpu" else 1)
        self.mixed = mixed and gains and has_fast_bfloat16(device)

    def __call__(self, batch: Batch) -> None:
        device = batch.inputs.device.type
        with torch.autocast(device, torch.bfloat16, enabled=self.mixed, cache_enabled=False):
            loss = self.loss(self.net, batch)
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([part.flatten() for part in parts], out=self.out)
