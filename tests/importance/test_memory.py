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
    basis, values = memory.bases["backbone.fc1"][1], memory.eigenvalues["backbone.fc1"][1]
    rows = torch.cat([FIRST.images, SECOND.images]).flatten(1)
    torch.testing.assert_close((basis * values) @ basis.T, rows.T @ rows / 32, rtol=0, atol=1e-4)


@pytest.mark.parametrize("rotated", [True, False])
def test_moving_the_basis_keeps_the_diagonal_of_the_same_matrix(rotated):
    net = toys.net(toys.CONV)
    old, new = (Memory().updated(net, examples, KRONECKER, 0) for examples in (FIRST, SECOND))
    moved = old.in_bases(new.bases if rotated else {})
    for name, values in old.diagonal.items():
        start, end = (toys.kron(memory.penalty(net, 1).bases[name]) for memory in (old, new))
        matrix = (start * values.flatten()) @ start.T
        expected = (end.T @ matrix @ end if rotated else matrix).diag()
        torch.testing.assert_close(moved[name].flatten(), expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("network", [toys.MLP, toys.CONV, toys.MLP.but(linears=(2,))])
def test_a_memory_is_at_most_ten_times_the_network_and_survives_as_tensors(network):
    net = toys.net(network)
    memory = Memory().updated(net, FIRST, KRONECKER, 0)
    assert sum(t.nbytes for t in memory.tensors().values()) <= 10 * toys.flat(net).nbytes
    back = Memory.from_tensors(dict(reversed(memory.tensors().items())))
    toys.assert_same(vars(back), vars(memory))


@pytest.mark.parametrize("basis", ["diagonal", "kronecker"])
def test_a_memory_follows_a_growing_head(basis):
    net, how = toys.net(), Importance(basis=basis)
    memory = Memory().updated(net, FIRST, how, 0)
    old = memory.in_bases({})
    net.add_task(list("abcdef"))
    grown = memory.grown(net).in_bases({})
    for name in ("head.weight", "head.bias"):
        torch.testing.assert_close(grown[name][:4], old[name])
        assert len(grown[name]) == 6 and not grown[name][4:].any()
    # A basis keeps the trace, so that of two tasks is the sum of theirs.
    both, new = (own.updated(net, SECOND, how, 1).diagonal for own in (memory, Memory()))
    for name, values in both.items():
        torch.testing.assert_close(
            values.sum(), old[name].sum() + new[name].sum(), rtol=1e-4, atol=0
        )


def test_a_layer_keeps_its_factors_when_the_growing_head_would_allow_larger_ones():
    net = toys.net(toys.MLP.but(linears=(3,)))
    memory = Memory().updated(net, FIRST, KRONECKER, 0)
    net.add_task(list("abcdefghijklmnop"))
    memories = (
        memory,
        memory.updated(net, SECOND, KRONECKER, 1),
        Memory().updated(net, SECOND, KRONECKER, 1),
    )
    sizes = [list(map(len, own.bases["backbone.fc1"])) for own in memories]
    assert sizes == [[3, 8, 4], [3, 8, 4], [3, 32]]


def test_a_plain_diagonal_is_carried_into_the_first_basis():
    net = toys.net()
    old, new = (
        Memory().updated(net, FIRST, Importance(), 0),
        Memory().updated(net, SECOND, KRONECKER, 1),
    )
    both = old.updated(net, SECOND, KRONECKER, 1)
    for name, bases in both.penalty(net, 1).bases.items():
        carried = old.diagonal[name].flatten() @ toys.kron(bases).square()
        torch.testing.assert_close(
            both.diagonal[name].flatten(), carried + new.diagonal[name].flatten()
        )
