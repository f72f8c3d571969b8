import torch
import toys

from lifelong.data.benchmark import SPLITS, Benchmark
from lifelong.data.lazy import CPU
from lifelong.data.scenario import prepare, vary
from lifelong.data.settings import Change


def prepared(change, monkeypatch):
    monkeypatch.setattr("lifelong.data.sources.load", lambda *_: toys.source())
    return Benchmark(prepare(Change(source="sample", change=change), None, None), CPU)


def test_a_split_has_the_first_half_of_the_classes_as_old(monkeypatch):
    benchmark = prepared("split", monkeypatch)
    assert (benchmark.setting, benchmark.names) == ("class", list("abcdef"))
    for split in SPLITS:
        assert benchmark.examples(1, split).labels.unique().tolist() == [0, 1, 2]
        assert benchmark.examples(2, split).labels.unique().tolist() == [3, 4, 5]


def test_a_variation_is_made_within_each_split(monkeypatch):
    benchmark = prepared("variation", monkeypatch)
    assert benchmark.setting == "domain"
    for split in SPLITS:
        old, new = (benchmark.examples(task, split) for task in (1, 2))
        assert old.images.shape == new.images.shape
        assert (old.images != new.images).flatten(1).any(1).all()
        assert torch.equal(old.labels, new.labels)


def test_the_second_task_has_the_old_examples_and_validates_on_half_old_and_half_new():
    first, second = map(toys.scenario().task, (1, 2))
    assert first.old == ()
    toys.assert_same([old.images for old in second.old], [first.train.images])
    assert (second.validation.labels >= 2).long().bincount().tolist() == [10, 10]


def test_a_variation_zooms_in_and_shifts_by_up_to_a_fifth():
    images = torch.zeros(300, 1, 40, 40, dtype=torch.uint8)
    images[:, :, 17:23, 17:23] = 255
    varied = vary(images, Change(source="sample", change="variation"), 0)[:, 0].float() / 255
    area = varied.sum((1, 2))
    assert 36 / 0.9**2 - 1 < area.min() < area.max() < 36 / 0.8**2 + 1
    for axis in (1, 2):
        offset = varied.sum(axis) @ (torch.arange(40) - 19.5) / area
        assert 8 < offset.abs().max() < 8 / 0.8 + 0.2
