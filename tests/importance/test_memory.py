import pytest
import torch
import toys

from lifelong.importance.diagonal import fisher
from lifelong.importance.memory import Importance, Memory

FIRST, SECOND = toys.examples(classes=range(2)), toys.examples(classes=range(2, 4), seed=1)
KRONECKER = Importance(basis="kronecker")


def test_the_fisher_is_summed_over_tasks():
    net = toys.net()
    memory = Memory().updated(net, FIRST, Importance(), 0).updated(net, SECOND, Importance(), 1)
    first, second = fisher(net, FIRST, 0), fisher(net, SECOND, 1)
    torch.testing.assert_close(memory.diagonal, {n: first[n] + second[n] for n in first})


def test_a_basis_and_its_eigenvalues_give_back_the_input_factor_of_all_tasks():
    net = toys.net()
    memory = Memory().updated(net, FIRST, KRONECKER, 0).updated(net, SECOND, KRONECKER, 1)
    basis, values = memory.bases["fc1"][1], memory.eigenvalues["fc1"][1]
    rows = torch.cat([FIRST.images, SECOND.images]).flatten(1)
    torch.testing.assert_close((basis * values) @ basis.T, rows.T @ rows / 32, rtol=0, atol=1e-4)


@pytest.mark.parametrize("turned", [True, False])
def test_moving_the_basis_keeps_the_diagonal_of_the_same_matrix(turned):
    net = toys.net(toys.CONV)
    old, new = (Memory().updated(net, examples, KRONECKER, 0) for examples in (FIRST, SECOND))
    moved = old.in_bases(new.bases if turned else {})
    for name, values in old.diagonal.items():
        start, end = (toys.kron(memory.penalty(net, 1).bases[name]) for memory in (old, new))
        matrix = (start * values.flatten()) @ start.T
        expected = (end.T @ matrix @ end if turned else matrix).diag()
        torch.testing.assert_close(moved[name].flatten(), expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("network", [toys.MLP, toys.CONV, toys.MLP.but(linears=(2,))])
def test_a_memory_is_at_most_ten_times_the_network_and_survives_as_tensors(network):
    net = toys.net(network)
    memory = Memory().updated(net, FIRST, KRONECKER, 0)
    assert sum(t.nbytes for t in memory.tensors().values()) <= 10 * toys.flat(net).nbytes
    back = Memory.from_tensors(dict(reversed(memory.tensors().items())))
    toys.assert_same(vars(back), vars(memory))
