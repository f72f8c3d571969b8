"""What holds for every lifelong method."""

import gc
import weakref
from dataclasses import replace

import pytest
import torch
import toys

from lifelong import methods
from lifelong.errors import InputError
from lifelong.study.sequence import learn_task, records, whole_runs
from lifelong.training.loop import train_together

KEEPING = {"gem": 3 * 8, "joint": 3 * 48, "rec-all": 3 * 20, "er": 24, "derpp": 24, "icarl": 24}
GROWING = {"net2net", "net2net-ewc", "den", "pgn", "boostnet"}
IDLE = {"base", "unchanged", "refit"}  # they train on the first task only


def test_no_method_is_left_out_of_these_tests():
    assert {*methods.built_in(), "rec-rehearsing"} == set(toys.METHODS)


@pytest.mark.parametrize("name", ["ewcc", "consolidation", "../config"])
def test_an_unknown_method_is_refused_by_name(name):
    with pytest.raises(InputError, match=name):
        methods.find(name)


@pytest.mark.parametrize("name", toys.METHODS)
def test_old_data_is_reached_only_where_it_is_counted_and_only_five_methods_grow(name):
    benchmark, handed, rows = toys.benchmark(), [], []
    method = toys.job(name).method(benchmark)
    for number in (1, 2, 3):
        task = benchmark.task(number)
        own = {split: getattr(task, split) for split in ("train", "validation")}
        own = {split: replace(part, images=part.images.clone()) for split, part in own.items()}
        # A storage lives as long as any view of it does.
        handed += [weakref.ref(part.images.untyped_storage()) for part in own.values()]
        task = replace(task, **own)
        train_together([method.update(task)])
        rows += records(benchmark, [method], number)
    del task, own
    gc.collect(1)
    alive = [storage() is not None for storage in handed]
    assert alive == [name == "joint", name == "rec-all"] * 3
    assert rows[-1]["kept_examples"] == KEEPING.get(name, 0)
    assert rows[-1]["accuracy"][0 if name in IDLE else -1] > 0.7

    assert (rows[-1]["params"] > rows[0]["params"]) == (name in GROWING)


@pytest.mark.parametrize("name", sorted(toys.METHODS.keys() - {*KEEPING, "net2net-ewc", "refit"}))
def test_the_state_does_not_grow_with_the_tasks_while_the_classes_stay(name):
    [(_, run)] = whole_runs(toys.benchmark("permutation"), [toys.job(name)])
    assert len({row["state_bytes"] for row in run["tasks"]}) == 1


def test_class_statistics_grow_only_by_their_list_of_images(monkeypatch):
    monkeypatch.setattr("lifelong.head.evidence.MOST", 48)
    monkeypatch.setattr("lifelong.head.looks.MOST_EXTRA", 4)
    [(_, run)] = whole_runs(toys.benchmark("permutation"), [toys.job("refit")])
    _, second, third = (row["state_bytes"] for row in run["tasks"])
    assert third - second == 48 * 17  # a digest, a look and a seal


def test_one_seed_gives_one_result_whichever_methods_run_beside_it():
    jobs = [toys.job(name, toys.CONV) for name in toys.METHODS if name != "den"]
    jobs.append(toys.job("den"))
    benchmark, state = toys.benchmark(tasks=2), torch.get_rng_state()

    def weights(jobs):
        learners = [job.method(benchmark) for job in jobs]
        for number in (1, 2):
            learn_task(benchmark, learners, number)
        return [toys.flat(learner.net) for learner in learners]

    together = weights(jobs)
    assert torch.equal(torch.get_rng_state(), state)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(123)
        toys.assert_same([weights([job])[0] for job in jobs], together)
    assert not torch.equal(weights([replace(jobs[0], seed=1)])[0], together[0])


def test_accuracy_with_the_task_unknown_is_given_only_where_it_was_measured():
    jobs = [toys.job(name) for name in ("sn", "pgn", "den")]
    plain, *told = (run["tasks"][-1] for _, run in whole_runs(toys.benchmark(), jobs))
    assert 0 < sum(plain["accuracy_task_unknown"]) < sum(plain["accuracy"])
    assert ["accuracy_task_unknown" in record for record in told] == [False, False]


@pytest.mark.parametrize(
    ("names", "network", "changes", "reason"),
    [
        (toys.FOR_STACKS, toys.RESNET, {}, "needs a stack"),
        (toys.FOR_STACKS, toys.VIT, {}, "needs a stack"),
        (toys.FOR_STACKS, toys.OWN, {}, "needs a stack"),
        (["den"], toys.CONV, {}, "needs a stack of linear layers only"),
        ([*toys.FOR_STACKS, "boostnet"], toys.MLP, {"training": {"frozen": 1}}, "be frozen"),
        (GROWING - {"boostnet"}, toys.MLP, {"head": "statistics"}, "number of features"),
    ],
)
def test_a_method_that_cannot_serve_a_network_says_so_before_it_trains(
    names, network, changes, reason
):
    for name in names:
        with pytest.raises(InputError, match=reason):
            toys.job(name, network, **changes).method(toys.benchmark(shape=toys.shape_for(network)))


@pytest.mark.parametrize(
    "name", sorted(toys.METHODS.keys() - {*toys.FOR_STACKS, *toys.OWN_HEADS, *IDLE, "boostnet"})
)
def test_with_every_block_frozen_a_head_from_statistics_is_all_that_changes(name):
    method, benchmark = toys.learnt(name, 2, head="statistics", training={"frozen": 99})
    untrained = toys.job(name).new_model(benchmark)
    toys.assert_same(method.net.backbone.state_dict(), untrained.backbone.state_dict())
    assert method.statistics.counts.tolist() == [24] * 4
