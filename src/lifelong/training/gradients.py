"""The gradient of a batch's loss: by autograd, or written out for stacks of dense networks."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch
from lifelong.nets.architecture import HEAD
from lifelong.nets.network import Net
from lifelong.training.device import has_fast_bfloat16
from lifelong.training.fit import Fit, Loss, cross_entropy
from lifelong.training.layout import views
from lifelong.training.objective import Objective

WIDE = 32  # channels; on a CPU, narrower convs lose more by the casts than bfloat16 gains


def differentiator(fit: Fit, weights: Tensors, out: Tensor) -> Callable[[Batch], None]:
    """Writes a batch's gradient into `out`. It and `weights` have a row for each network."""
    if Dense.suits(fit):
        return Dense(cast(Net, fit.net), Dense.objective_of(fit), weights, out)
    return Autograd(fit.net, fit.loss, out, fit.mixed)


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


class Dense:
    """The gradients of many dense networks at once, each on its share of the batch.

    Activations are [network, unit, example]: vector units fill better along the examples.
    """

    @staticmethod
    def suits(fit: Fit) -> bool:
        plain = type(fit.net) is Net and fit.net.architecture.dense
        plain = plain and (fit.loss is cross_entropy or isinstance(fit.loss, Objective))
        plain = plain and not any(map(parametrize.is_parametrized, fit.net.children()))
        return plain and all(parameter.requires_grad for parameter in fit.net.parameters())

    @staticmethod
    def objective_of(fit: Fit) -> Objective:
        return fit.loss if isinstance(fit.loss, Objective) else Objective()

    def __init__(self, net: Net, objective: Objective, weights: Tensors, out: Tensor) -> None:
        self.objective, self.nets = objective, len(out)
        names = [layer.name for layer in net.architecture.layers] + [HEAD]
        gradients = views(out, {name: weight.shape[1:] for name, weight in weights.items()})
        self.layers = [(weights[f"{n}.weight"], weights[f"{n}.bias"][..., None]) for n in names]
        # From the head down. The error goes no further than the first layer.
        returns = [None, *(weight.mT for weight, _ in self.layers[1:])]
        self.way_back = [
            (gradients[f"{name}.weight"], gradients[f"{name}.bias"], back)
            for name, back in zip(names, returns, strict=True)
        ][::-1]

    def __call__(self, batch: Batch) -> None:
        nets, inputs = self.nets, self.objective.inputs(batch)
        each = inputs.shape[0] // nets
        below = [inputs.reshape(nets, each, -1).mT]
        for weight, bias in self.layers[:-1]:  # on a CPU, baddbmm is slower than its two halves
            below.append(weight.bmm(below[-1]).add_(bias).relu_())
        weight, bias = self.layers[-1]
        logits = weight.bmm(below[-1]).add_(bias).mT.flatten(0, 1)
        error = self.objective.errors(logits, batch).mul_(nets / batch.labels.shape[0])
        error = error.view(nets, each, -1).mT
        for weight_gradient, bias_gradient, back in self.way_back:
            seen = below.pop()
            torch.bmm(error, seen.mT, out=weight_gradient)
            torch.sum(error, 2, out=bias_gradient)
            if back is not None:
                error = torch.ops.aten.threshold_backward.default(back.bmm(error), seen, 0)
