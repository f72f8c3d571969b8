"""Users' files must keep opening. Never write the stored file again: add one for a new format."""

from pathlib import Path

import pytest
import torch
from torch import nn

from lifelong import Classifier

STORED = Path(__file__).with_name("format-1.safetensors")  # learned from 90 random points


def test_a_file_of_format_1_predicts_as_it_did_and_goes_on_learning():
    module = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3))
    classifier, points = Classifier.load(STORED, module), torch.eye(4)
    found = classifier.predict(0.7 * points[:3])
    assert [p.label for p in found] == ["café", "b", "c"]
    assert [p.confidence for p in found] == pytest.approx([0.9892, 0.9939, 1], abs=1e-3)

    classifier.learn((2 * points[3:], ["d"]))
    assert classifier.statistics.counts.tolist() == [30, 30, 30, 1]
    assert [p.label for p in classifier.predict(2 * points)] == ["café", "b", "c", "d"]


@pytest.mark.parametrize(
    ("backbone", "layers"),
    [
        ("mlp", {"fc1": (2048, 768)}),
        ("lenet", {"conv1": (32, 3, 5, 5), "conv2": (64, 32, 5, 5), "fc1": (1024, 3136)}),
        ("alexnet", {"conv1": (64, 3, 5, 5), "conv5": (128, 256, 5, 5)}),
    ],
)
def test_the_built_in_layers_keep_the_names_and_shapes_that_files_hold(backbone, layers):
    model = Classifier.new(backbone).model
    model.add_booster(seed=0)
    weights = model.state_dict()
    assert {name: weights[f"backbone.{name}.weight"].shape for name in layers} == layers
    assert weights["booster.1.conv2.weight"].shape == (32, 16, 5, 5)
