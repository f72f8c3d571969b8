"""What rec-plus keeps between tasks."""

from pathlib import Path

import pytest
import torch
import toys

from lifelong.data.examples import concatenate
from lifelong.data.tasks import Task
from lifelong.methods.rec.rehearsal import Mixture
from lifelong.methods.rec.settings import Rehearsal
from lifelong.nets.backbones import create
from lifelong.study.params import load


def mixture_of(*tasks, clusters=4):
    mixture = Mixture.empty(tasks[0], Rehearsal(clusters=clusters, rank=32))
    for seed, examples in enumerate(tasks):
        mixture = mixture.updated(examples, seed)
    return mixture


@pytest.mark.parametrize("benchmark", ["mnist-permutation", "mnist-variation"])
def test_the_state_of_rec_plus_is_at_most_ten_times_the_networks_bytes(benchmark):
    params = load(Path(__file__).parents[3] / "studies/mnist")
    setup, (learner, settings) = params.setup(benchmark), params.method(benchmark, "rec-plus")
    net = create(setup.network, (1, 28, 28), 0, list("0123456789"))
    examples = toys.examples(20, range(10), shape=(1, 28, 28))
    method = learner(net, settings, setup.training, 0)
    method.remember(Task(1, "domain", net.classes, range(10), (), examples, examples))
    assert 1 < sum(t.nbytes for t in method.state().values()) / toys.flat(net).nbytes <= 10


def test_made_up_examples_have_the_means_and_the_spread_of_all_past_tasks():
    tasks = toys.examples(600, range(2)), toys.examples(600, range(2, 4), seed=1)
    made_up = mixture_of(*tasks).draw(toys.examples(4000), 0)
    for label in range(4):
        ours, real = (own.images[own.labels == label] for own in (made_up, tasks[label // 2]))
        assert len(ours) == pytest.approx(1000, rel=0.1)
        torch.testing.assert_close(ours.mean(0), real.mean(0), rtol=0, atol=0.08)
        assert ours.std(0).mean() == pytest.approx(0.5, abs=0.03)


def test_the_mixture_keeps_nothing_of_a_class_with_a_handful_of_examples():
    common, rare = toys.examples(60, range(1)), toys.examples(3, range(1, 2))

    mixture = mixture_of(concatenate([common, rare]))
    assert not mixture.means[1].any()
    toys.assert_same(vars(mixture), vars(mixture_of(common).grown(2)))
