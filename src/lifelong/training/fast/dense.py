"""The backward pass of a dense stack, written out, for many networks at once."""

from typing import NamedTuple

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


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor
    weight_gradient: Tensor
    bias_gradient: Tensor
    outer: Tensor | None = None  # the bases that the weight is held in
    inner: Tensor | None = None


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

    def __init__(self, fit: Fit, weights: Tensors, out: Tensor) -> None:
        assert isinstance(fit.net, Model)
        self.objective, self.nets = self.objective_of(fit), len(out)
        gradients = views(out, {name: weight.shape[1:] for name, weight in weights.items()})
        self.layers = [
            Layer(
                weights[f"{name}.weight"],
                weights[f"{name}.bias"][..., None],
                gradients[f"{name}.weight"],
                gradients[f"{name}.bias"],
                *(basis[None] for basis in fit.bases.get(f"{name}.weight", ())),
            )
            for name in fit.net.layer_names
        ]

    def __call__(self, batch: Batch) -> None:
        nets, inputs = self.nets, self.objective.inputs(batch)
        each = inputs.shape[0] // nets
        signal, below = inputs.reshape(nets, each, -1).mT, list[tuple[Tensor, Tensor]]()
        for weight, bias, _, _, outer, inner in self.layers:
            signal = signal.relu_() if below else signal
            below.append((signal, signal if inner is None else inner.mT.bmm(signal)))
            signal = weight.bmm(below[-1][1]).add_(bias)  # on a CPU, baddbmm is slower
            signal = signal if outer is None else outer.bmm(signal)
        error = self.objective.errors(signal.mT.flatten(0, 1), batch)
        error = error.mul_(nets / batch.labels.shape[0]).view(nets, each, -1).mT
        for weight, _, weight_gradient, bias_gradient, outer, inner in reversed(self.layers):
            seen, turned = below.pop()
            error = error if outer is None else outer.mT.bmm(error)
            torch.bmm(error, turned.mT, out=weight_gradient)
            torch.sum(error, 2, out=bias_gradient)
            if below:  # the error goes no further than the first layer
                error = weight.mT.bmm(error)
                error = error if inner is None else inner.bmm(error)
                error = torch.ops.aten.threshold_backward.default(error, seen, 0)
