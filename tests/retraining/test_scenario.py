import torch
import toys

from lifelong.retraining.scenario import Change, prepare, vary


def prepared(change, monkeypatch):
    monkeypatch.setattr("lifelong.data.sources.load", lambda *_: toys.source())
    return prepare(Change(source="sample", change=change), None, None)[0]


def test_a_split_has_the_first_half_of_the_classes_as_old(monkeypatch):
    tensors = prepared("split", monkeypatch)
    for split in ("train", "validation", "test"):
        assert tensors[f"old/{split}/labels"].unique().tolist() == [0, 1, 2]
        assert tensors[f"new/{split}/labels"].unique().tolist() == [3, 4, 5]


def test_a_variation_is_made_within_each_split(monkeypatch):
    tensors = prepared("variation", monkeypatch)
    for split in ("train", "validation", "test"):
        old, new = (tensors[f"{age}/{split}/images"] for age in ("old", "new"))
        assert old.shape == new.shape and (old != new).flatten(1).any(1).all()
        assert torch.equal(tensors[f"old/{split}/labels"], tensors[f"new/{split}/labels"])


def test_a_variation_zooms_in_and_shifts_by_up_to_a_fifth():
    images = torch.zeros(300, 1, 40, 40, dtype=torch.uint8)
    images[:, :, 17:23, 17:23] = 255
    varied = vary(images, Change(source="sample", change="variation"), 0)[:, 0].float() / 255
    area = varied.sum((1, 2))
    assert 36 / 0.9**2 - 1 < area.min() < area.max() < 36 / 0.8**2 + 1
    for axis in (1, 2):
        offset = varied.sum(axis) @ (torch.arange(40) - 19.5) / area
        assert 8 < offset.abs().max() < 8 / 0.8 + 0.2
