import pytest
import torch
import toys
from torch import nn
from torch.nn import functional as F

from lifelong.nets.boosting import Boosted, boosting_loss
from lifelong.settings import Training
from lifelong.training.evaluation import accuracy
from lifelong.training.fit import Fit
from lifelong.training.loop import train

TRAINING = Training(optimizer="adam", rate=0.03, epochs=12, batch=16)


def booster():
    linear = nn.Linear(32, 4)
    for parameter in linear.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Flatten(), linear)


@pytest.mark.parametrize("boosting", ["residual", "logits"])
@pytest.mark.parametrize("kind", ["batch-norm", "attention", "tied"])
def test_each_round_learns_new_classes_and_leaves_its_base_untouched(kind, boosting):
    net = toys.module(kind)
    for classes in (range(2), range(4)):
        examples, before = toys.examples(classes=classes), toys.snapshot(net)
        net = Boosted(net, booster(), boosting)
        train(Fit(net, examples, TRAINING, 0, boosting_loss))
        toys.assert_same(net.base.state_dict(), before)
        assert accuracy(net, examples) > 0.95


def test_the_booster_regresses_the_error_of_the_bases_probabilities():
    base, second, batch = toys.net(), toys.net(seed=1), next(toys.examples().batches(32))
    residual = F.one_hot(batch.labels) - base(batch.inputs).softmax(1)
    expected = F.mse_loss(second(batch.inputs), residual)
    torch.testing.assert_close(boosting_loss(Boosted(base, second, "residual"), batch), expected)


@pytest.mark.parametrize("boosting", ["residual", "logits"])
def test_an_untrained_round_changes_no_output(boosting):
    first, inputs = Boosted(toys.net(), toys.net(seed=1), boosting), toys.examples().images
    torch.testing.assert_close(Boosted(first, booster(), boosting)(inputs), first(inputs))
