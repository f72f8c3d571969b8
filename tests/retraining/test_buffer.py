import pytest
import toys

from lifelong.retraining.buffer import Buffer
from lifelong.settings import Training
from lifelong.training.fit import Fit


def buffer(old, new):
    parts = toys.examples(old, range(1)), toys.examples(new, range(1, 2))
    return Buffer(*parts, parts)


@pytest.mark.parametrize(("old", "new"), [(48, 48), (41, 5), (30, 200)])
def test_every_batch_is_half_old_and_half_new(old, new):
    both = buffer(old, new)
    fit = Fit(toys.net(), both.examples, Training(batch=16), 0, order=both.order)
    batches = fit.shuffle(toys.generator())
    assert both.examples.labels[batches].sum(1).tolist() == [8] * -(-old // 16)


def test_each_epoch_is_drawn_afresh_from_all_examples():
    both, generator = buffer(20, 30), toys.generator()
    epochs = [set(both.order(generator).tolist()) for _ in range(20)]
    assert {len(epoch) for epoch in epochs} == {20} and epochs[0] != epochs[1]
    assert set().union(*epochs) == set(range(50))


def test_validation_is_half_old_and_half_new():
    assert buffer(20, 50).validation.labels.bincount().tolist() == [10, 10]
