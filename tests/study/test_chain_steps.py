from dataclasses import replace

import pytest
import toys
from toys import cpu_only  # noqa: F401

from lifelong import checkpoint
from lifelong.data.benchmark import Benchmark
from lifelong.methods.rec.controller import Plan
from lifelong.methods.rec.expand import sites
from lifelong.study.chain_steps import take_step
from lifelong.study.sequence import learn_task, records
from lifelong.training.device import find_device


def assert_steps_equal_the_whole(job, benchmark, path):
    """Returns the last task's record."""
    whole, starts = job.method(benchmark), ()
    for number in range(1, benchmark.tasks + 1):
        for step in ("regularize", "expand", "compress") if number > 1 else ("consolidate",):
            [(saved, record)] = take_step(step, number, benchmark, [replace(job, starts=starts)])
            checkpoint.save(path, *saved)
            starts += (checkpoint.load(path),)
            has_fisher = any("memory" in key for key in starts[-1][0])
            assert has_fisher == (step in ("consolidate", "compress"))
        starts = starts[-1:]
        learn_task(benchmark, [whole], number)
        toys.assert_same(starts[0][0], whole.saved()[0])
        del record["machine"]
        assert [record] == records(benchmark, [whole], number)
    return record


@pytest.mark.parametrize(
    ("name", "kind", "network"),
    [
        ("rec", "permutation", toys.MLP),
        ("rec-rehearsing", "permutation", toys.MLP),
        ("rec-all", "classes", toys.MLP),
        ("rec-plus", "permutation", toys.MLP),
        ("rec-plus", "classes", toys.CONV),
    ],
)
def test_a_chain_resumed_from_checkpoints_equals_the_chain_in_one_process(
    name, kind, network, tmp_path
):
    assert_steps_equal_the_whole(toys.job(name, network), toys.benchmark(kind), tmp_path / "step")


@pytest.mark.parametrize(
    ("name", "network", "frozen", "head"),
    [
        ("rec", "resnet", 0, "trained"),
        ("rec", "vit", 0, "trained"),
        ("rec", "resnet", 4, "trained"),
        ("rec-plus", "vit", 4, "statistics"),
        ("rec", "normed", 1, "statistics"),
        ("rec-all", "dropping", 1, "trained"),
    ],
)
def test_so_does_a_chain_that_grows_any_network_even_behind_a_frozen_prefix(
    name, network, frozen, head, tmp_path, monkeypatch
):
    network, training = toys.NETWORKS[network], {"frozen": frozen, "epochs": 1}
    places = tuple(site.name for site in sites(toys.net(network)))
    toys.always_propose(monkeypatch, Plan(places[-2:], places[-1:]))
    job = toys.job(name, network, training=training, head=head)
    benchmark = toys.benchmark("classes", 2, "class", toys.shape_for(network), toys.ENOUGH)
    record = assert_steps_equal_the_whole(job, benchmark, tmp_path / "step")
    assert record["peak_params"] > record["params"] and len(record["choice"]["actions"]) == 3


def test_so_does_a_chain_whose_last_task_is_too_small_for_the_statistics_to_follow(tmp_path):
    splits = toys.data(setting="class")
    start, _ = splits.plan["rows"]["train"][2]
    splits.plan["rows"]["train"][2] = start, start + 8
    job, benchmark = toys.job("rec", head="statistics"), Benchmark(splits, find_device())
    assert assert_steps_equal_the_whole(job, benchmark, tmp_path / "step")["choice"] is None
