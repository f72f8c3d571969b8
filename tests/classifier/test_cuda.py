"""The classifier on a GPU, from learning to a file that predicts the same on the CPU."""

import pytest
import torch
from classifier.helpers import FIRST, SECOND, THIRD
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
