"""Graphs, stacks and streams must change nothing but the speed."""

from dataclasses import replace

import pytest
import torch
import toys

from lifelong.data import lazy
from lifelong.data.benchmark import Benchmark
from lifelong.importance.memory import Importance, Memory
from lifelong.settings import Training
from lifelong.study.sequence import records, whole_runs
from lifelong.training.device import find_device, precision
from lifelong.training.fast.cuda import LANES
from lifelong.training.fit import Fit
from lifelong.training.loop import stack_key, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def examples():
    return toys.examples(64, device=find_device())


@pytest.fixture
def full_precision(monkeypatch):
    monkeypatch.setattr("lifelong.training.loop.precision", lambda device, **_: precision(device))


def make_fit(examples, network=toys.MLP, seed=0, basis="diagonal", norm=False, **training):
    net = toys.net(network.but(batch_norm=norm), seed, "cuda")
    memory = Memory().updated(net, examples, Importance(basis=basis), seed)
    training = Training(**{"rate": 0.01, "epochs": 3, "batch": 16} | training)
    return Fit(net, examples, training, seed, penalty=memory.penalty(net, 1 + seed, 1e-4, 1e-4))


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
@pytest.mark.parametrize("basis", ["diagonal", "kronecker"])
@pytest.mark.parametrize("network", [toys.MLP, toys.CONV], ids=["dense", "conv"])
def test_a_captured_graph_equals_eager_steps(examples, network, basis, optimizer):
    convolves = bool(network.convs)
    examples = replace(examples, shift=int(convolves), flip=convolves)
    captured, eager = (
        make_fit(examples, network, 0, basis, convolves, optimizer=optimizer) for _ in range(2)
    )
    before = toys.flat(eager.net)
    train(captured)
    train(replace(eager, capture=False))
    assert (toys.flat(eager.net) - before).abs().max() > 1e-2
    torch.testing.assert_close(captured.net.state_dict(), eager.net.state_dict())


@pytest.mark.parametrize("basis", ["diagonal", "kronecker"])
def test_stacked_fits_equal_separate_ones(examples, basis, full_precision):
    stacked, separate = (
        [make_fit(examples, seed=n, basis=basis, rate=0.01 * (n + 1)) for n in range(3)]
        for _ in range(2)
    )
    assert len(set(map(stack_key, stacked))) == 1
    train(*stacked)
    for ours, alone in zip(stacked, separate, strict=True):
        train(alone)
        torch.testing.assert_close(toys.flat(ours.net), toys.flat(alone.net), rtol=0, atol=1e-4)


def test_more_fits_than_streams_side_by_side_equal_separate_ones(examples):
    together, separate = (
        [make_fit(examples, toys.CONV, n, epochs=2 + n % 3) for n in range(LANES + 3)]
        for _ in range(2)
    )
    train(*together)
    for ours, alone in zip(together, separate, strict=True):
        train(alone)
        toys.assert_same(toys.flat(ours.net), toys.flat(alone.net))


def test_a_graph_uses_no_memory_that_was_freed_with_an_earlier_graph():
    # Products this deep are split up, which makes cuBLAS write to its workspace.
    examples = toys.examples(8192, device=find_device())
    canaries = []

    def fill_free_memory():
        canaries.extend(torch.ones(2**18 * size, device="cuda") for size in (32, 32, 8, 1))
        return False

    for _ in range(3):
        train(replace(make_fit(examples, batch=4096), stop=fill_free_memory))
    assert all(bool((canary == 1).all()) for canary in canaries)


@pytest.mark.parametrize("name", toys.METHODS)
def test_every_method_learns_and_one_seed_gives_the_same_bytes(name):
    splits, job = toys.data(), toys.job(name, toys.MLP if name == "den" else toys.CONV)
    splits.plan["data"]["flip"] = name != "den"  # with flips, teachers run inside the graph
    found = []
    for _ in range(2):
        method = toys.taught(job, benchmark := Benchmark(splits, find_device()))
        found.append((toys.snapshot(method.net), records(benchmark, [method], 3)))
    first_weights = (next(net.parameters()) for net in (method.net, job.new_model(benchmark)))
    assert not torch.equal(*first_weights)
    toys.assert_same(found[0][0], found[1][0])
    assert found[0][1] == found[1][1]


def test_every_retraining_method_learns_alike_side_by_side_and_alone():
    def runs(jobs):
        return [run for _, run in whole_runs(toys.scenario(), jobs)]

    jobs = [toys.retraining_job(name) for name in toys.RETRAINERS]
    together = runs(jobs)
    assert together == [runs([job])[0] for job in jobs]
    assert min(sum(run["tasks"][-1]["accuracy"]) for run in together) > 1.3


@pytest.mark.parametrize("network", ["conv", "resnet", "vit"])
@pytest.mark.parametrize("name", ["joint", "gem", "rec-plus"])
def test_images_and_a_frozen_prefixs_outputs_on_disk_reach_the_gpu(name, network, monkeypatch):
    monkeypatch.setattr(lazy, "HELD_BYTES", 0)
    splits, network = toys.data(setting="class", shape=toys.RGB), toys.NETWORKS[network]
    for split, own in splits.examples.items():
        splits.examples[split] = replace(own, images=lazy.collected([own.images], len(own)))
    job = toys.job(name, network, training={"frozen": 1}, head="statistics")
    [(_, run)] = whole_runs(Benchmark(splits, find_device()), [job])
    assert sum(run["tasks"][-1]["accuracy"]) / 3 > 0.3
