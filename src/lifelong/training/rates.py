"""The learning rate of each step and of each parameter, as shares of the highest."""

import torch
from torch import Tensor, nn

from lifelong.nets.blocks import blocks, depths
from lifelong.nets.model import HEAD, Model
from lifelong.settings import Training
from lifelong.training.fit import Fit


def schedule(training: Training, steps: int) -> Tensor:
    shares, rising = torch.ones(steps), int(training.warmup * steps)
    shares[:rising] = torch.arange(1, rising + 1) / (rising + 1)
    if training.schedule == "linear":
        shares[rising:] -= torch.arange(steps - rising) / (steps - rising)
    return shares


def rate_factors(fit: Fit) -> dict[str, Tensor | float]:
    """By parameter name; an absent one has the full rate."""
    factors, training = dict(fit.rates), fit.training
    if training.conv_rate != 1:
        convs = (module for module in fit.net.modules() if isinstance(module, nn.Conv2d))
        inside = {id(parameter) for conv in convs for parameter in conv.parameters()}
        for name, parameter in fit.net.named_parameters():
            if id(parameter) in inside:
                factors[name] = factors.get(name, 1.0) * training.conv_rate
    if isinstance(fit.net, Model) and training.layer_decay != 1:
        names = blocks(fit.net)
        for name, depth in depths(fit.net, names).items():
            factors[name] = factors.get(name, 1.0) * training.layer_decay ** (len(names) - depth)
    if isinstance(fit.net, Model) and training.head_rate != 1:
        for name, _ in fit.net.head.named_parameters(HEAD):
            factors[name] = factors.get(name, 1.0) * training.head_rate
    return factors
