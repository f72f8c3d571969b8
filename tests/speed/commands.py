"""Wall-clock seconds of what users type, start-up included."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from own_images import write
from PIL import Image

from lifelong.data import sources
from lifelong.data.threads import in_parallel

LIFELONG = "-m", "lifelong.cli"
PLAIN = Path(__file__).with_name("plain_script.py").resolve()
PHOTOS, PHOTO_SIZE = 2000, (2000, 1500)
# As a child of this process, a command would start with all of its memory counted.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def seconds(*command, folder=None, rounds=1):
    """Of `python command`, as the median of the rounds."""
    times, quiet = [], subprocess.DEVNULL
    for _ in range(rounds):
        start = time.perf_counter()
        words = [sys.executable, *map(str, command)]
        subprocess.run(words, cwd=folder, stdout=quiet, stderr=quiet, check=True)
        times.append(time.perf_counter() - start)
    return round(median(times), 2)


def cost(name, *command):
    """The seconds and the peak megabytes of `python command`."""
    start = time.perf_counter()
    words = [sys.executable, "-c", PEAK, sys.executable, *map(str, command)]
    megabytes = int(subprocess.check_output(words, stderr=subprocess.DEVNULL))
    return {f"{name}_s": round(time.perf_counter() - start, 2), f"{name}_mb": megabytes}


@contextmanager
def half_of_the_cores_busy():
    loop = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(loop) for _ in range(max(1, os.cpu_count() // 2))]
    try:
        yield
    finally:
        for process in others:
            process.kill()


def pipeline():
    """In fresh clones, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as work:
        copy, other = Path(work, "quiet"), Path(work, "busy")
        for folder in (copy, other):
            subprocess.run(["git", "clone", "--quiet", ".", folder], check=True)
            (folder / "data/raw").symlink_to(Path("data/raw").resolve())
        cases = {
            "quick_cold_s": ("-m dvc repro", ".", 1),
            "quick_idle_s": ("-m dvc repro", ".", 3),
            "prepare_mnist_s": ("../../stages prepare mnist-variation", "studies/mnist", 1),
            "report_paper_s": ("stages report paper", ".", 1),
        }
        found = {
            name: seconds(*line.split(), folder=copy / folder, rounds=rounds)
            for name, (line, folder, rounds) in cases.items()
        }
        with half_of_the_cores_busy():
            return found | {"quick_busy_s": seconds("-m", "dvc", "repro", folder=other)}


def digits():
    """`mlp` on MNIST as 60,000 PNG files, and on a tenth of them."""
    with tempfile.TemporaryDirectory() as name:
        work, source, found = Path(name), sources.load("mnist", Path("data/raw")), {}
        write(source, "train", work / "all", 1)
        _copy(sorted(work.glob("all/*/*"))[::10], work / "tenth")
        for part in ("tenth", "all"):
            words = work / part, "--backbone", "mlp", "-o", (model := work / f"{part}.safetensors")
            found |= cost(f"learn_{part}", *LIFELONG, "learn", *words)
        return found | {
            "evaluate_s": seconds(*LIFELONG, "evaluate", model, work / "all"),
            "init_s": seconds(*LIFELONG, "init", work / "study"),
        }


def photos():
    """The default backbone on JPEGs of 3 megapixels, beside a plain script."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        paths = _write_photos(work / "all")
        _copy(paths[1::10], work / "tenth")
        _copy(paths[:1], work / "one")

        def ours(line, **options):
            return seconds(*LIFELONG, *line.split(), folder=work, **options)

        def plain(command, path, **options):
            return seconds(PLAIN, command, "plain.joblib", path, folder=work, **options)

        found = cost("learn_tenth", *LIFELONG, "learn", work / "tenth", "-o", work / "small")
        with half_of_the_cores_busy():
            found["learn_tenth_busy_s"] = ours("learn tenth -o small --force")
        found |= cost("learn", *LIFELONG, "learn", work / "all", "-o", work / "model")
        one = paths[0].relative_to(work)
        return found | {
            "plain_learn_s": plain("learn", "all"),
            "evaluate_s": ours("evaluate model all"),
            "plain_evaluate_s": plain("evaluate", "all"),
            "export_s": ours("export model -o model.onnx"),
            "onnx_predict_s": ours("predict model.onnx all"),
            "plain_predict_s": plain("predict", "all"),
            "onnx_predict_one_s": ours(f"predict model.onnx {one}", rounds=3),
            "plain_predict_one_s": plain("predict", one),
            "predict_one_s": ours(f"predict model {one}"),
            "learn_one_more_s": ours("learn one --from small -o next"),
        }


def _write_photos(folder):
    """CIFAR-10's test images, enlarged, with grain that gives the files a camera's size."""
    source = sources.load("cifar10", Path("data/raw"))
    grain = np.random.default_rng(0).integers(0, 16, (*PHOTO_SIZE[::-1], 1), np.uint8).repeat(3, 2)

    def written(number):
        small = Image.fromarray(source.test_images[number].transpose(1, 2, 0).clip(max=240))
        path = folder / source.classes[source.test_labels[number]] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        large = np.asarray(small.resize(PHOTO_SIZE, Image.Resampling.BILINEAR))
        Image.fromarray(large + grain).save(path, quality=90)
        return path

    return list(in_parallel(written, PHOTOS))


def _copy(paths, folder):
    for path in paths:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.name)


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
