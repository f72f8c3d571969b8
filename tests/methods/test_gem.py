import numpy as np
import pytest
import torch
import toys
from scipy.optimize import minimize

from lifelong.methods.gem import project
from lifelong.training.fit import cross_entropy


def problem(seed):
    old = toys.randn(4, 30, seed=seed)
    return toys.randn(30, seed=seed + 10) - old[:2].sum(0), old


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_is_the_nearest_gradient_that_harms_no_old_task(seed):
    gradient, old = problem(seed)
    start, rows = gradient.double().numpy(), old.double().numpy()
    harmless = {"type": "ineq", "fun": lambda x: rows @ x}
    primal = minimize(lambda x: ((x - start) ** 2).sum(), start, constraints=harmless, tol=1e-9)
    project(gradient, old, margin=0)
    np.testing.assert_allclose(gradient, primal.x, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_margin_bounds_the_dual_variables(seed):
    gradient, old = problem(seed)
    start, rows = gradient.double().numpy(), old.double().numpy()
    bounds = [(0.5, None)] * 4
    dual = minimize(lambda v: ((start + v @ rows) ** 2).sum(), np.ones(4), bounds=bounds, tol=1e-12)
    project(gradient, old, margin=0.5)
    np.testing.assert_allclose(gradient, start + dual.x @ rows, atol=1e-3)


def test_a_harmless_gradient_stays_and_equal_constraints_are_no_trouble():
    old, gradient = torch.tensor([[1.0, 0], [1, 0]]), torch.tensor([1.0, 2])
    project(gradient, old, 0.5)
    assert gradient.tolist() == [1, 2]
    project(gradient.neg_(), old, 0)
    assert gradient.tolist() == pytest.approx([0, -2], abs=1e-3)


def test_a_step_is_steered_by_the_gradient_on_each_tasks_kept_examples():
    method, benchmark = toys.learnt("gem", 2, "permutation")
    losses = [cross_entropy(method.net, next(kept.batches(8))) for kept in method.kept]
    each = [torch.autograd.grad(loss, list(method.net.parameters())) for loss in losses]
    old = torch.stack([torch.cat([part.flatten() for part in parts]) for parts in each])
    gradient = -old.sum(0)
    next(method.update(benchmark.task(3))).steer(gradient)
    assert len(old) == 2 and (old @ gradient).min() > -5e-3
