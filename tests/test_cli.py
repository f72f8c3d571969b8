import csv
import io
import json
import os
import shutil
import subprocess
import sys
import unicodedata
from functools import partial
from operator import attrgetter
from pathlib import Path
from shlex import split as words

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from classifier.helpers import command
from classifier.pictures import write
from PIL import Image
from safetensors import SafetensorError
from timm.models._hub import save_for_hf

from lifelong import Classifier, checkpoint
from lifelong.cli import main
from lifelong.methods.base import Method

ROOT = Path(__file__).parents[1]
JANUARY, FEBRUARY = {"crème brûlée": 0, "=1+1": 1}, {"a, b": 2}
QUICK = ("--backbone", "mlp", "--size", "8", "--epochs", "2")


@pytest.fixture(scope="module")
def on_the_cpu():
    """Where ONNX Runtime runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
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
    return partial(command, capsys)


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output)))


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
    rows = rows_of(run("predict", "v2", "@odd\r.jpg", "test"))
    assert list(rows[0]) == ["path", "label", "confidence", "familiarity"]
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
        probabilities = session.run(None, {"images": pixels})[0][0]
        assert about["classes"][probabilities.argmax()] == row["label"].lstrip("'")
        assert probabilities.max() == pytest.approx(float(row["confidence"]), abs=1e-3)


def test_check_names_the_classes_that_got_worse(run):
    write(Path("twin"), {"twin": JANUARY["=1+1"]}, seed=1)
    output = run("learn", "twin", "--from", "v1", "-o", "v2", "--check", "test")
    assert output.endswith("got worse: =1+1\n")
    assert "not learned" in output


def test_the_gate_prints_its_check_and_writes_no_model(run, capsys):
    write(Path("twin"), {"twin": JANUARY["=1+1"]}, seed=1)
    line = ["learn", "twin", "--from", "v1", "-o", "v2", "--check", "test", "--max-drop"]
    assert main([*line, "5"]) == 1
    output, error = capsys.readouterr()
    assert output.endswith("got worse: =1+1\n") and "=1+1" in error and error.count("\n") == 1
    assert main([*line, "5", "--json"]) == 1
    refused = json.loads(capsys.readouterr().out)
    assert not refused["written"] and list(refused["check"]["drops"]) == ["=1+1"]
    assert not Path("v2").exists()

    passed = json.loads(run(*line, "100", "--json"))
    assert (passed["written"], passed["new_classes"]) == (True, ["twin"])
    assert passed["check"] == refused["check"]
    assert "1 worse" in run("info", "v2")


def test_classes_without_check_images_are_named_and_not_vouched_for(run):
    shutil.rmtree("test/=1+1")
    output = run(*words("learn february --from v1 -o v2 --check test --max-drop 0"))
    assert output.endswith("unchecked, for want of images: =1+1\nno checked class got worse\n")
    assert "got worse" not in run(*words("learn february --from v1 -o v3 --check february"))


def test_edits_apply_in_the_order_given(run):
    edits = ["--rename", "=1+1", "-ve", "--remove", "-ve", "--rename", "a, b", "-ve"]
    run("learn", "february", "--from", "v1", "-o", "v2")
    run("edit", "v2", *edits, "-o", "v3")
    info = json.loads(run("info", "v3", "--json"))
    assert info["classes"] == {"crème brûlée": 12, "-ve": 12}
    assert info == json.loads(json.dumps(Classifier.load("v3").info()))


def test_merge_and_unlearn(run):
    write(Path("march"), {"late": 9})
    run(*words("learn february --from v1 -o a"))
    run(*words("learn march --from v1 -o b"))
    assert "4 classes" in run(*words("merge a b --base v1 -o both"))
    run(*words("unlearn february --from both -o less"))
    assert Classifier.load("less").classes == Classifier.load("b").classes


def test_adopt_keeps_the_head_that_learn_says_it_drops(run, capsys):
    torch.save(timm.create_model("test_resnet", num_classes=2).state_dict(), "prod.pth")
    Path("names.txt").write_text("zebra\nant\n")
    network = "--architecture test_resnet --size 32x48"
    how = "--resize 56 --interpolation bilinear --mean 0.1 0.2 0.3 --std 1 2 3"
    run(*f"adopt prod.pth --classes names.txt {network} {how} -o adopted".split())
    adopted = Classifier.load("adopted")
    spec = adopted.model.spec
    assert adopted.classes == ["zebra", "ant"]
    assert (spec.shape, spec.resize, spec.interpolation) == ((3, 32, 48), 56, "bilinear")
    assert (spec.mean, spec.std) == ((0.1, 0.2, 0.3), (1, 2, 3))
    assert rows_of(run("predict", "adopted", "february"))[0]["familiarity"] == ""
    assert "no familiarity" in run("predict", "adopted", "february", "--unknown", fails=True)

    assert main(f"learn january --backbone prod.pth {network} -o fresh".split()) == 0
    error = capsys.readouterr().err
    assert "lifelong adopt" in error and error.count("\n") == 1


def test_a_backbone_from_a_folder_of_timm_s(run):
    save_for_hf(timm.create_model("test_resnet", num_classes=0), "net", safe_serialization=True)
    run(*words("learn january --backbone local-dir:net --size 32 -o a"))
    run(*words("learn february --size 32 --from a -o b"))


def test_a_model_on_a_user_s_module_has_its_layers_and_is_described_without_it(run):
    network = "--backbone classifier.helpers:own_module --size 16 --layers 1 --epochs 1"
    run(*words(f"learn january {network} -o a"))
    run(*words(f"learn february {network} --from a -o b"))
    info = json.loads(run("info", "b", "--json"))
    assert (len(info["classes"]), len(info["backbone"]["layers"])) == (3, 1)


def test_predict_lists_runners_up_and_answers_unknown(run):
    rows = rows_of(run("predict", "v1", "february", "--top", "5", "--unknown", "--keep", "0.5"))
    assert list(rows[0])[4:] == ["label_2", "confidence_2", "label_3", "confidence_3"]
    assert {row["label"] for row in rows} == {"unknown"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8_is_escaped(run):
    shutil.copy("february/a, b/0.png", os.fsdecode(b"february/a, b/0caf\xe9.png"))
    paths = [row["path"] for row in rows_of(run("predict", "v1", "february"))]
    assert len(paths) == 13 and r"february/a, b/0caf\xe9.png" in paths


@pytest.mark.parametrize(
    "line",
    [
        "learn test --from v1 -o v2 --old february",
        "learn test --from v1 -o v2 --check february",
        "unlearn february --from v1 -o v2",
        "evaluate v1 february --json",
        "predict v1 february",
    ],
)
def test_unreadable_images_are_counted_and_named(run, capsys, line):
    run(*words("learn february --from v1 -o v1.5"))
    Path("v1.5").replace("v1")
    Path("february/a, b/bad.jpg").write_bytes(b"not a picture")
    assert "bad.jpg" in run(*line.split(), fails=True)
    assert main([*line.split(), "--skip-unreadable"]) == 0
    named, counted = capsys.readouterr().err.splitlines()
    assert "a, b/bad.jpg" in named and counted.endswith("skipped 1 unreadable file")


def test_a_csv_and_an_archive_go_where_a_folder_does(run):
    write_csv("test")
    expected = run("evaluate", "v1", "test")
    assert run("evaluate", "v1", "test.csv") == expected
    assert run("evaluate", "v1", shutil.make_archive("test", "zip", "test")) == expected


def write_csv(folder):
    with Path(f"{folder}.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(path, path.parent.name) for path in sorted(Path(folder).glob("*/*"))]
        csv.writer(file).writerows([("path", "label"), *rows])


PHOTO = "test/=1+1/12.png"


@pytest.mark.parametrize(
    ("line", "inputs"),
    [
        ("learn test --from v1 -o", ["v1", PHOTO]),
        ("learn test.csv --from v1 -o", ["test.csv", PHOTO]),
        ("learn february --from v1 --old test -o", [PHOTO]),
        ("learn february --from v1 --check test.zip -o", ["test.zip"]),
        ("learn test --backbone net/w.pth -o", ["net/w.pth", "net/config.json"]),
        ("learn test --backbone local-dir:net -o", ["net/w.pth", "net/config.json"]),
        ("learn test --backbone net.mine:make -o", ["net/mine.py"]),
        ("adopt net/w.pth --classes test.csv -o", ["net/w.pth", "net/config.json", "test.csv"]),
        ("edit v1 --remove =1+1 -o", ["v1"]),
        ("unlearn test --from v1 -o", ["v1", PHOTO]),
        ("merge v1 net/w.pth --base test.zip -o", ["v1", "net/w.pth", "test.zip"]),
        ("export v1 -o", ["v1"]),
        ("evaluate v1 test.csv --report", ["v1", "test.csv", PHOTO]),
    ],
)
def test_an_output_destroys_nothing(run, line, inputs):
    write_csv("test")
    Path("net").mkdir()
    for name in ("net/w.pth", "net/config.json", "net/mine.py", "test.zip", "other", "locked"):
        Path(name).write_text(name)
    Path("locked").chmod(0o444)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for name in inputs:
        assert "is the input" in run(*line.split(), name, "--force", fails=True)
    assert "read-only" in run(*line.split(), "locked", "--force", fails=True)
    assert "--force" in run(*line.split(), "other", fails=True)
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_file_that_appears_during_the_work_is_kept(run, monkeypatch):
    monkeypatch.setattr(Classifier, "learn", lambda *_, **__: Path("v2").write_text("theirs"))
    assert "v2 exists" in run(*words("learn february --from v1 -o v2"), fails=True)
    assert Path("v2").read_text() == "theirs"


def test_shipped_files_answer_as_their_model_and_onnx_needs_no_torch(run):
    expected = json.loads(run("evaluate", "v1", "test", "--json"))
    for name in ("shipped.safetensors", "shipped"):
        run("export", "v1", "-o", name, "--familiarity")
        found = json.loads(run("evaluate", name, "test", "--json"))
        assert found["per_class"] == expected["per_class"]
        assert found["familiarity"] == pytest.approx(expected["familiarity"], abs=0.05)
    assert "only predict and evaluate" in run("info", "shipped", fails=True)
    assert "leave out --seed" in run("predict", "shipped", "test", "--seed", "1", fails=True)

    program = (
        "import sys; from lifelong import OnnxClassifier, cli;"
        "assert not cli.main(['predict', 'shipped', 'test', '--unknown']);"
        "assert not cli.main(['evaluate', 'shipped', 'test', '--report', 'page.html']);"
        "assert len(OnnxClassifier.load('shipped').predict('test')) == 36;"
        "assert not {'torch', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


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
        ("learn february --from v1 -o v2 --rate nan", "rate: Input should be a"),
        ("learn february --backbone resnet17 -o v2", "resnet17 is not"),
        ("learn february --backbone mlp --size 0 -o v2", "pixels a side"),
        ("learn february", "-o"),
        ("learn february --backbone mlp --size 8x -o v2", "expected pixels"),
        ("learn february --from v1 -o v2 --size 8x16", "leave out --size"),
        ("learn february --from v1 -o v2 --layers fc", "leave out --layers"),
        ("learn february --from v1 -o v2 --max-drop 1", "give --check"),
        ("learn february --from v1 -o v2 --check test --max-drop nan", "0 to 100 points"),
        ("predict v1 test --keep 95", "between 0 and 1"),
        ("predict v1 test --top 0", "whole number from 1"),
        ("learn february --from= -o v2", "the path is empty"),
        ("learn february --from v1 --check= -o v2", "the path is empty"),
        ("edit v1 -o v2", "nothing to edit"),
        ("edit v1 --rename =1+1 sum --remove dog -o v2", "dog"),
        ("learn corrupt --from v1 -o v2", "bad.jpg is corrupt"),
        ("learn empty --from v1 -o v2", "cat holds no images"),
        ("evaluate cut test", "cut: cut short"),
        ("predict newer test", f"newer: written in format {checkpoint.FORMAT + 1}"),
        ("predict v1 test --backbone lenet", "built on mlp"),
        ("predict v1 test --task 1", "leave out --task"),
        ("predict v1 test --seed 1", "leave out --seed"),
        ("learn february --from v1 -o v2 --size 16", "at 3x8x8 pixels"),
        ("learn february --from v1 -o loop", "loop exists"),
        ("learn february --from v1 -o loop/v2", "loop"),
        ("learn february --from v1 -o v2 --backbone nowhere:make", "cannot call nowhere:make"),
        *(
            (f"learn february --from v1 -o v2 --method {name}", "invalid choice")
            for name in ("den", "pgn", "net2net", "gem", "joint")
        ),
        *(
            (f"learn february --from v1 -o v2 --method ewc --set {setting}", message)
            for setting, message in {
                "strength": "expected KEY=VALUE, not strength",
                "=1": "expected KEY=VALUE",
                "strength=": "expected KEY=VALUE",
                "strenght=1": "ewc.strenght: no such setting",
                "strength=-1": "ewc.strength: Input should be greater than or equal to 0",
                "strength=NaN": "ewc.strength: Input should be a finite number",
                "strength=true": "ewc.strength: true and false are not values",
                "strength=2024-01-31": "ewc.strength: Input should be a valid number",
                "strength=[1,2]": "(got [1, 2])",
                "strength.l1=1": "ewc.strength: Input should be a valid number",
                "rate=fast": "rate: Input should be a",
                "rate=[]": "rate: Input should be a",
                "epochs=[1]": "epochs: Input should be a",
                "training=5": "training: Input should be",
                "training.batch=1.5": "training.batch: Input should be a valid integer",
                "training.size=1": "training.size: no such setting",
                "head=trained": "class statistics",
            }.items()
        ),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(run, prepared, monkeypatch, line, message):
    Path("soft").symlink_to("v1")
    Path("loop").symlink_to("loop")
    Path("hard").hardlink_to("v1")
    Path("cut").write_bytes(Path("v1").read_bytes()[:5000])
    Path("empty/cat").mkdir(parents=True)
    write(Path("respelled"), {"Crème Brûlée": 0}, count=1)
    checkpoint.save(Path("stage"), {}, {"0": {}})
    (write(Path("corrupt"), {"cat": 5}) / "cat/bad.jpg").write_bytes(b"not a picture")
    with monkeypatch.context() as future:
        future.setattr(checkpoint, "FORMAT", checkpoint.FORMAT + 1)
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
    assert "No space left" in run(*words("learn february --from v1 -o v2 --force"), fails=True)
    assert Path("v2").read_bytes() == b"earlier"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize("line", ["learn february --from v1", "export v1"])
def test_a_file_that_is_replaced_by_force_keeps_its_mode(run, line, mode):
    Path("kept").write_bytes(b"earlier")
    Path("kept").chmod(mode)
    run(*line.split(), "-o", "kept", "--force")
    assert Path("kept").stat().st_size > 1000 and Path("kept").stat().st_mode & 0o777 == mode


def test_help_needs_no_heavy_import():
    line = [sys.executable, "-X", "importtime", "-m", "lifelong.cli", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True, cwd=ROOT / "src")
    assert "evaluate" in done.stdout
    assert not {"torch", "numpy", "pydantic"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("options", "read", "expected"),
    [
        ("ewc --set rate=1e-4", "settings.rate", 1e-4),
        ("ewc --set rate=1e-4 --rate 0.5", "settings.rate", 0.5),
        ("ewc --set strength=010", "settings.strength", 10),
        ("ewc --set strength=1 --set strength=.5", "settings.strength", 0.5),
        ("ewc --set examples=null", "settings.examples", None),
        ("ewc --set training.batch=16", "training.batch", 16),
        ("rec --set regularize.strength=3", "settings.regularize.strength", 3),
        ("rec --set expand.search=none", "settings.expand.search", "none"),
        ("rec-plus --set expand.free=false", "settings.expand.free", False),
    ],
)
def test_set_reaches_the_method(run, monkeypatch, options, read, expected):
    def interrupted(method, task):
        seen.append(attrgetter(read)(method))
        raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr(Method, "take_over", interrupted)
    assert main(f"learn february --from v1 -o v2 --method {options}".split()) == 130
    assert seen == [expected] and not Path("v2").exists()


def test_from_goes_on_with_the_model_s_method_and_settings_unless_it_needs_old_images(run):
    def learnt(options):
        run(*f"learn february --from v1 -o v2 --epochs 1 {options}".split())
        history = Classifier.load(Path("v2").replace("v1")).learnt.history
        return history.name, history.settings

    assert learnt("--method ewc --set strength=7 --rate 1e-5") == ("ewc", {"strength": 7})
    assert learnt("--set training.batch=16") == ("ewc", {"strength": 7, "training": {"batch": 16}})
    for method in ("frostnet", "boostnet"):
        options = f"--method {method} --old january --old february --set rate=1e-5"
        assert learnt(options) == (method, {"rate": 1e-5})
        assert learnt("") == ("refit", {})
