"""rec-plus on a pretrained network."""

from dataclasses import replace
from statistics import fmean

import pytest
import torch
import toys
from head.clouds import Blocks, Clouds
from toys import cpu_only  # noqa: F401

from lifelong import checkpoint
from lifelong.data.benchmark import Benchmark
from lifelong.data.examples import Examples
from lifelong.data.tasks import Task
from lifelong.head.ridges import OFF
from lifelong.head.statistics import Statistics
from lifelong.methods import find
from lifelong.methods.rec import Learner, Merger
from lifelong.nets import backbones, timm_models
from lifelong.nets.architecture import Spec
from lifelong.nets.network import count_parameters, weights_of
from lifelong.nets.tapping import named_taps
from lifelong.settings import Training
from lifelong.study.chain_steps import take_step
from lifelong.study.sequence import learn_task, records
from lifelong.training.device import find_device
from lifelong.training.loop import train, train_together

ADAM = {"optimizer": "adam", "epochs": 4}
ALWAYS = {"regularize": {"always": True}, "expand": {"rate": 0.01}}


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    monkeypatch.setattr(timm_models, "download", timm_models.build)


def job(name="rec-plus", network="own", training=ADAM, **changes):
    return toys.job(name, toys.NETWORKS[network].but(pretrained=True), 0, training, **changes)


def tasks(network="own", count=3, sizes=toys.ENOUGH):
    return toys.benchmark("classes", count, "class", toys.shape_for(toys.NETWORKS[network]), sizes)


def test_the_network_decides_which_chain_it_is():
    assert find("rec-plus", pretrained=True)[0] is Merger
    assert find("rec-plus")[0] is find("rec", pretrained=True)[0] is Learner


def test_it_beats_refit_on_poor_features_and_owes_that_to_the_merge():
    def accuracy(*given, **changes):
        method = toys.taught(job(*given, **changes), benchmark)
        return fmean(records(benchmark, [method], 2)[0]["accuracy"])

    splits = toys.listed(
        [range(4), range(4, 8)], "class", {"train": 200, "validation": 8, "test": 400}, noise=1
    )
    benchmark, rate = Benchmark(splits, find_device()), {"rate": 0.01}
    ours = accuracy(expand=rate)
    assert ours > accuracy("refit") + 0.05
    assert ours > accuracy(expand=rate, compress={"importance": "none"})


def test_a_rate_is_cut_only_if_the_network_cannot_bear_it():
    def taken(rate):
        method, rates = (
            job(expand={"rate": rate}, regularize={"always": True}).method(benchmark),
            [],
        )
        for fit in filter(None, method.update(benchmark.task(1))):
            train(fit)
            rates.append(fit.training.rate)
        return rates[-1]

    benchmark = tasks()
    assert taken(1e-3) == 1e-3 and 0.005 < taken(3) < 0.1


@pytest.mark.parametrize("network", ["own", "vit", "resnet"])
def test_it_keeps_no_images_and_neither_the_network_nor_its_own_state_grows(network):
    benchmark, sizes = tasks(network), set()
    method = job(network=network, training=ADAM | {"epochs": 1}, **ALWAYS).method(benchmark)
    for number in (1, 2, 3):
        before = weights_of(method.net.backbone)
        learn_task(benchmark, [method], number)
        assert any(not own.equal(before[n]) for n, own in weights_of(method.net.backbone).items())
        state = sum(tensor.nbytes for tensor in method.state().values())
        sizes.add((count_parameters(method.net.backbone), method.net.blocks, state))
    assert len(sizes) == 1 and method.moments and not method.kept
    assert (method.statistics.ridges.used[1:] == OFF).all()


