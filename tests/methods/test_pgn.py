import pytest
import torch
import toys

from lifelong.study.sequence import learn_task
from lifelong.training.fit import cross_entropy


@pytest.mark.parametrize("network", [toys.MLP, toys.CONV, toys.POOLED], ids=["mlp", "conv", "pool"])
def test_old_columns_are_frozen_and_feed_the_new_one(network):
    method, benchmark = toys.learnt("pgn", 2, network=network)
    inputs, before = benchmark.examples(1, "test").images, toys.snapshot(method.net)
    old = [method.net.task_logits(inputs, task) for task in (1, 2)]
    learn_task(benchmark, [method], 3)
    after = method.net.state_dict()
    toys.assert_same({name: after[name] for name in before}, before)
    torch.testing.assert_close([method.net.task_logits(inputs, task) for task in (1, 2)], old)

    newest = method.net.columns[1]
    assert len(newest.laterals) == len(network.convs + network.linears)
    assert all(lateral.weight.any() for lateral in newest.laterals)
    for column in (method.net, method.net.columns[0].own):
        logits = method.net.task_logits(inputs, 3)
        next(column.parameters()).detach().zero_()
        assert not torch.equal(method.net.task_logits(inputs, 3), logits)


def test_looking_the_frozen_columns_up_equals_running_them(monkeypatch):
    looked_up = toys.learnt("pgn", 3)[0]
    assert looked_up.loss(toys.examples()) != cross_entropy
    monkeypatch.setattr("lifelong.methods.pgn.LARGEST_TABLE", 0)
    run = toys.learnt("pgn", 3)[0]
    assert run.loss(toys.examples()) == cross_entropy
    torch.testing.assert_close(toys.flat(looked_up.net), toys.flat(run.net))
