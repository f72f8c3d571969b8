"""Dynamically Expandable Networks (Yoon et al., 2018), for networks of linear layers."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lifelong.checkpoint import Tensors
from lifelong.data.examples import Batch
from lifelong.data.tasks import Task
from lifelong.methods.base import Method, Rate
from lifelong.nets.architecture import Architecture
from lifelong.nets.model import HEAD, fresh_model
from lifelong.nets.network import weights_of
from lifelong.nets.per_task import Stamped
from lifelong.settings import Count, NonNegative
from lifelong.training.evaluation import masked_outputs
from lifelong.training.fit import Steps, cross_entropy
from lifelong.training.penalty import Penalty

DEAD = 1e-2  # the norm under which group lasso has switched a unit off
HEAD_SHARE = 0.25  # of the epochs, for fitting the head alone


class Learner(Method):
    families, rebuilds, told_task = ("dense",), True, True
    net: Stamped

    class Settings(Rate):
        l1: NonNegative = 1e-5
        l2: NonNegative = 1e-4
        group: NonNegative = 1e-3
        drift: NonNegative = 0.5
        units: Count = 10  # k: at most this many are added to a layer, and as many split
        loss_threshold: NonNegative = 0.01
        split_threshold: NonNegative = 0.05

    def start(self) -> None:
        if not isinstance(self.net, Stamped):
            self.net = Stamped(self.net)
        self.hidden = self.net.layer_names[:-1]

    def learn(self, task: Task) -> Steps:
        previous = {n: w for n, w in weights_of(self.net).items() if n.startswith("backbone.")}
        yield from self.retrain_selectively(task, previous)
        judges = task.validation or task.train
        loss = F.cross_entropy(masked_outputs(self.net, judges), judges.labels)
        if loss > self.settings.loss_threshold:
            yield from self.expand(task)
        yield from self.split(task, previous)

    def retrain_selectively(self, task: Task, previous: Tensors) -> Steps:
        """Fit a sparse head, then retrain the units that it reaches."""
        settings = self.settings
        for parameter in self.net.get_submodule(HEAD).parameters():
            nn.init.zeros_(parameter)
        body = {name: torch.ones_like(weight) for name, weight in previous.items()}
        brief = settings.but(epochs=HEAD_SHARE * (settings.epochs or self.training.epochs))
        frozen = dict.fromkeys(previous, 0.0)
        yield self.fit(
            task, "head", brief, rates=frozen, penalty=Penalty(l1=settings.l1, inherited=body)
        )

        weights = weights_of(self.net)
        rates: Tensors = {}
        reached = weights[f"{HEAD}.weight"].any(0)
        for name in reversed(self.hidden):
            links = (weights[f"{name}.weight"] != 0) & reached[:, None]
            rates |= {f"{name}.weight": links.float(), f"{name}.bias": reached.float()}
            reached = links.any(0)
        ones = {name: torch.ones_like(weight) for name, weight in weights.items()}
        yield self.fit(task, "select", rates=rates, penalty=Penalty({}, ones, 2 * settings.l2))

    def expand(self, task: Task) -> Steps:
        """Add units to every layer, train them alone under group lasso, and drop the dead."""
        before, widths = weights_of(self.net), self.net.widths
        wider = self.resized([width + self.settings.units for width in widths])
        fresh = fresh_model(self.net.spec, wider, self.net.classes, self.seed_for(task, "new"))
        weights = before | weights_of(fresh.to(self.net.device))
        for name, _ in fresh.named_parameters():
            weights[name][: len(before[name])] = 0  # the new units are silent at first
        weights, old = _overwrite(weights, before)
        self.net = self.net.with_stack(wider, weights)

        def norms(net: nn.Module) -> list[Tensor]:
            named = zip(self.hidden, widths, strict=True)
            return [
                net.get_parameter(f"{name}.weight")[width:].norm(dim=1) for name, width in named
            ]

        def loss(net: nn.Module, batch: Batch) -> Tensor:
            return cross_entropy(net, batch) + self.settings.group * torch.cat(norms(net)).sum()

        rates = {name: 1 - mask for name, mask in old.items()}
        penalty = Penalty(l1=self.settings.l1, inherited=old)
        yield self.fit(task, "expand", loss=loss, rates=rates, penalty=penalty)
        alive = [
            (norm > DEAD).nonzero()[:, 0] + w
            for norm, w in zip(norms(self.net), widths, strict=True)
        ]
        self.net = self.with_units(widths, alive)

    def split(self, task: Task, previous: Tensors) -> Steps:
        """Units that drifted most go on as copies; the originals return to their old weights."""
        drifted, widths = [], self.net.widths
        for name in self.hidden:
            old = previous[f"{name}.weight"]
            now = self.net.get_parameter(f"{name}.weight").detach()[: len(old), : old.shape[1]]
            drifts, units = (now - old).norm(dim=1).topk(min(self.settings.units, len(old)))
            drifted.append(units[drifts > self.settings.split_threshold])
        net = self.with_units(widths, drifted)
        weights = weights_of(net)
        for units, width, above in zip(drifted, widths, [*self.hidden[1:], HEAD], strict=True):
            # Old units above go back to the original; the others turn to the copy.
            links, old_rows = weights[f"{above}.weight"], len(previous.get(f"{above}.weight", ()))
            links[:old_rows, width:], links[old_rows:, units] = 0, 0
        weights, old_masks = _overwrite(weights, previous)
        self.net = net.with_stack(net.stack.architecture, weights)
        strength, l1 = 2 * self.settings.drift, self.settings.l1
        penalty = Penalty(weights, old_masks, strength, l1, inherited=old_masks)
        yield self.fit(task, "split", penalty=penalty)

    def resized(self, widths: list[int]) -> Architecture:
        architecture = self.net.stack.architecture
        layers = zip(architecture.layers, widths, strict=True)
        return architecture.but(layers=tuple(old.but(width=width) for old, width in layers))

    def with_units(self, widths: list[int], extra: list[Tensor]) -> Stamped:
        """Each layer's first units, followed by those that `extra` names."""
        weights, sizes = weights_of(self.net), []
        for (name, above), width, more in zip(
            pairwise([*self.hidden, HEAD]), widths, extra, strict=True
        ):
            units = torch.cat([torch.arange(width, device=more.device), more])
            weights |= {key: weights[key][units] for key in (f"{name}.weight", f"{name}.bias")}
            weights[f"{above}.weight"] = weights[f"{above}.weight"][:, units]
            sizes.append(len(units))
        return self.net.with_stack(self.resized(sizes), weights)


def _overwrite(weights: Tensors, smaller: Tensors) -> tuple[Tensors, Tensors]:
    """Put the smaller weights into the leading corners, and return masks of those corners too."""
    masks = {name: torch.zeros_like(weights[name]) for name in smaller}
    for name, small in smaller.items():
        corner = tuple(map(slice, small.shape))
        weights[name][corner], masks[name][corner] = small, 1
    return weights, masks
