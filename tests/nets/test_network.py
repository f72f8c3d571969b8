import pytest
import torch
import toys

from lifelong.errors import InputError
from lifelong.nets.architecture import Blueprint
from lifelong.nets.network import Net, count_parameters


def test_the_papers_mlp_has_89610_parameters():
    architecture = Blueprint(linears=(100, 100)).architecture((1, 28, 28), 10)
    assert count_parameters(Net(architecture)) == 89_610


def test_fresh_weights_depend_on_the_seed_alone():
    architecture, state = toys.CONV.architecture(toys.SHAPE, 4), torch.get_rng_state()
    first, again, other = (toys.flat(Net.fresh(architecture, n, "cpu")) for n in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_a_copy_shares_no_weights():
    net = toys.net()
    net.copy().head.weight.detach().zero_()
    toys.assert_same(toys.flat(net), toys.flat(toys.net()))


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"mean": (0, 0, 0), "std": (1, 1, 1)}, "mean"),
        ({"convs": (2, 2, 2), "pools": (1, 2, 3)}, "pools"),
    ],
)
def test_a_network_that_does_not_fit_the_images_names_the_key(changes, key):
    with pytest.raises(InputError, match=key):
        toys.CONV.but(**changes).architecture(toys.SHAPE, 4)
