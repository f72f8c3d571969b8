import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from exported import CLASSES, SPEC, Net, photo

import lifelong
from lifelong.classifier import shipped
from lifelong.classifier.shipped import OnnxClassifier
from lifelong.errors import InputError
from lifelong.nets import onnx_file
from lifelong.nets.export import export
from lifelong.nets.onnx_file import is_onnx

PIXELS = np.random.default_rng(0).integers(256, size=(7, *SPEC.shape), dtype=np.uint8)


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    export(Net(), SPEC, CLASSES, path := tmp_path_factory.mktemp("shipped") / "model")
    return path.read_bytes()


@pytest.fixture
def path(content, tmp_path):
    (tmp_path / "model.onnx").write_bytes(content)
    return tmp_path / "model.onnx"


def test_it_predicts_as_the_net_does_in_batches_of_any_size(path, monkeypatch):
    monkeypatch.setattr(shipped, "VALUES_AT_ONCE", 3 * PIXELS[0].size)
    probabilities, familiarity = Net()(torch.tensor(PIXELS) / 255)
    classifier = OnnxClassifier.load(path.rename(path.with_name(os.fsdecode(b"mod\xe8le"))))
    labels = [CLASSES[place] for place in probabilities.argmax(1)]
    for inputs in (PIXELS, PIXELS / 255):
        found = classifier.predict(inputs)
        assert [own.label for own in found] == labels
        assert [own.confidence for own in found] == pytest.approx(
            probabilities.amax(1).tolist(), 1e-4
        )
        assert [own.familiarity for own in found] == pytest.approx(familiarity.tolist(), 1e-4)
    assert classifier.evaluate((PIXELS, labels)).accuracy == 1


def test_a_task_and_a_report_over_the_model_are_refused(path):
    with pytest.raises(InputError, match="model.onnx: .*leave out --task"):
        OnnxClassifier.load(path).predict(PIXELS, task=1)
    with pytest.raises(InputError, match="is the input"):
        OnnxClassifier.load(path).evaluate((PIXELS, ["é"] * 7), report=path)


def test_the_command_imports_nothing_heavy_and_leaves_no_trace(path):
    photo(path.with_name("a.jpg"))
    (home := path.with_name("home")).mkdir()
    program = (
        "import os, sys; from lifelong.cli import main; assert not main(sys.argv[1:]);"
        "assert 'ORT_DISABLE_TELEMETRY' not in os.environ;"
        "assert not {'torch', 'onnx', 'pandas', 'pydantic', 'scipy'} & sys.modules.keys()"
    )
    line = [sys.executable, "-c", program, "predict", path, path.with_name("a.jpg")]
    source = Path(lifelong.__file__).parents[1]
    done = subprocess.run(line, env={"HOME": home}, cwd=source, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"a.jpg" in done.stdout
    assert not list(home.iterdir())  # onnxruntime's telemetry would keep a device ID there


def edited(change):
    def damage(path):
        change(model := onnx.load(path))
        onnx.save(model, path)

    return damage


def saying(classes=CLASSES, **how):
    about = {"classes": classes, "preprocessing": {"shape": SPEC.shape} | how}
    entries = {key: json.dumps(value) for key, value in about.items()}
    return edited(lambda model: onnx.helper.set_model_props(model, entries))


def spoil_head(model):
    [bias] = (own for own in model.graph.initializer if own.name == "head.bias")
    bias.raw_data = np.full(len(CLASSES), np.nan, np.float32).tobytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "no such file"),
        (lambda path: path.write_bytes(b""), "not an ONNX file"),
        (lambda path: path.write_text("version https://git-lfs"), "not an ONNX file"),
        (lambda path: os.truncate(path, 5000), "cut short"),
        (lambda path: os.truncate(path, 2**30), "cut short or damaged"),
        (lambda path: os.truncate(path, 2**31), "over the limit of 2 GB"),
        (saying(["x" * onnx_file.MAX_METADATA_BYTES]), "metadata is over the limit"),
        (edited(lambda model: model.ClearField("metadata_props")), "does not name its classes"),
        (saying("cats"), "does not name"),
        (saying(shape=[3, 10**5, 10**5]), "does not name"),
        (saying(resize_to=10**5), "does not name"),
        (saying(interpolation="sinc"), "does not name"),
        (saying(shape=[3, 16, 16]), "does not fit"),
        (saying(CLASSES[1:]), "does not fit"),
        (edited(lambda model: model.graph.node.pop(0)), "damaged, or onnxruntime cannot run it"),
        (edited(spoil_head), "gives NaN"),
    ],
)
def test_a_bad_file_is_refused_in_one_line_by_name(path, damage, cause, capfd):
    damage(path)
    with pytest.raises(InputError, match=f"model.onnx: .*{cause}") as refusal:
        OnnxClassifier.load(path).predict(PIXELS)
    assert "\n" not in str(refusal.value) and capfd.readouterr() == ("", "")


def test_a_file_that_is_cut_anywhere_is_refused(path, content):
    for length in [*range(40), *random.Random(0).sample(range(len(content)), 40), -1]:
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="model.onnx: "):
            OnnxClassifier.load(path)


def test_onnx_is_known_by_its_content(path):
    assert is_onnx(path.rename(path.with_suffix(".safetensors")))
    for start in (b"", b"PK\3\4", (0x120A08).to_bytes(8, "little") + b"{"):
        path.write_bytes(start)
        assert not is_onnx(path)
