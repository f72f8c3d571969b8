import pytest
import torch
import toys

from lifelong.errors import InputError
from lifelong.nets.architecture import Blueprint
from lifelong.nets.backbones import create
from lifelong.nets.network import count_parameters


def test_the_papers_mlp_has_89610_parameters():
    net = create(Blueprint(linears=(100, 100)), (1, 28, 28), 0, list("0123456789"))
    assert count_parameters(net) == 89_610


@pytest.mark.parametrize("name", ["conv", "own", "resnet", "vit"])
def test_fresh_weights_depend_on_the_seed_alone(name):
    network, state = toys.NETWORKS[name], torch.get_rng_state()
    shape = toys.shape_for(network)
    first, again, other = (toys.flat(create(network, shape, n, list("ab"))) for n in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_a_copy_shares_no_weights():
    net = toys.net()
    net.copy().head.weight.detach().zero_()
    toys.assert_same(toys.flat(net), toys.flat(toys.net()))


def test_the_head_gains_rows_of_zeros_and_keeps_its_own():
    net, inputs = toys.net(), toys.examples().images
    before = net(inputs)
    net.add_task(list("abcdef"))
    torch.testing.assert_close(net(inputs), torch.cat([before, torch.zeros(32, 2)], dim=1))
    assert net.classes == list("abcdef")


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"mean": (0, 0, 0), "std": (1, 1, 1)}, "mean"),
        ({"convs": (2, 2, 2), "pools": (1, 2, 3)}, "pools"),
    ],
)
def test_a_network_that_does_not_fit_the_images_names_the_key(changes, key):
    with pytest.raises(InputError, match=key):
        toys.net(toys.CONV.but(**changes))
