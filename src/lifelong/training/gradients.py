"""The gradient of a batch's loss: by autograd, or written out for stacks of dense networks."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from lifelong.data.examples import Batch
from lifelong.nets.architecture import HEAD
from lifelong.nets.network import Net
from lifelong.training.fit import Fit, Loss, cross_entropy
from lifelong.training.layout import Layout


class Autograd:
    """Writes the gradient of any loss for the trainable parameters, end to end, into `out`."""

    def __init__(self, net: nn.Module, loss: Loss) -> None:
        self.net, self.loss = net, loss
        self.parameters = [p for p in net.parameters() if p.requires_grad]
        convolves = any(isinstance(module, nn.Conv2d) for module in net.modules())
        self.mixed = convolves and self.parameters[0].is_cuda

    def __call__(self, batch: Batch, out: Tensor) -> None:
        device = batch.inputs.device.type
        with torch.autocast(device, torch.bfloat16, enabled=self.mixed, cache_enabled=False):
            loss = self.loss(self.net, batch)
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([part.flatten() for part in parts], out=out.view(-1))


class Dense:
    """Cross-entropy gradients of many dense networks at once, each on its share of the batch."""

    @staticmethod
    def suits(fit: Fit) -> bool:
        plain = type(fit.net) is Net and fit.net.architecture.dense and fit.loss is cross_entropy
        plain = plain and not any(map(parametrize.is_parametrized, fit.net.children()))
        return plain and all(parameter.requires_grad for parameter in fit.net.parameters())

    def __init__(self, net: Net, layout: Layout, out: Tensor, batch: int) -> None:
        names = [layer.name for layer in net.architecture.layers] + [HEAD]
        weights, gradients = layout.views(layout.weights), layout.views(out)
        self.layers = [(weights[f"{n}.weight"], weights[f"{n}.bias"][:, None]) for n in names]
        self.gradients = [(gradients[f"{n}.weight"], gradients[f"{n}.bias"]) for n in names]
        self.targets = torch.eye(net.architecture.outputs, device=out.device) / -batch

    def __call__(self, batch: Batch, out: Tensor) -> None:
        nets, size = len(out), len(batch.labels) // len(out)
        below = [batch.inputs.reshape(nets, size, -1)]
        for weight, bias in self.layers[:-1]:
            below.append(torch.baddbmm(bias, below[-1], weight.mT).relu_())
        weight, bias = self.layers[-1]
        logits = batch.own(torch.baddbmm(bias, below[-1], weight.mT).flatten(0, 1))
        error = self.targets.index_select(0, batch.labels).add_(logits.softmax(1), alpha=1 / size)
        error = error.view(nets, size, -1)  # (probabilities − one-hot labels) / size
        for depth in reversed(range(len(self.layers))):
            weight_gradient, bias_gradient = self.gradients[depth]
            torch.bmm(error.mT, below[depth], out=weight_gradient)
            torch.sum(error, 1, out=bias_gradient)
            if depth:
                error = error.bmm(self.layers[depth][0])
                error = torch.ops.aten.threshold_backward(error, below[depth], 0)
