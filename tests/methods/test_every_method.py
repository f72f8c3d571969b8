"""What holds for every lifelong method."""

import gc
import pkgutil
import weakref
from dataclasses import replace

import pytest
import torch
import toys

from lifelong import methods
from lifelong.errors import InputError
from lifelong.study.sequence import learn_task, records, whole_runs
from lifelong.training.loop import train_together

KEEPING = {"gem": 3 * 8, "joint": 3 * 48, "rec-all": 3 * 20}
GROWING = {"net2net", "net2net-ewc", "den", "pgn"}


def test_no_method_is_left_out_of_these_tests():
    files = {module.name for module in pkgutil.iter_modules(methods.__path__)}
    assert files - set(toys.METHODS) == {"base", "consolidation"}


@pytest.mark.parametrize("name", ["ewcc", "base", "../config"])
def test_an_unknown_method_is_refused_by_name(name):
    with pytest.raises(InputError, match=name):
        methods.find(name)


@pytest.mark.parametrize("name", toys.METHODS)
def test_only_gem_joint_and_rec_all_can_reach_old_data_and_only_four_methods_grow(name):
    method, benchmark, handed, rows = toys.job(name).method(), toys.benchmark(), [], []
    for number in (1, 2, 3):
        task = benchmark.task(number)
        own = {split: getattr(task, split) for split in ("train", "validation")}
        own = {split: replace(part, images=part.images.clone()) for split, part in own.items()}
        # A storage lives as long as any view of it does.
        handed += [weakref.ref(part.images.untyped_storage()) for part in own.values()]
        task = replace(task, **own)
        train_together([method.learn(task)] if number > 1 else [])
        method.remember(task)
        rows += records(benchmark, [method], number)
    del task, own
    gc.collect(1)
    alive = [storage() is not None for storage in handed]
    assert alive == [name == "joint", name == "rec-all"] * 3
    assert rows[-1]["kept_examples"] == KEEPING.get(name, 0)
    assert rows[-1]["accuracy"][-1] > 0.7

    assert (rows[-1]["params"] > rows[0]["params"]) == (name in GROWING)
    if name not in {*KEEPING, "net2net-ewc"}:
        assert len({row["state_bytes"] for row in rows}) == 1


def test_fault_5_one_seed_gives_one_result_whichever_methods_run_beside_it():
    jobs = [toys.job(name, tasks=2, network=toys.CONV) for name in toys.METHODS if name != "den"]
    jobs.append(toys.job("den", tasks=2))
    benchmark, state = toys.benchmark(tasks=2), torch.get_rng_state()

    def weights(jobs):
        learners = [job.method() for job in jobs]
        for number in (1, 2):
            learn_task(benchmark, learners, number)
        return [toys.flat(learner.model()) for learner in learners]

    together = weights(jobs)
    assert torch.equal(torch.get_rng_state(), state)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(123)
        toys.assert_same([weights([job])[0] for job in jobs], together)
    assert not torch.equal(weights([replace(jobs[0], seed=1)])[0], together[0])


def test_fault_9_accuracy_with_the_task_unknown_is_given_only_where_it_was_measured():
    jobs = [toys.job(name) for name in ("sn", "pgn", "den")]
    plain, *told = (run["tasks"][-1] for run in whole_runs(toys.data(), jobs))
    assert 0 < sum(plain["accuracy_task_unknown"]) < sum(plain["accuracy"])
    assert [record["accuracy_task_unknown"] for record in told] == [None, None]
