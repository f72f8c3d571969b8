"""The classifier on a GPU, from learning to a file that predicts the same on the CPU."""

import pytest
import torch
import toys
from classifier.helpers import ALL, FIRST, SECOND, THIRD, accuracy
from classifier.pictures import SHAPE, draw, write
from torch import nn

from lifelong import Classifier
from lifelong.classifier.options import METHODS
from lifelong.data import lazy

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("method", METHODS)
def test_an_update_is_saved_and_goes_on(method, tmp_path):
    classifier = Classifier.new("lenet", shape=SHAPE).learn(draw(FIRST), epochs=2)
    classifier.learn(draw(SECOND), old=draw(FIRST, seed=1), method=method, epochs=2)
    classifier.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model").learn(draw(THIRD))
    assert all(parameter.is_cuda for parameter in loaded.model.parameters())

    images, names = draw(FIRST | SECOND | THIRD, seed=9)
    labels = [prediction.label for prediction in loaded.predict(images)]
    assert sum(label == name for label, name in zip(labels, names, strict=True)) > 0.9 * len(names)
    loaded.save(tmp_path / "model")
    on_the_cpu = Classifier.load(tmp_path / "model", device="cpu")
    assert not any(parameter.is_cuda for parameter in on_the_cpu.model.parameters())
    assert [prediction.label for prediction in on_the_cpu.predict(images)] == labels


@pytest.mark.parametrize("held_bytes", [0, lazy.HELD_BYTES])
def test_a_module_on_the_gpu_learns_from_folders_and_tensors(held_bytes, monkeypatch, tmp_path):
    monkeypatch.setattr(lazy, "HELD_BYTES", held_bytes)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.Linear(768, 96), nn.ReLU(), nn.Linear(96, 2)).cuda()
    folder, (images, names) = write(tmp_path, FIRST, count=40), draw(SECOND, 40)
    classifier = Classifier.wrap(module, SHAPE).learn(folder, epochs=2)
    classifier.learn((images.cuda() / 255, names), old=folder)
    assert classifier.evaluate(folder).accuracy > 0.9
    assert classifier.evaluate((images.cuda(), names)).accuracy > 0.9


@pytest.mark.parametrize("is_adopted", [False, True])
def test_a_model_is_repaired_merged_and_shipped_as_on_the_cpu(is_adopted, tmp_path):
    def site(device):
        if is_adopted:
            return Classifier.wrap(module, SHAPE, list(FIRST), layers=["0"], device=device)
        return Classifier.new("lenet", shape=SHAPE, device=device).learn(draw(FIRST, 30), epochs=0)

    def repaired(device):
        base, ours, theirs = (site(device) for _ in range(3))
        ours.learn(draw(SECOND, 30), old=draw(FIRST, 10, seed=1), check=draw(FIRST), max_drop=0)
        theirs.learn(draw(THIRD | {"slip": 5, "gone": 6}, 30), old=draw(FIRST, 10, seed=2))
        ours.merge(theirs, base).rename("slip", "k").unlearn(draw(SECOND, 30)).remove("gone")
        return ours.learn(draw(SECOND, 30))

    module, (images, _) = nn.Sequential(nn.Flatten(), nn.Linear(768, 2)), draw(FIRST, 30)
    toys.scrambled(module)[1].weight.data = (images / 255 - 0.2).view(2, 30, -1).mean(1)
    ours = repaired("cuda")
    assert all(tensor.is_cuda for tensor in ours.model.state_dict().values())
    assert accuracy(ours, ALL) == pytest.approx(accuracy(repaired("cpu"), ALL), abs=0.05)

    ours.export(tmp_path / "shipped.safetensors", familiarity=True)
    shipped = Classifier.load(tmp_path / "shipped.safetensors", module, device="cpu")
    for found, expected in zip(shipped.predict(images), ours.predict(images), strict=True):
        assert found.label == expected.label
        assert found.familiarity == pytest.approx(expected.familiarity, abs=0.01)
