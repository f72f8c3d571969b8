"""Expand (Algorithm 2): search the children of the regularized network for a teacher."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace

import torch

from lifelong.methods.rec.controller import Controller, Plan
from lifelong.methods.rec.settings import Expand
from lifelong.nets import branches
from lifelong.nets.architecture import Layer
from lifelong.nets.model import Model
from lifelong.nets.net2net import deeper, wider
from lifelong.nets.network import count_parameters, trainable
from lifelong.settings import derive_seed
from lifelong.training.fit import Fit
from lifelong.training.penalty import Penalty

ALIGNMENT = 8  # tensor cores want widths that are multiples of this


def sites(net: Model) -> list[Layer]:
    """The layers where the network may grow, under their names in it."""
    if _grows_branches(net):
        return branches.sites(net)
    named = zip(net.layer_names, net.stack.architecture.layers, strict=False)
    return [layer.but(name=name) for name, layer in named if f"{name}.weight" in trainable(net)]


def grow(
    net: Model, penalty: Penalty | None, plan: Plan, share: float, seed: int
) -> tuple[Model, Penalty | None]:
    """The planned child, and Eq. 8's penalty for it: consolidation on inherited weights only."""
    child = net.copy()
    if penalty:
        ones = {name: torch.ones_like(weight) for name, weight in penalty.anchor.items()}
        penalty = replace(penalty, inherited=ones)
    if _grows_branches(net):
        for kind, names in vars(plan).items():
            for place, name in enumerate(names):
                rank = _aligned(len(net.get_parameter(f"{name}.weight")) * share)
                branches.add_branch(child, name, kind, rank, derive_seed(seed, kind, place))  # type: ignore[arg-type]
        return child, penalty
    for name in plan.wider:
        width = _aligned(len(net.get_parameter(f"{name}.weight")) * (1 + share))
        own_seed = derive_seed(seed, name.removeprefix("backbone."))
        child, widening = wider(child, name, width, own_seed)
        if penalty and penalty.inherited:
            inherited = widening.inherited(penalty.inherited)
            importance = widening.importances(penalty.importance)
            penalty = replace(
                penalty,
                anchor=widening.weights(penalty.anchor),
                importance={name: importance[name] * inherited[name] for name in importance},
                inherited=inherited,
            )
    for name in plan.deeper:
        child = deeper(child, name)
    return child, penalty


def _grows_branches(net: Model) -> bool:
    """Net2Net is for plain stacks."""
    return net.family == "other" or net.booster is not None


def _aligned(units: float) -> int:
    return ALIGNMENT * math.ceil(units / ALIGNMENT)


def search(
    fit: Fit, settings: Expand, controller: Controller, judge: Callable[[Model], float]
) -> Generator[list[Fit], None, tuple[Plan, Model]]:
    """The best plan and its teacher. `fit` says how the unexpanded network would be trained."""
    assert isinstance(parent := fit.net, Model)

    def child_fit(plan: Plan, epochs: float | None) -> tuple[Model, Fit]:
        child, penalty = grow(parent, fit.penalty, plan, settings.widen, fit.seed)
        training = fit.training.but(epochs=epochs)
        return child, replace(fit, net=child, penalty=penalty, training=training, stop=None)

    # All children see the same batches, so their scores differ by architecture alone, and a plan
    # that is drawn again needs no second training.
    scores: dict[Plan, tuple[float, int]] = {}
    generator = torch.Generator().manual_seed(fit.seed)
    controller.start_task()
    layers = [] if settings.search == "none" else sites(parent)
    for _ in range(settings.updates if layers else 0):
        drawn = [controller.propose(layers, generator) for _ in range(settings.children)]
        unseen = dict.fromkeys(plan for plan, _ in drawn if plan not in scores)
        children = {plan: child_fit(plan, settings.child_epochs) for plan in unseen}
        yield [brief for _, brief in children.values()]
        for plan, (child, _) in children.items():
            scores[plan] = judge(child), -count_parameters(child)
        if settings.search == "controller":
            controller.reinforce([log_p for _, log_p in drawn], [scores[p][0] for p, _ in drawn])

    best = max(scores, key=scores.__getitem__, default=Plan())
    teacher, full = child_fit(best, None)
    yield [full]
    return best, teacher
