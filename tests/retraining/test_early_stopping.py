import pytest
import torch
import toys

from lifelong.data.examples import Examples
from lifelong.retraining import early_stopping
from lifelong.settings import Training
from lifelong.training.fit import Fit
from lifelong.training.loop import train

# The logits of two validation examples of class 0, as margins.
HALF, HALF_WITH_LOW_LOSS, BOTH, BOTH_WITH_LOW_LOSS = (1, -1), (9, -0.01), (0.1, 0.1), (2, 2)


@pytest.mark.parametrize(
    ("script", "best", "epochs"),
    [
        ([HALF, BOTH, HALF_WITH_LOW_LOSS, HALF, BOTH_WITH_LOW_LOSS], 1, 4),
        ([BOTH, HALF, BOTH_WITH_LOW_LOSS, BOTH, BOTH_WITH_LOW_LOSS, BOTH], 2, 5),
        ([HALF, HALF_WITH_LOW_LOSS, BOTH], 2, 3),
    ],
    ids=["accuracy-first", "then-loss", "out-of-epochs"],
)
def test_training_stops_when_patience_ends_and_goes_back_to_the_best_epoch(
    script, best, epochs, monkeypatch
):
    net, states = toys.module("batch-norm"), []

    def scripted(net, examples):
        states.append(toys.snapshot(net))
        return torch.tensor([[margin, 0.0] for margin in script[len(states) - 1]])

    monkeypatch.setattr(early_stopping, "outputs", scripted)
    fit = Fit(net, toys.examples(), Training(epochs=len(script)), 0)
    steps = early_stopping.stopping_early(fit, Examples(None, torch.zeros(2).long()), patience=2)
    train(next(steps))
    with pytest.raises(StopIteration) as end:
        next(steps)
    assert end.value.value == len(states) == epochs
    toys.assert_same(net.state_dict(), states[best])
