from dataclasses import replace

import pytest
import torch
import toys

from lifelong.importance.memory import Importance, Memory
from lifelong.methods.rec.rehearsal import rehearsing
from lifelong.settings import Training
from lifelong.training.fast.rotated_inputs import inputs_rotated
from lifelong.training.fast.rotated_signals import signals_rotated
from lifelong.training.fit import Fit
from lifelong.training.loop import Run, train
from lifelong.training.objective import Objective

FLOATS = toys.examples(64)
BYTES = replace(FLOATS, images=(FLOATS.images.sigmoid() * 255).byte())


def make_fit(examples=FLOATS, rehearse=False, strength=3, l1=0, **training):
    previous = toys.net()
    memory = Memory().updated(previous, examples, Importance(basis="kronecker"), 0)
    companions = rehearsing(previous, toys.examples(64, seed=1), 1, 2) if rehearse else None
    training = Training(**{"rate": 0.02, "epochs": 3, "batch": 16} | training)
    penalty = memory.penalty(previous, strength, l1)
    return Fit(toys.net(seed=1), examples, training, 0, Objective((), companions), penalty)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("rehearse", [False, True])
@pytest.mark.parametrize("examples", [FLOATS, BYTES], ids=["floats", "bytes"])
def test_rotating_the_inputs_once_equals_rotating_the_weights_at_each_step(
    examples, rehearse, optimizer
):
    fast, plain = (make_fit(examples, rehearse, optimizer=optimizer) for _ in range(2))
    with inputs_rotated(fast) as rotated:
        assert len(rotated.penalty.bases["backbone.fc1.weight"]) == 1
    train(fast)
    list(Run([plain]))
    # Adam magnifies the rounding in directions that have next to no gradient.
    error = (toys.flat(fast.net) - toys.flat(plain.net)).abs()
    assert error.quantile(1 if optimizer == "sgd" else 0.9) < 1e-4
    assert (toys.flat(fast.net) - toys.flat(toys.net(seed=1))).abs().max() > 0.05


@pytest.mark.parametrize("rehearse", [False, True])
@pytest.mark.parametrize("epochs", [1, 1 / 16], ids=["inputs too", "signals alone"])
def test_rotating_a_small_batchs_signals_equals_rotating_the_weights(rehearse, epochs):
    fast, plain = (make_fit(rehearse=rehearse, batch=2, epochs=epochs) for _ in range(2))
    with signals_rotated(fast) as rotated:
        assert rotated.bases and not rotated.penalty.bases
    train(fast)
    list(Run([plain]))
    torch.testing.assert_close(toys.flat(fast.net), toys.flat(plain.net), rtol=0, atol=1e-4)
    assert (toys.flat(fast.net) - toys.flat(toys.net(seed=1))).abs().max() > 0.005


def test_a_fit_that_needs_its_own_basis_or_is_too_short_to_gain_is_left_alone():
    fit = make_fit()
    others = [
        make_fit(l1=1e-3),
        make_fit(epochs=0.25),
        replace(fit, examples=replace(FLOATS, flip=True)),
        replace(fit, rates={"backbone.fc1.weight": torch.ones(12, 32)}),
        replace(fit, stop=lambda: False),
        replace(fit, loss=lambda net, batch: net(batch.inputs).sum()),
    ]
    for other in others:
        with inputs_rotated(other) as rotated:
            assert rotated is other


def test_the_weights_are_rotated_back_after_an_error():
    fit = make_fit()
    with pytest.raises(KeyboardInterrupt), inputs_rotated(fit):
        raise KeyboardInterrupt
    torch.testing.assert_close(toys.flat(fit.net), toys.flat(toys.net(seed=1)))
