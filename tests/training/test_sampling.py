import pytest
import torch
import toys

from lifelong.data.tasks import Task
from lifelong.training.sampling import balanced, halves


def retraining_fit(old, new, **training):
    parts = toys.examples(old, range(1)), toys.examples(new, range(1, 2))
    task = Task(2, "class", list("ab"), range(2), (range(1),), parts[1], old=parts[:1])
    return toys.job("finetune", training=training).method(toys.scenario()).fit(task)


@pytest.mark.parametrize(("old", "new"), [(48, 48), (41, 5), (30, 200)])
def test_every_batch_is_half_old_and_half_new(old, new):
    fit = retraining_fit(old, new)
    batches = fit.shuffle(toys.generator())
    assert fit.examples.labels[batches].sum(1).tolist() == [8] * -(-old // 16)


def test_each_epoch_is_drawn_afresh_from_all_examples():
    generator = toys.generator()
    epochs = [set(halves(20, 50, generator).tolist()) for _ in range(20)]
    assert {len(epoch) for epoch in epochs} == {20} and epochs[0] != epochs[1]
    assert set().union(*epochs) == set(range(50))


def test_balanced_draws_reach_each_group_equally_often():
    groups = torch.tensor([2] * 2900 + [0] * 10 + [1] * 90)
    drawn = balanced(groups, toys.generator())
    assert groups[drawn].bincount().tolist() == pytest.approx([1000] * 3, rel=0.1)
    assert set(range(2900, 2910)) <= set(drawn.tolist())
