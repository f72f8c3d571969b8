import csv
import io
import json
import shutil
import subprocess
import sys
import tomllib
import unicodedata
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from classifier.pictures import write
from PIL import Image
from safetensors import SafetensorError

from lifelong import checkpoint, scaffold
from lifelong.classifier import api
from lifelong.cli import main

ROOT = Path(__file__).parents[1]
JANUARY, FEBRUARY = {"crème brûlée": 0, "=1+1": 1}, {"a, b": 2}
QUICK = ("--backbone", "mlp", "--size", "8", "--epochs", "2")


@pytest.fixture(scope="module")
def on_the_cpu():
    """Where ONNX Runtime runs; a GPU's TF32 would move the confidences."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "find_device", lambda: "cpu")
        yield


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, on_the_cpu):
    home = tmp_path_factory.mktemp("photos")
    write(home / "january", JANUARY)
    write(home / "february", FEBRUARY)
    write(home / "test", JANUARY | FEBRUARY, seed=1)
    assert main(["learn", str(home / "january"), *QUICK, "-o", str(home / "v1")]) == 0
    return home


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, capsys):
    """Runs a command beside the folders and v1; returns its output, or its one line of error."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        output, error = capsys.readouterr()
        assert (bool(status), error.count("\n")) == (fails, int(fails)), error
        return error if fails else output

    return run


