"""Wall-clock seconds of what users type, start-up included."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from own_images import write
from PIL import Image

from lifelong.data import sources

LIFELONG = "-m", "lifelong.cli"


def seconds(*command, folder=None, rounds=1):
    """Of `python command`, as the median of the rounds."""
    times, quiet = [], subprocess.DEVNULL
    for _ in range(rounds):
        start = time.perf_counter()
        words = [sys.executable, *map(str, command)]
        subprocess.run(words, cwd=folder, stdout=quiet, stderr=quiet, check=True)
        times.append(time.perf_counter() - start)
    return round(median(times), 2)


def pipeline():
    """In a fresh clone, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as work:
        copy = Path(work, "study")
        subprocess.run(["git", "clone", "--quiet", ".", copy], check=True)
        (copy / "data/raw").symlink_to(Path("data/raw").resolve())
        cases = {
            "quick_cold_s": ("-m dvc repro", ".", 1),
            "quick_idle_s": ("-m dvc repro", ".", 7),
            "prepare_mnist_s": ("../../stages prepare mnist-variation", "studies/mnist", 3),
            "report_paper_s": ("stages report paper", ".", 3),
        }
        return {
            name: seconds(*line.split(), folder=copy / folder, rounds=rounds)
            for name, (line, folder, rounds) in cases.items()
        }


def classifier():
    """`mlp` on MNIST as 60,000 PNG files, and the default backbone on 500 of them as photos."""
    with tempfile.TemporaryDirectory() as name:
        work, found = Path(name), {}
        write(sources.load("mnist", Path("data/raw")), "train", work / "digits", 1)
        for path in sorted(work.glob("digits/*/*"))[::120]:
            photo = work / "photos" / path.parent.name / f"{path.stem}.jpg"
            photo.parent.mkdir(parents=True, exist_ok=True)
            Image.open(path).convert("RGB").resize((2000, 1500)).save(photo)
        for kind, options in (("digits", ["--backbone", "mlp"]), ("photos", [])):
            folder, model = work / kind, work / f"{kind}.safetensors"
            cases = {
                "learn": [folder, *options, "-o", model],
                "evaluate": [model, folder],
                "predict": [model, next(folder.glob("*/*"))],
                "export": [model, "-o", work / f"{kind}.onnx"],
            }
            for command, words in cases.items():
                found[f"{command}_{kind}_s"] = seconds(*LIFELONG, command, *words)
        (work / "one/0").mkdir(parents=True)
        Image.open(photo).rotate(10).save(work / "one/0/new.jpg")
        for name, words in {
            "learn_one_photo_s": [
                "learn",
                work / "one",
                "--from",
                model,
                "-o",
                work / "next",
                "--force",
            ],
            "predict_onnx_s": ["predict", work / "photos.onnx", photo],
            "evaluate_onnx_s": ["evaluate", work / "photos.onnx", folder],
        }.items():
            found[name] = seconds(*LIFELONG, *words)
        return found | {"init_s": seconds(*LIFELONG, "init", work / "study")}


MANY_CLASSES = """
import json, resource, sys, time, pathlib, torch
from lifelong import Classifier
from lifelong.classifier.learnt import Learnt
from lifelong.frozen.stand_in import StandIn

blocks, labels = (192, 1152, 768, 3072), torch.arange(5000).repeat(4)
torch.manual_seed(0)
features = torch.randn(20_000, 5184).add_(0.25 * torch.randn(5000, 5184)[labels])
classifier, found = Classifier(Learnt(StandIn(5184, blocks)), "cpu"), {}
for name, rows in (("learn_s", slice(-1)), ("learn_one_more_s", slice(-1, None))):
    start = time.perf_counter()
    classifier.learn((features[rows], labels[rows]))
    found[name] = round(time.perf_counter() - start, 1)
classifier.save(sys.argv[1])
found["file_mb"] = round(pathlib.Path(sys.argv[1]).stat().st_size / 1e6)
print(json.dumps(found | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))
"""


def many_classes():
    """The head alone, on 20,000 random features of the default backbone's shape."""
    with tempfile.TemporaryDirectory() as work:
        command = [sys.executable, "-c", MANY_CLASSES, Path(work, "model")]
        return json.loads(subprocess.check_output(command))
