"""The models that a study leaves, and files whose description asks for code."""

import json
import sys
from unittest.mock import Mock

import pytest
import timm
import torch
import toys
from classifier.helpers import command, onnx_outputs, predicted
from classifier.pictures import as_files
from toys import cpu_only  # noqa: F401

from lifelong import Classifier, InputError, checkpoint
from lifelong.data.benchmark import Benchmark
from lifelong.training.device import find_device

IMAGES = torch.randint(256, (6, *toys.RGB), generator=toys.generator(), dtype=torch.uint8)


def study(path, name, setting, network=toys.MLP, seeds=(0,)):
    """Writes the file of a method's stage after two tasks, and returns each seed's model."""
    splits = toys.listed(
        [range(2), range(2, 4)], setting, shape=toys.RGB, retraining=name == "boostnet"
    )
    benchmark = Benchmark(splits, find_device())
    methods = {s: toys.taught(toys.job(name, network, s), benchmark) for s in seeds}
    checkpoint.save(
        path, *checkpoint.by_seed({s: m.saved(whole=False) for s, m in methods.items()})
    )
    return {seed: method.net.eval() for seed, method in methods.items()}


@pytest.fixture
def photos(tmp_path):
    return as_files(tmp_path / "photos", IMAGES, "aabbcd")


@pytest.mark.parametrize(
    ("name", "setting", "told"),
    [
        ("sn", "task", True),
        ("sn", "class", False),
        ("den", "task", True),
        ("pgn", "task", True),
        ("pgn", "class", True),
        ("boostnet", "class", False),
    ],
)
def test_the_commands_open_a_model_and_need_the_task_where_it_was_known(
    name, setting, told, photos, tmp_path, capsys
):
    file, onnx = tmp_path / "model", tmp_path / "onnx"
    net = study(file, name, setting)[0]
    for wrong in ([], ["--task", 0], ["--task", 3]) if told else (["--task", 1],):
        for line in (
            ["predict", file, photos],
            ["evaluate", file, photos],
            ["export", file, "-o", onnx],
        ):
            error = command(capsys, *line, *wrong, fails=True)
            assert ("give --task 1 to 2" if told else "leave out --task") in error

    for task in (2, 1) if told else (None,):
        rows = slice(2 * task - 2 if setting == "task" else 0, 2 * (task or 2))
        option = ["--task", task] if told else []
        expected = net.task_logits(IMAGES / 255, task)[:, rows].softmax(1)
        labels, confidences = predicted(capsys, file, photos, *option)
        assert labels == ["abcd"[rows][place] for place in expected.argmax(1)]
        assert confidences == pytest.approx(expected.amax(1).tolist(), abs=1e-4)
        scores = json.loads(command(capsys, "evaluate", file, photos, "--json", *option))
        assert scores["accuracy"] == sum(map(str.__eq__, labels, "aabbcd")) / 6
    command(capsys, "export", file, "-o", onnx, *option)
    torch.testing.assert_close(onnx_outputs(onnx, IMAGES / 255), expected)


def test_seed_picks_a_model_and_the_default_is_the_lowest(photos, tmp_path, capsys):
    file = tmp_path / "model"
    nets = study(file, "sn", "class", seeds=(10, 2))
    for option, seed in (([], 2), (["--seed", 2], 2), (["--seed", 10], 10)):
        expected = nets[seed](IMAGES / 255).softmax(1).amax(1).tolist()
        assert predicted(capsys, file, photos, *option)[1] == pytest.approx(expected, abs=1e-4)
    assert "seeds 2, 10, not 0" in command(capsys, "predict", file, photos, "--seed", 0, fails=True)


@pytest.mark.parametrize(
    ("name", "setting", "refusal"),
    [
        ("refit", "class", None),
        ("sn", "class", "needs old examples of every known class"),
        ("boostnet", "class", "needs old examples of every known class"),
        ("sn", "task", "with the task known"),
    ],
)
def test_a_model_learns_on_if_it_has_statistics_or_old_examples(name, setting, refusal, tmp_path):
    def named(classes, seed):
        examples = toys.examples(120, classes, seed, toys.RGB)
        return examples.images, ["abcde"[label] for label in examples.labels]

    study(tmp_path / "model", name, setting, toys.MLP.but(linears=(64,)))
    classifier = Classifier.load(tmp_path / "model")
    if refusal:
        with pytest.raises(InputError, match=refusal):
            classifier.learn(named([4], 0))
    if setting == "class":
        classifier.learn(named([4], 0), old=refusal and named(range(4), 1)).save(tmp_path / "v2")
        assert Classifier.load(tmp_path / "v2").evaluate(named(range(5), 2)).accuracy > 0.9


def test_a_file_never_runs_the_function_it_names_but_backbone_does(
    photos, tmp_path, capsys, monkeypatch
):
    (tmp_path / "my_nets.py").write_text(
        "from torch import nn\nopen('ran', 'w').close()\ndef small():\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(48, 8), nn.Tanh(), nn.Linear(8, 2))\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    net = study(tmp_path / "model", "sn", "class", toys.OWN.but(backbone="my_nets:small"))[0]
    del sys.modules["my_nets"]
    (tmp_path / "ran").unlink()
    assert "--backbone MODULE:FUNCTION" in command(capsys, "predict", "model", photos, fails=True)
    assert "my_nets" not in sys.modules and not (tmp_path / "ran").exists()

    sys.path.remove(str(tmp_path))  # the command looks in the working folder by itself
    own, expected = ("--backbone", "my_nets:small"), net(IMAGES / 255).softmax(1).amax(1).tolist()
    assert predicted(capsys, "model", photos, *own)[1] == pytest.approx(expected, abs=1e-4)
    command(capsys, "learn", photos, "--from", "model", "--old", photos, *own, "-o", "v2")
    assert len(predicted(capsys, "v2", photos, *own)[0]) == 6
    counts = json.loads(command(capsys, "info", "v2", "--json"))["classes"]
    assert counts == {"a": 2, "b": 2, "c": 1, "d": 1}
    del sys.modules["my_nets"]


@pytest.mark.parametrize("kind", ["timm", "module", "stack", "built-in"])
@pytest.mark.parametrize("name", ["planted:make", "hf-hub:someone/net", "local-dir:.", "./planted"])
@pytest.mark.parametrize("version", [1, checkpoint.FORMAT])
def test_a_description_cannot_name_something_to_import_or_fetch(
    kind, name, version, tmp_path, monkeypatch
):
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(timm, "create_model", create := Mock())
    monkeypatch.setattr(checkpoint, "FORMAT", version)
    backbone = {"kind": kind, "name": name, "shape": toys.RGB}
    checkpoint.save(tmp_path / "model", {}, {"backbone": backbone, "classes": ["a"]})
    expected = "is not mlp, lenet, alexnet, a timm model" if kind == "timm" else "model: "
    with pytest.raises(InputError, match=expected):
        Classifier.load(tmp_path / "model")
    assert not create.called and not (tmp_path / "ran").exists()
