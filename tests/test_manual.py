"""The manual's commands and Python, taken from its pages and run on a tiny network."""

import contextlib
import io
import re
import shlex
import shutil
from collections import OrderedDict
from pathlib import Path

import pytest
import timm
import torch
from classifier.pictures import draw, write
from safetensors import safe_open
from torch import nn
from torch.nn import functional as F

from lifelong import Classifier, OnnxClassifier
from lifelong.cli import main
from lifelong.nets.network import seeded

DOCS = Path(__file__).parents[1] / "docs"
SMALLER = {"resnet18": "test_resnet", "224": "16", "256": "17"}
TRAINED, JANUARY = {"crow": 0, "gull": 3, "tern": 12}, {"egret": 5, "heron": 10}
LATER = {"swan": 15, "misc": 6, "puffin": 9, "ibis": 2}
FOLDERS = {
    "january": (JANUARY, 12),
    "samples": (TRAINED, 5),
    "february": ({"great egret": JANUARY["egret"]}, 24),
    "march": ({"swann": LATER["swan"], "misc": LATER["misc"]}, 12),
    "north": ({"puffin": LATER["puffin"]}, 12),
    "south": ({"ibis": LATER["ibis"]}, 12),
    "check": (TRAINED | JANUARY, 20),
}


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    return [re.sub("|".join(SMALLER), lambda word: SMALLER[word[0]], block) for block in found]


def run_commands(block):
    for line in block.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert (program, main(arguments)) == ("lifelong", int(line.endswith("# fails"))), line


def checkpoint():
    """Like a pretrained network, it has features for more classes than its head has."""
    images, names = draw(places := TRAINED | JANUARY | LATER, count=8, seed=99)
    inputs = (F.interpolate(images / 255, 17, mode="bilinear")[..., :16, :16] - 0.45) / 0.225
    labels = torch.tensor([list(places).index(name) for name in names])
    with seeded(0):
        net = timm.create_model("test_resnet", num_classes=len(places))
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(40):
        optimizer.zero_grad()
        F.cross_entropy(net(inputs), labels).backward()
        optimizer.step()
    return {n: t[: len(TRAINED)] if n.startswith("fc.") else t for n, t in net.state_dict().items()}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The folders in which the page's commands and its Python have run, and what they printed."""
    shell, python = tmp_path_factory.mktemp("shell"), tmp_path_factory.mktemp("python")
    for seed, (name, (places, count)) in enumerate(FOLDERS.items()):
        write(shell / name, places, count=count, seed=seed)
    (shell / "withdrawn/egret").mkdir(parents=True)
    for photo in sorted(shell.glob("january/egret/*"))[:3]:
        shutil.copy(photo, shell / "withdrawn/egret")
    shutil.copy(shell / "check/crow/0.png", shell / "a.jpg")
    (shell / "classes.txt").write_text("\n".join(TRAINED))
    torch.save(checkpoint(), shell / "birds.pth")
    shutil.copytree(shell, python, dirs_exist_ok=True)
    with contextlib.chdir(shell):
        for block in blocks("service.md", "sh"):
            run_commands(block)
    with contextlib.chdir(python), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec("".join(blocks("service.md", "python")), {})
    return shell, python, printed.getvalue()


def test_the_model_in_service_ends_as_the_page_says(served):
    shell, _, printed = served
    info = Classifier.load(shell / "v5.safetensors").info()
    learnt = {"egret": 9} | dict.fromkeys(["heron", "swan", "puffin", "ibis"], 12)
    assert info["classes"] == dict.fromkeys(TRAINED, 5) | learnt
    assert {own["action"] for own in info["updates"]} == {
        *("adopt", "learn", "rename", "remove", "unlearn", "merge")
    }
    assert not (shell / "refused.safetensors").exists() and "{'egret': " in printed
    assert "<html" in (shell / "errors.html").read_text()
    shipped = OnnxClassifier.load(shell / "birds.onnx").evaluate(shell / "check")
    assert shipped.accuracy > 0.8


def test_the_python_gives_the_models_that_the_commands_give(served):
    shell, python, _ = served
    for name in [f"v{number}" for number in range(6)] + ["birds"]:
        ours, twin = (Classifier.load(own / f"{name}.safetensors") for own in (shell, python))
        assert ours.info() == twin.info()
        assert ours.evaluate(shell / "check") == twin.evaluate(shell / "check")


def test_the_onnx_program_gives_what_predict_gives(served, monkeypatch):
    monkeypatch.chdir(served[0])
    shutil.copy("birds.onnx", "model.onnx")
    [program] = blocks("formats.md", "python")
    exec(program, names := {})
    [probabilities] = names["session"].run(None, {"images": names["pixels"]})
    [expected] = OnnxClassifier.load("model.onnx").predict("a.jpg")
    assert probabilities.max() == pytest.approx(expected.confidence, abs=1e-6)


def test_the_table_of_tensors_names_all_that_a_model_file_holds(served):
    page = (DOCS / "formats.md").read_text()
    with safe_open(served[0] / "v5.safetensors", "np") as file:
        names = file.keys()
    for name in names:
        group, _, last = re.sub(r"\..*", ".*", name).rpartition("/")
        rows = [row for row in page.splitlines() if row.startswith(f"| `{group}/")]
        assert any(re.search(rf"[`/]{re.escape(last)}`", row) for row in rows), name


def test_the_first_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    months = {"january": {"cat": 0, "dog": 1}, "february": {"eel": 2}, "march": {"fox": 3}}
    for seed, (month, places) in enumerate((months | {"test": months["january"]}).items()):
        write(Path("photos", month), places, seed=seed)
    shutil.copy("photos/test/cat/0.png", "a.jpg")
    shutil.copytree("photos/test/dog", "more")
    [commands] = blocks("own-images.md", "sh")
    # The default backbone would be downloaded, and the other page has run an export.
    commands = commands.replace("january", "january --backbone mlp --epochs 1")
    run_commands(commands.partition("lifelong export")[0])
    layers = {"conv": nn.Conv2d(3, 4, 3, 2), "flat": nn.Flatten(), "head": nn.Linear(196, 2)}
    images, labels = draw(months["january"])
    given = {"module": nn.Sequential(OrderedDict(layers)), "images": images, "labels": labels}
    exec("".join(blocks("own-images.md", "python")), given)
    assert given["classifier"].classes == ["cat", "dog", "eel", "fox"]