def test_learn_evaluate_predict_and_export_agree(run, prepared):
    assert "2 known classes and 1 new: a, b" in run("learn", "february", "--from", "v1", "-o", "v2")
    assert Path("v1").read_bytes() == (prepared / "v1").read_bytes()
    before = json.loads(run("evaluate", "v1", "test", "--json"))
    assert before["accuracy"] == pytest.approx(2 / 3)
    assert before["per_class"]["a, b"] == {
        "accuracy": 0,
        "right": 0,
        "images": 12,
        "learned": False,
    }
    assert run("evaluate", "v2", "test").split()[-2:] == ["36", "100.0%"]

    noise = np.random.default_rng(0).integers(120, size=(9, 7), dtype=np.uint8)
    Image.fromarray(noise).resize((150, 131), Image.Resampling.NEAREST).save("@odd\r.jpg")
    rows = list(csv.DictReader(io.StringIO(run("predict", "v2", "@odd\r.jpg", "test"))))
    assert (len(rows), rows[0]["path"], rows[1]["label"]) == (37, "'@odd\r.jpg", "'=1+1")

    run("export", "v2", "-o", "model.onnx")
    assert str(ROOT).encode() not in Path("model.onnx").read_bytes()
    session = onnxruntime.InferenceSession("model.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    how = about["preprocessing"]
    for row in rows:
        image = Image.open(row["path"].lstrip("'"))
        image.draft(None, how["jpeg_draft"])
        image = image.convert(how["color"]).resize(how["shape"][1:])
        pixels = np.asarray(image, np.float32).transpose(2, 0, 1)[None] * how["scale"]
        chances = session.run(None, {"images": pixels})[0][0]
        assert about["classes"][chances.argmax()] == row["label"].lstrip("'")
        assert chances.max() == pytest.approx(float(row["confidence"]), abs=1e-3)


def test_check_names_the_classes_that_got_worse(run):
    write(Path("twin"), {"twin": JANUARY["=1+1"]}, seed=1)
    output = run("learn", "twin", "--from", "v1", "-o", "v2", "--check", "test")
    assert output.endswith("got worse: =1+1\n")
    assert "not learned" in output


def test_an_untidy_folder_gives_the_same_file(run):
    decomposed = {unicodedata.normalize("NFD", name): place for name, place in JANUARY.items()}
    untidy = write(Path("untidy"), decomposed, pattern="IMG {:b}.WEBP")
    (untidy / "__MACOSX").mkdir()
    for name in (".DS_Store", "=1+1/._IMG 1.WEBP", "=1+1/Thumbs.db"):
        (untidy / name).write_bytes(b"\0\5\26\7")
    run("learn", "untidy", *QUICK, "-o", "again")
    assert Path("again").read_bytes() == Path("v1").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn february --from v1 -o v1", "is the input"),
        ("learn february --from v1 -o soft", "is the input"),
        ("learn february --from soft -o hard", "is the input"),
        ("learn february --from v1 -o new/../v1", "is the input"),
        ("export v1 -o v1 --force", "is the input"),
        ("learn february -o v1", "v1 exists"),
        ("learn february -o new/../v1", "v1 exists"),
        ("export hard -o january/=1+1/12.png", "12.png exists"),
        ("learn february --from v1 -o test", "not a plain file"),
        ("learn february --from v1 -o v2/", "names a folder"),
        ("learn respelled --from v1 -o v2", "'Crème Brûlée' differs from class 'crème brûlée'"),
        ("evaluate stage test", "stage: is a pipeline's file"),
        ("evaluate test v1", "test: is a folder"),
        ("learn february --from v1 -o v1/v2", "cannot be written"),
        ("learn february --from v1 -o v2 --method frostnet", "give --old"),
        ("learn february --from v1 -o v2 --backbone lenet", "built on mlp"),
        ("learn february --from v1 -o v2 --check nowhere", "nowhere"),
        ("learn february --from v1 -o v2 --rate nan", "above zero"),
        ("learn february --backbone resnet17 -o v2", "resnet17 is not"),
        ("learn february --backbone mlp --size 0 -o v2", "pixels a side"),
        ("learn february", "-o"),
        ("learn corrupt --from v1 -o v2", "bad.jpg is corrupt"),
        ("learn empty --from v1 -o v2", "cat holds no images"),
        ("evaluate cut test", "cut: cut short"),
        ("predict newer test", "newer: written in format 2"),
        ("init test", "not an empty folder"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(run, prepared, monkeypatch, line, message):
    Path("soft").symlink_to("v1")
    Path("hard").hardlink_to("v1")
    Path("cut").write_bytes(Path("v1").read_bytes()[:5000])
    Path("empty/cat").mkdir(parents=True)
    write(Path("respelled"), {"Crème Brûlée": 0}, count=1)
    checkpoint.save(Path("stage"), {}, {"0": {}})
    (write(Path("corrupt"), {"cat": 5}) / "cat/bad.jpg").write_bytes(b"not a picture")
    with monkeypatch.context() as future:
        future.setattr(checkpoint, "FORMAT", 2)
        checkpoint.save(Path("newer"), {}, {})
    assert message in run(*line.split(), fails=True)
    assert Path("v1").read_bytes() == (prepared / "v1").read_bytes()
    assert not Path("v2").exists()


def test_a_failed_save_keeps_the_file_that_was_there(run, monkeypatch):
    def disk_full(tensors, path, metadata):
        path.write_bytes(b"half")
        raise SafetensorError("No space left on device")

    Path("v2").write_bytes(b"earlier")
    monkeypatch.setattr(checkpoint, "save_file", disk_full)
    assert "No space left" in run(*"learn february --from v1 -o v2 --force".split(), fails=True)
    assert Path("v2").read_bytes() == b"earlier"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
@pytest.mark.parametrize("command", ["learn february --from v1", "export v1"])
def test_a_file_that_is_replaced_by_force_keeps_its_mode(run, command, mode):
    Path("kept").write_bytes(b"earlier")
    Path("kept").chmod(mode)
    run(*command.split(), "-o", "kept", "--force")
    assert Path("kept").stat().st_size > 1000 and Path("kept").stat().st_mode & 0o777 == mode


def test_help_needs_no_heavy_import():
    command = [sys.executable, "-X", "importtime", "-m", "lifelong.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT / "src")
    assert "evaluate" in done.stdout
    assert not {"torch", "numpy", "pydantic"} & set(done.stderr.split())


def test_init_copies_the_repository_s_own_pipeline(run):
    run("init", "my study")
    for name in (
        "dvc.yaml",
        "params.yaml",
        ".dvcignore",
        "stages/__init__.py",
        "src/lifelong/cli.py",
    ):
        assert Path("my study", name).read_bytes() == (ROOT / name).read_bytes()
    assert Path("my study/.dvc/config").is_file()
    assert Path("my study/.git/HEAD").is_file()


def test_the_wheel_holds_what_init_copies():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert included == {name: f"lifelong/project/{name}" for name in scaffold.FILES}
