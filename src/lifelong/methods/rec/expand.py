"""Expand (Algorithm 2): search the children of the regularized network for a teacher."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace

import torch

from lifelong.methods.rec.controller import Controller, Plan
from lifelong.methods.rec.settings import Expand
from lifelong.nets.net2net import deeper, wider
from lifelong.nets.network import Net, count_parameters
from lifelong.settings import derive_seed
from lifelong.training.fit import Fit
from lifelong.training.penalty import Penalty

ALIGNMENT = 8  # tensor cores want widths that are multiples of this


def grow(
    net: Net, penalty: Penalty | None, plan: Plan, share: float, seed: int
) -> tuple[Net, Penalty | None]:
    """The planned child, and Eq. 8's penalty for it: consolidation on inherited weights only."""
    child = net.copy()
    if penalty:
        ones = {name: torch.ones_like(weight) for name, weight in penalty.anchor.items()}
        penalty = replace(penalty, inherited=ones)
    for layer in (layer for layer in net.architecture.layers if layer.name in plan.wider):
        width = ALIGNMENT * math.ceil(layer.width * (1 + share) / ALIGNMENT)
        child, widening = wider(child, layer.name, width, derive_seed(seed, layer.name))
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


def search(
    fit: Fit, settings: Expand, controller: Controller, judge: Callable[[Net], float]
) -> Generator[list[Fit], None, tuple[Plan, Net]]:
    """The best plan and its teacher. `fit` says how the unexpanded network would be trained."""
    assert isinstance(parent := fit.net, Net)

    def child_fit(plan: Plan, epochs: float | None) -> tuple[Net, Fit]:
        child, penalty = grow(parent, fit.penalty, plan, settings.widen, fit.seed)
        training = fit.training.but(epochs=epochs)
        return child, replace(fit, net=child, penalty=penalty, training=training)

    # All children see the same batches, so their scores differ by architecture alone, and a plan
    # that is drawn again needs no second training.
    scores: dict[Plan, tuple[float, int]] = {}
    generator = torch.Generator().manual_seed(fit.seed)
    controller.start_task()
    for _ in range(0 if settings.search == "none" else settings.updates):
        drawn = [
            controller.propose(parent.architecture, generator) for _ in range(settings.children)
        ]
        unseen = dict.fromkeys(plan for plan, _ in drawn if plan not in scores)
        children = {plan: child_fit(plan, settings.child_epochs) for plan in unseen}
        yield [brief for _, brief in children.values()]
        for plan, (child, _) in children.items():
            scores[plan] = judge(child), -count_parameters(child)
        if settings.search == "controller":
            controller.reinforce([chance for _, chance in drawn], [scores[p][0] for p, _ in drawn])

    best = max(scores, key=scores.__getitem__, default=Plan())
    teacher, full = child_fit(best, None)
    yield [full]
    return best, teacher
