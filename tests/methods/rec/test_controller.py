import math

import pytest
import torch
import toys

from lifelong.methods.rec.controller import Controller, Plan, reward
from lifelong.nets.architecture import Blueprint


def test_the_controller_learns_a_planted_best_architecture():
    layers, planted = toys.CONV.layers_for(toys.SHAPE).layers, Plan(("conv2",), ("fc1",))
    controller, generator, hits = Controller(0), toys.generator(), []

    def accuracy(plan):
        wrong = len(set(plan.wider) ^ set(planted.wider))
        wrong += sum(abs(plan.deeper.count(n) - (n == "fc1")) for n in ("conv1", "conv2", "fc1"))
        return 0.8 - 0.1 * wrong

    for _ in range(80):
        plans, log_probabilities = zip(
            *(controller.propose(layers, generator) for _ in range(5)), strict=True
        )
        controller.reinforce(list(log_probabilities), list(map(accuracy, plans)))
        hits += [plan == planted for plan in plans]
    assert sum(hits[:50]) < 5 and sum(hits[-50:]) > 35


@torch.no_grad()
def test_a_child_has_at_most_two_wider_and_three_deeper_steps_and_may_have_none():
    layers = Blueprint(linears=(8, 8, 8)).layers_for(toys.SHAPE).layers
    controller, generator = Controller(0), toys.generator()
    plans = [controller.propose(layers, generator)[0] for _ in range(150)]
    assert {len(plan.wider) for plan in plans} == {0, 1, 2}
    assert {len(plan.deeper) for plan in plans} == {0, 1, 2, 3}
    assert Plan() in plans


def test_the_reward_is_the_tangent_and_stays_finite():
    assert reward(0.5) == pytest.approx(1) and reward(0.9) == pytest.approx(
        math.tan(0.45 * math.pi)
    )
    assert reward(0.99) < reward(1) < 1000
