import torch
import toys
from torch import nn

from lifelong.importance.diagonal import mas


def test_a_layer_held_under_two_names_keeps_its_parameters_and_gets_its_importance():
    once, examples = toys.module("called-twice"), toys.examples(7)
    expected, parameters = mas(once, examples), list(once.parameters())
    net = nn.Sequential(nn.Flatten(), once.embed, once.twice, nn.Tanh(), once.twice, once.head)
    found = mas(net, examples)
    assert list(map(id, net.parameters())) == list(map(id, parameters))
    torch.testing.assert_close(list(found.values()), list(expected.values()))


def test_a_conv_network_with_a_frozen_bias_keeps_its_other_importances():
    net, examples = toys.net(toys.CONV), toys.examples()
    expected = mas(net, examples)
    net.backbone.conv1.bias.requires_grad_(False)
    del expected["backbone.conv1.bias"]
    torch.testing.assert_close(mas(net, examples), expected)
