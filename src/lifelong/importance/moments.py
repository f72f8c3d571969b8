"""Second moments of each layer's inputs, and the merge of two networks under them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Examples
from lifelong.importance.signals import Signal, Signals
from lifelong.nets.model import Model
from lifelong.training.device import has_fast_bfloat16, precision

POSITIONS = 32  # of an image that are drawn, on average
WIDEST = 4096  # inputs of a layer that has moments
RIDGE = 0.01  # in means of the moments' diagonal


class Direction(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return F.normalize(features)


def input_moments(net: Model, examples: Examples, seed: int, weighted: bool = True) -> Tensors:
    """Of each linear layer and conv that trains, by the name of its weight; a conv's over channels.

    If `weighted`, a position counts by how far the features' direction follows the layer's output
    there. In a ViT's last blocks that leaves little but the class token.
    """
    net, device, totals = net.copy(), examples.device, dict[str, Tensor]()
    net.set_layers(Direction())
    draws = torch.Generator(device).manual_seed(seed)
    mixed = net.spec.kind == "timm" and has_fast_bfloat16(device)
    with precision(device):
        signals = Signals(net, examples, mixed)
        for *_, layers in signals.batches(
            lambda z, _: torch.empty_like(z).normal_(generator=draws)
        ):
            for layer, signal in layers.items():
                if not signal.elementwise and signal.inputs.shape[2] <= WIDEST:
                    rows, name = _drawn(signal, weighted, draws), f"{layer}.weight"
                    totals[name] = rows.T @ rows + totals.get(name, 0)
    return {name: total / len(examples) for name, total in totals.items()}


def merged_change(change: Tensor, old: Tensor, new: Tensor, share: float) -> Tensor:
    """The part of a weight's change that best keeps both tasks' outputs (Jin et al., 2023).

    `new` counts for `share` of the images. In directions that neither uses, so does the change.
    """
    new, both = share * new.double(), old.lerp(new, share).double()
    ridge = RIDGE * both.diagonal().mean() + 1e-30
    new.diagonal().add_(share * ridge)
    both.diagonal().add_(ridge)
    rows = change.movedim(1, 0)
    kept = torch.cholesky_solve(new, torch.linalg.cholesky(both)).float() @ rows.flatten(1)
    return kept.view_as(rows).movedim(0, 1)


def _drawn(signal: Signal, weighted: bool, draws: torch.Generator) -> Tensor:
    """Rows whose product is the weighted moment, in expectation (Horvitz and Thompson)."""
    weights = signal.errors.flatten(0, 1).float().square().sum(1)
    weights = weights if weighted else torch.ones_like(weights)
    chances = (weights * (POSITIONS * len(signal.errors)) / (weights.sum() + 1e-30)).clamp(max=1)
    chosen = chances.bernoulli(generator=draws).nonzero()[:, 0]
    inputs = signal.inputs.flatten(0, 1)[chosen].float().movedim(1, -1)
    scales = (weights / chances)[chosen].sqrt().view(-1, *[1] * (inputs.dim() - 1))
    return (inputs * scales).flatten(0, -2)
