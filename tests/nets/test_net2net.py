import pytest
import torch
import toys

from lifelong.nets.net2net import deeper, wider
from lifelong.nets.network import weights_of

INPUTS = toys.examples().images
PLACES = pytest.mark.parametrize(
    ("network", "name"),
    [
        pytest.param(toys.MLP, "backbone.fc1", id="linear"),
        pytest.param(toys.MLP, "backbone.fc2", id="linear-into-head"),
        pytest.param(toys.CONV, "backbone.conv1", id="pooled-conv-into-conv"),
        pytest.param(toys.CONV, "backbone.conv2", id="conv-into-linear"),
        pytest.param(toys.POOLED, "backbone.conv2", id="global-pool"),
        pytest.param(
            toys.CONV.but(kernel=5, mean=(1, 2), std=(2, 3)), "backbone.conv1", id="normalised"
        ),
        pytest.param(toys.CONV.but(kernel=1), "backbone.conv1", id="one-by-one"),
    ],
)


@PLACES
def test_net2wider_keeps_the_function(network, name):
    net = toys.net(network)
    before = toys.snapshot(net)
    wide, _ = wider(net, name, 29, seed=0)
    assert len(wide.get_parameter(f"{name}.weight")) == 29
    torch.testing.assert_close(wide(INPUTS), net(INPUTS))
    toys.assert_same(net.state_dict(), before)


@PLACES
def test_net2deeper_keeps_the_function(network, name):
    net = toys.net(network)
    deep = deeper(deeper(net, name), name)
    names = {layer.name for layer in deep.stack.architecture.layers}
    assert len(names) == len(net.stack.architecture.layers) + 2
    torch.testing.assert_close(deep(INPUTS), net(INPUTS))


@PLACES
def test_carried_importances_keep_the_penalty(network, name):
    net = toys.net(network)
    anchor, moved, roots = (weights_of(toys.net(network, seed)) for seed in range(3))
    importance = {key: root.square() for key, root in roots.items()}
    _, widening = wider(net, name, 29, seed=0)

    def penalty(importance, weights, anchor):
        return sum((importance[key] * (weights[key] - anchor[key]) ** 2).sum() for key in anchor)

    carried = widening.importances(importance), widening.weights(moved), widening.weights(anchor)
    torch.testing.assert_close(penalty(*carried), penalty(importance, moved, anchor))


@PLACES
def test_the_inherited_weights_are_as_many_as_the_parent_had(network, name):
    net = toys.net(network)
    _, widening = wider(net, name, 29, seed=0)
    masks = widening.inherited({key: torch.ones_like(w) for key, w in weights_of(net).items()})
    assert sum(mask.sum() for mask in masks.values()) == len(toys.flat(net))


def test_copies_of_a_unit_get_different_gradients():
    wide, widening = wider(toys.net(), "backbone.fc1", 24, seed=0)
    wide(INPUTS).square().sum().backward()
    gradient = wide.backbone.fc1.weight.grad
    assert (gradient[12:] != gradient[widening.origin[12:]]).any(1).all()
