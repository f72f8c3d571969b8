"""Stopping after a task, saving to a file and going on changes nothing."""

from dataclasses import replace
from itertools import cycle

import pytest
import toys

from lifelong import checkpoint
from lifelong.study.sequence import learn_task, records

SETTINGS = ("task", "domain", "class")
FROZEN, STATISTICS = {"training": {"frozen": 0.5}}, {"head": "statistics"}


def allows(name, network):
    return network.family == "dense" or name not in (
        toys.FOR_STACKS if network.family == "other" else ["den"]
    )


def assert_resuming_changes_nothing(job, benchmark, path):
    whole = toys.taught(job, benchmark, 1)
    stopped, first = whole, whole.saved()[0]
    for number in (2, 3):
        checkpoint.save(path, *stopped.saved())
        stopped = replace(job, starts=(checkpoint.load(path),)).method(benchmark)
        learn_task(benchmark, [whole, stopped], number)
    (ours, description), (theirs, expected) = stopped.saved(), whole.saved()
    toys.assert_same(ours, theirs)
    assert description == expected
    assert records(benchmark, [stopped], 3) == records(benchmark, [whole], 3)
    changed = first.keys() != ours.keys() or any(not ours[n].equal(t) for n, t in first.items())
    assert changed != job.learner.__module__.endswith("unchanged")


# Each method meets all three settings over the networks.
@pytest.mark.parametrize(
    ("name", "network", "setting"),
    [
        (name, network, SETTINGS[(row + column) % 3])
        for row, name in enumerate(toys.METHODS)
        for column, network in enumerate(["dense", "conv", "normed", "resnet", "vit"])
        if allows(name, toys.NETWORKS[network])
    ],
)
def test_every_method_on_every_network_that_it_allows(name, network, setting, tmp_path):
    network, changes = toys.NETWORKS[network], {}
    small = network.family == "other"
    if small:
        changes = {"training": {"epochs": 1}}
        changes |= {"expand": {"updates": 1}} if name.startswith("rec") else {}
    sizes = toys.FEW if small else toys.SIZES
    benchmark = toys.benchmark("classes", 3, setting, toys.shape_for(network), sizes)
    assert_resuming_changes_nothing(toys.job(name, network, **changes), benchmark, tmp_path / "a")


@pytest.mark.parametrize(
    ("name", "setting"),
    list(zip((n for n in toys.METHODS if allows(n, toys.DROPPING)), cycle(SETTINGS), strict=False)),
)
def test_with_dropout(name, setting, tmp_path):
    job, benchmark = toys.job(name, toys.DROPPING), toys.benchmark(setting=setting)
    assert_resuming_changes_nothing(job, benchmark, tmp_path / "a")


@pytest.mark.parametrize(
    ("name", "network", "changes"),
    [
        *(
            (name, network, changes)
            for name in ("ewc", "lwf", "gem", "joint", "frostnet", "rec", "rec-rehearsing")
            for network, changes in (("dense", STATISTICS), ("normed", FROZEN), ("own", FROZEN))
        ),
        ("joint", "resnet", FROZEN),
        ("gem", "resnet", FROZEN),
        ("rewc", "resnet", FROZEN | STATISTICS),
        ("rec-plus", "vit", FROZEN | STATISTICS),
    ],
)
def test_with_a_frozen_prefix_or_a_head_from_statistics(name, network, changes, tmp_path):
    network = toys.NETWORKS[network]
    sizes = toys.ENOUGH if network in (toys.RESNET, toys.VIT) else toys.SIZES
    benchmark = toys.benchmark("classes", 3, "class", toys.shape_for(network), sizes)
    assert_resuming_changes_nothing(toys.job(name, network, **changes), benchmark, tmp_path / "a")
