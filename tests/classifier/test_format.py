"""Users' files must keep opening.

Commit 4efc200 wrote the files in format-1/, and beside them the outputs that it gave. Never write
them again: add a folder for a new format. The weights of the two .xz files repeat, so they shrink.
"""

import json
import lzma
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest
import torch
import toys
from classifier.helpers import FIRST, accuracy, command, onnx_outputs, predicted
from classifier.pictures import as_files, write
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError, checkpoint
from lifelong.nets import storage
from lifelong.nets.architecture import small_booster
from lifelong.nets.stack import Stack
from lifelong.study.chain_steps import take_step
from lifelong.training.evaluation import accuracy as task_accuracy

STORED = Path(__file__).parents[1] / "format-1"
ON_POINTS, ON_IMAGES = ["wrapped", "boosted"], ["resnet", "lenet-boosted"]
CHAIN = ["task-1-learnt", "task-2-regularize", "task-2-expand"]
KNOWN = FIRST | {"a": 2}


def module():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3))


@pytest.fixture
def stored(tmp_path):
    def path_of(name):
        if name not in ON_IMAGES:
            return STORED / f"{name}.safetensors"
        packed = (STORED / f"{name}.safetensors.xz").read_bytes()
        (tmp_path / name).write_bytes(lzma.decompress(packed))
        return tmp_path / name

    return path_of


def contents(tensors):
    return sorted((t.shape, t.numpy().tobytes()) for t in tensors.values())


@pytest.mark.parametrize("name", ON_POINTS + ON_IMAGES)
def test_a_classifier_opens_whole_and_keeps_the_documented_names(name, stored, tmp_path):
    def opened(path):
        with safe_open(path, "pt") as file:
            return load_file(path), json.loads(file.metadata()["lifelong"])["description"]

    Classifier.load(stored(name), module()).save(tmp_path / "new")
    (old, was), (new, now) = opened(stored(name)), opened(tmp_path / "new")
    assert contents(checkpoint.part("model", new)) == contents(checkpoint.part("model", old))
    assert {key for key in old if key.startswith("model/") and "booster" not in key} <= set(new)
    assert (now["classes"], now["boosted"]) == (was["classes"], was["boosted"])
    for key in ("name", "shape", *(("mean", "std") if name in ON_IMAGES else ())):
        assert now["backbone"][key] == was["backbone"][key]


@pytest.mark.parametrize("name", ON_POINTS + ON_IMAGES)
def test_the_means_counts_covariance_and_calibration_are_carried(name, stored, tmp_path):
    old = checkpoint.part("statistics", load_file(stored(name)))
    Classifier.load(stored(name), module()).save(tmp_path / "new")
    classifier = Classifier.load(tmp_path / "new", module())
    new = classifier.statistics
    assert new.means.equal(old["means"]) and new.counts.tolist() == old["counts"].tolist()
    assert list(classifier.info()["classes"].values()) == old["counts"].tolist()
    torch.testing.assert_close(new.scatter / new.images, old["scatter"] / old["masses"].sum())
    logs = torch.linspace(-6, 3, 91)  # of the scales that the losses were taken at
    assert new.prior[0] == pytest.approx(logs[(old["losses"] + logs**2 / 2).argmin()].exp())


@pytest.mark.parametrize("name", ON_POINTS)
def test_one_more_example_costs_no_accuracy_and_leaves_the_confidence(name, stored):
    classifier = Classifier.load(stored(name), module())
    points = torch.eye(4)[:3].repeat(100, 1) + 0.3 * toys.randn(300, 4)
    before = classifier.predict(points)
    after = classifier.learn((points[:1], [before[0].label])).predict(points)
    truth = [p.label for p in before[:3]] * 100
    was, now = (sum(map(str.__eq__, (p.label for p in own), truth)) for own in (before, after))
    assert now >= was - 3 > 270
    was, now = (fmean(p.confidence for p in own) for own in (before, after))
    assert now == pytest.approx(was, abs=0.02)
    with pytest.raises(InputError, match="never learnt"):  # its own images were not listed
        classifier.unlearn((points[1:2], [before[1].label]))


def test_a_wrapped_module_predicts_as_it_did_and_takes_a_class_of_one_example(stored):
    classifier, points = Classifier.load(stored("wrapped"), module()), torch.eye(4)
    found = classifier.predict(0.7 * points[:3])
    assert [p.label for p in found] == ["café", "b", "c"]
    assert [p.confidence for p in found] == pytest.approx([0.9892, 0.9939, 1], abs=1e-3)

    classifier.learn((2 * points[3:], ["d"]))
    assert classifier.statistics.counts.tolist() == [30, 30, 30, 1]
    assert [p.label for p in classifier.predict(2 * points)] == ["café", "b", "c", "d"]


def test_a_boosted_module_predicts_as_it_did_and_exports(stored, tmp_path, capsys, monkeypatch):
    points, expected = 0.5 * torch.eye(4), load_file(stored("classifier-outputs"))["boosted"]
    found = Classifier.load(stored("boosted"), module()).model(points).softmax(1)
    torch.testing.assert_close(found, expected)
    monkeypatch.setattr(toys, "on_points", module, raising=False)
    options = "--backbone", "toys:on_points", "-o", tmp_path / "onnx"
    command(capsys, "export", stored("boosted"), *options)
    torch.testing.assert_close(onnx_outputs(tmp_path / "onnx", points), expected)


