"""The backward pass of a dense stack, written out, for many networks at once."""

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch
from lifelong.nets.model import Model
from lifelong.nets.network import trainable
from lifelong.training.fit import Fit, cross_entropy
from lifelong.training.layout import views
from lifelong.training.objective import Objective


class Dense:
    """Each network takes its share of the batch.

    Activations are [network, unit, example]: vector units fill better along the examples.
    """

    @staticmethod
    def suits(fit: Fit) -> bool:
        net = fit.net
        if not (isinstance(net, Model) and net.family == "dense") or net.spec.mean or net.spec.size:
            return False
        names = [f"{name}.{kind}" for name in net.layer_names for kind in ("weight", "bias")]
        plain = fit.loss is cross_entropy or isinstance(fit.loss, Objective)
        plain = plain and not any(map(parametrize.is_parametrized, net.modules()))
        return plain and net.booster is None and trainable(net).keys() == set(names)

    @staticmethod
    def objective_of(fit: Fit) -> Objective:
        return fit.loss if isinstance(fit.loss, Objective) else Objective()

    def __init__(self, net: Model, objective: Objective, weights: Tensors, out: Tensor) -> None:
        self.objective, self.nets, names = objective, len(out), net.layer_names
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
