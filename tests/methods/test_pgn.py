import pytest
import torch
import toys

from lifelong.study.sequence import learn_task
from lifelong.training.fit import cross_entropy


@pytest.mark.parametrize("network", [toys.MLP, toys.CONV, toys.POOLED], ids=["mlp", "conv", "pool"])
def test_old_columns_are_frozen_and_feed_the_new_one(network):
    method, benchmark = toys.learnt("pgn", 2, network=network)
    inputs, before = benchmark.examples(1, "test").images, toys.snapshot(method.columns)
    old = [method.logits(inputs, task) for task in (1, 2)]
    learn_task(benchmark, [method], 3)
    after = method.columns.state_dict()
    toys.assert_same({name: after[name] for name in before}, before)
    torch.testing.assert_close([method.logits(inputs, task) for task in (1, 2)], old)

    newest = method.columns[2]
    assert len(newest.laterals) == len(network.convs + network.linears)
    assert all(lateral.weight.any() for lateral in newest.laterals.values())
    for column in list(method.columns)[:2]:
        logits = method.logits(inputs, 3)
        next(column.net.parameters()).detach().zero_()
        assert not torch.equal(method.logits(inputs, 3), logits)


def test_looking_the_frozen_columns_up_equals_running_them(monkeypatch):
    looked_up = toys.learnt("pgn", 3)[0].model()
    assert looked_up.loss(toys.examples()) != cross_entropy
    monkeypatch.setattr("lifelong.methods.pgn.LARGEST_TABLE", 0)
    run = toys.learnt("pgn", 3)[0].model()
    assert run.loss(toys.examples()) == cross_entropy
    torch.testing.assert_close(toys.flat(looked_up), toys.flat(run))