@pytest.mark.parametrize(
    ("network", "frozen", "changes"),
    [("own", 0, ALWAYS), ("vit", 4, ALWAYS), ("own", 0, {"regularize": {"room": 0.9}})],
)
def test_its_stages_give_what_one_process_does(network, frozen, changes, tmp_path):
    own, benchmark = (
        job("rec-plus", network, ADAM | {"frozen": frozen}, **changes),
        tasks(network, 2),
    )
    starts = ()
    for step, number in [("consolidate", 1), ("regularize", 2), ("expand", 2), ("compress", 2)]:
        [(saved, record)] = take_step(step, number, benchmark, [replace(own, starts=starts)])
        checkpoint.save(tmp_path / step, *saved)
        starts += (checkpoint.load(tmp_path / step),)
    toys.assert_same(starts[-1][0], toys.taught(own, benchmark).saved()[0])
    assert record["trained"] == (changes is ALWAYS)


def tapped(clouds):
    """Its last layer can train, and its inner one cannot."""
    module = torch.nn.Sequential(torch.nn.Linear(48, 48), Blocks(clouds.widths))
    torch.nn.init.eye_(module[0].weight)
    torch.nn.init.zeros_(module[0].bias)
    net = backbones.on_module(module, Spec(kind="module", name="own", shape=(48,), pretrained=True))
    net.taps = named_taps(net, ["1.inner.0"])
    return net


def learner(name, clouds):
    kind = find(name, pretrained=True)[0]
    return kind(tapped(clouds), kind.Settings(), Training(optimizer="adam", epochs=1, batch=32), 0)


def task_of(clouds, number, count=40):
    """Four new classes."""
    classes = range(4 * number - 4, 4 * number)
    names = list(map(str, range(classes.stop)))
    return Task(
        number, "class", names, range(classes.stop), (), Examples(*clouds.draw(count, classes))
    )


@pytest.mark.parametrize(
    ("apart", "count", "reason"),
    [((12, 0), 40, "nearly all"), ((2, 8), 40, "inner layers"), ((2, 0), 4, "20 new images")],
)
def test_where_it_does_not_train_it_is_refit(apart, count, reason):
    clouds = Clouds(8, (16, 32), apart)
    ours, frozen = learner("rec-plus", clouds), learner("refit", clouds)
    for number in (1, 2):
        task = task_of(clouds, number, count)
        train_together([ours.update(task), frozen.update(task)])
        assert reason in ours.untrained and ours.notes() == {"trained": 0}
    toys.assert_same(toys.snapshot(ours.net), toys.snapshot(frozen.net))


def test_inner_layers_come_back_for_good_when_later_classes_need_them():
    first, later = Clouds(16, (16, 32), (2.5, 0)), Clouds(16, (16, 32), (2, 8))
    method = learner("rec-plus", first)
    for number in (1, 2):
        train_together([method.update(task_of(first, number))])
    assert not method.untrained and method.statistics.ridges.used[1] == OFF
    before = weights_of(method.net.backbone)
    for clouds, number in ((later, 3), (first, 4)):
        train_together([method.update(task_of(clouds, number))])
        points, labels = later.draw(100, range(8, 12))
        assert (method.net(points).argmax(1) == labels).float().mean() > 0.9
    toys.assert_same(weights_of(method.net.backbone), before)


def test_refit_leaves_out_the_inner_layers_that_moved_under_it():
    clouds = Clouds(16, (16, 32), (2.5, 1))
    ours, frozen = learner("rec-plus", clouds), learner("refit", clouds)
    for number in (1, 2):
        train_together([ours.update(task_of(clouds, number))])
    frozen.net, frozen.statistics = ours.net, Statistics.from_tensors(ours.statistics.tensors())
    train_together([frozen.update(task_of(clouds, 3))])
    assert frozen.statistics.ridges.used[1] == OFF


@pytest.mark.parametrize(("apart", "trains"), [((2, 8), False), ((4, 0), True)])
def test_taking_over_it_leaves_alone_the_layers_that_the_old_classes_lean_on(apart, trains):
    old, new = Clouds(8, (16, 32), apart), Clouds(8, (16, 32), (2.5, 0))
    frozen, ours = learner("refit", old), learner("rec-plus", old)
    train_together([frozen.update(task_of(old, 1))])
    ours.net, ours.statistics, task = frozen.net, frozen.statistics, task_of(new, 2)
    ours.take_over(task)
    assert not ours.moments
    train_together([ours.update(task)])
    assert ours.notes() == {"trained": trains}
