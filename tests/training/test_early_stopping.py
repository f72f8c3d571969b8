import pytest
import torch
import toys

from lifelong.data.examples import Examples
from lifelong.settings import Training
from lifelong.training import early_stopping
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

    monkeypatch.setattr(early_stopping, "masked_outputs", scripted)
    stop = early_stopping.EarlyStopping(net, Examples(None, torch.zeros(2).long()), 2, len(script))
    train(Fit(net, toys.examples(), Training(epochs=len(script)), 0, stop=stop))
    assert len(stop.scores) == len(states) == epochs
    toys.assert_same(net.state_dict(), states[best])
