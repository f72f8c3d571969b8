import pytest
import torch
import toys
from torch import nn

from lifelong.nets.frosting import frosted
from lifelong.settings import Training
from lifelong.training.evaluation import outputs
from lifelong.training.fit import Fit
from lifelong.training.loop import train

TRAINING = Training(optimizer="adam", rate=0.01, epochs=2, batch=16)


def shapes(net):
    return [(name, parameter.shape) for name, parameter in net.named_parameters()]


@pytest.mark.parametrize("kind", toys.MODULES)
def test_merging_keeps_outputs_and_parameters_round_after_round(kind):
    net, examples = toys.module(kind), toys.examples()
    original = shapes(net)
    for seed, activation in enumerate(["none", "tanh", "relu"]):
        before = outputs(net, examples)
        with frosted(net, activation):
            torch.testing.assert_close(outputs(net, examples), before)
            train(Fit(net, examples, TRAINING, seed))
            factors = [p for name, p in net.named_parameters() if name.endswith("factor")]
            assert factors and all((factor != 1).any() for factor in factors)
            trained = outputs(net, examples)
        assert not torch.allclose(trained, before)
        torch.testing.assert_close(outputs(net, examples), trained)
        assert shapes(net) == original


def test_frosting_is_one_factor_for_each_conv_and_linear_weight():
    net = toys.module("batch-norm")
    weights = sum(p.numel() for p in net.parameters() if p.dim() > 1)
    size = len(toys.flat(net))
    with frosted(net):
        assert len(toys.flat(net)) == size + weights


def test_tied_weights_stay_tied():
    net = toys.module("tied")
    with frosted(net):
        train(Fit(net, toys.examples(), TRAINING, 0))
    assert net[3].weight is net[5].weight


def test_a_weight_shared_with_an_embedding_is_merged_without_a_change_in_output():
    net = toys.scrambled(nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 3), nn.Linear(3, 5)))
    net[2].weight, tokens = net[0].weight, torch.arange(5)
    with frosted(net):
        trained = toys.scrambled(net, 1)(tokens)
    torch.testing.assert_close(net(tokens), trained)
    assert net[2].weight is net[0].weight