@pytest.mark.parametrize("name", ON_IMAGES)
def test_an_image_model_predicts_as_it_did(name, stored, tmp_path, capsys):
    old, classifier = load_file(stored("image-logits")), Classifier.load(stored(name))
    probe, logits = old[f"{name}/probe"], old[name]
    torch.testing.assert_close(classifier.model(probe / 255), logits, atol=1e-2, rtol=1e-4)
    labels, confidences = predicted(capsys, stored(name), as_files(tmp_path / "x", probe, "x" * 6))
    assert labels == [classifier.classes[place] for place in logits.argmax(1)]
    assert confidences == pytest.approx(logits.softmax(1).amax(1).tolist(), abs=2e-3)


@pytest.mark.parametrize("method", ["refit", "ewc"])
@pytest.mark.parametrize(("name", "labels"), [("wrapped", ["café", "b", "c"]), ("boosted", "abc")])
def test_a_module_learns_on(name, labels, method, stored):
    classifier, points = Classifier.load(stored(name), module()), 2 * torch.eye(4)
    new = points[[0, 3]].repeat(30, 1) + 0.3 * toys.randn(60, 4), [labels[0], "d"] * 30
    new[0][1] = points[0]  # an error for training to work on
    weight = classifier.model.backbone.module[0].weight
    classifier.learn(new, method=method)
    assert classifier.model.backbone.module[0].weight.equal(weight) == (method == "refit")
    assert sorted(classifier.statistics.counts.tolist()) == [30, 30, 30, 60]
    assert [p.label for p in classifier.predict(points)] == [*labels, "d"]


@pytest.mark.parametrize("method", ["refit", "ewc"])
@pytest.mark.parametrize(("name", "kept"), [("resnet", 0.95), ("lenet-boosted", 0.7)])
def test_an_image_model_learns_on(name, kept, method, stored, tmp_path, capsys):
    """The lenet saw one image of each class, and kept 75% under its own release too."""
    before, new = Classifier.load(stored(name)), {"q": 5, "r": 12}
    folder = write(tmp_path / "new", new, count=40, side=before.model.spec.shape[-1])
    options = "--method", method, "--epochs", 3, "-o", tmp_path / "v2"
    command(capsys, "learn", folder, "--from", stored(name), *options)
    after = Classifier.load(tmp_path / "v2")
    assert after.statistics.blocks == (before.model.width,)  # with the features that it has
    assert accuracy(after, KNOWN) > kept
    assert accuracy(after, new) > 0.9


@pytest.mark.parametrize("name", [*CHAIN, "base"])
def test_a_pipeline_s_checkpoint_opens_whole_and_predicts_as_it_did(name, stored, tmp_path, capsys):
    saved, old = (
        checkpoint.of_seed(checkpoint.load(stored(name)), 0),
        load_file(stored("chain-outputs")),
    )
    held = storage.pack(storage.unpack(saved))[0] | checkpoint.part("state", saved[0])
    assert contents(held) == contents(load_file(stored(name)))
    found = Classifier.load(stored(name)).predict(old["probe"])
    assert [int(p.label) for p in found] == old[name].argmax(1).tolist()
    assert [p.confidence for p in found] == pytest.approx(old[name].amax(1).tolist(), abs=1e-6)
    if name in ("task-2-expand", "base"):  # their images have two channels, so no file holds one
        command(capsys, "export", stored(name), "-o", tmp_path / "onnx")
        torch.testing.assert_close(onnx_outputs(tmp_path / "onnx", old["probe"]), old[name])


@pytest.mark.parametrize(("step", "count"), [("regularize", 1), ("expand", 2), ("compress", 3)])
def test_a_chain_restores_its_state_and_takes_the_next_step(step, count, stored):
    starts = [checkpoint.of_seed(checkpoint.load(stored(name)), 0) for name in CHAIN]
    job = toys.job("rec-plus", toys.CONV, rehearsal={"clusters": 2, "rank": 4})
    job, benchmark = replace(job, starts=tuple(starts[:count])), toys.benchmark()
    chain = job.method(benchmark)
    toys.assert_same(chain.state(), checkpoint.part("state", starts[0][0]))
    assert chain.memory.diagonal.keys() == dict(chain.net.named_parameters()).keys()
    assert chain.memory.bases.keys() == set(chain.net.layer_names)

    [(saved, _)] = take_step(step, 2, benchmark, [job])
    second = benchmark.examples(2, "test")
    assert task_accuracy(storage.unpack(saved), second) > max(0.7, task_accuracy(chain.net, second))


def test_the_built_in_layers_keep_the_names_and_shapes_that_files_hold():
    """Format 1 names a built-in backbone without listing its layers."""
    for backbone, layers in {
        "mlp": {"fc1": (2048, 768)},
        "lenet": {"conv1": (32, 3, 5, 5), "conv2": (64, 32, 5, 5), "fc1": (1024, 3136)},
        "alexnet": {"conv1": (64, 3, 5, 5), "conv5": (128, 256, 5, 5)},
    }.items():
        model = Classifier.new(backbone).model
        weights = model.state_dict()
        assert {name: weights[f"backbone.{name}.weight"].shape for name in layers} == layers
        booster = Stack(small_booster(model.spec.shape)).state_dict()
        assert booster["conv2.weight"].shape == (32, 16, 5, 5)
