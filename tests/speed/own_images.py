"""Accuracy, time and memory of the `lifelong` command on real folders; see docs/results.md.

python tests/speed/own_images.py data/raw mnist rotated cub large
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from lifelong.data import sources

# A process inherits its parent's peak memory, so a small one in between does the measuring.
METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "lifelong.cli", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)  # Linux counts memory in kB
print(f"{used.ru_utime + used.ru_stime:.0f} s, {used.ru_maxrss // 1024} MB", end="")
"""


def lifelong(*arguments):
    """The command's output, and its CPU seconds and peak memory."""
    command = [sys.executable, "-c", METER, *map(str, arguments)]
    return subprocess.check_output(command, text=True).rsplit("\n", 1)


def write(data, split, folder, every, group=lambda label: "", angle=0):
    """Every `every`-th image of the split as folder/<group>/<class>/<number>.png."""
    images, labels = getattr(data, f"{split}_images"), getattr(data, f"{split}_labels")
    for row in range(0, len(labels), every):
        path = folder / group(labels[row]) / data.classes[labels[row]] / f"{row}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(images[row].transpose(1, 2, 0).squeeze())
        image.rotate(angle, Image.Resampling.BILINEAR).save(path, compress_level=0)


def report(title, steps, tests, model=None):
    """Learn each step (a folder and options) on top of the last, then score the test folders."""
    costs = []
    for number, (folder, *options) in enumerate(steps):
        output = tests[0].with_name(f"{title}-{number}.safetensors")
        start = ["--from", model] if model else []
        costs.append(lifelong("learn", folder, *start, *options, "-o", output)[1])
        model = output
    print(f"{title}: learn {'; '.join(costs)}; file {model.stat().st_size / 1e6:.0f} MB")
    for test in tests:
        output, cost = lifelong("evaluate", model, test, "--json")
        scores = json.loads(output)
        print(f"  {test.name}: {scores['accuracy']:.2%} of {scores['images']} ({cost})", flush=True)
    return model


def mnist(given, work):
    data = sources.load("mnist", given.raw)
    write(data, "train", work, given.every, lambda label: str(label // 2))
    write(data, "test", work / "test", given.test_every)
    backbone = ["--backbone", given.backbone or "mlp"]
    report("five folders", [[work / str(n), *backbone] for n in range(5)], [work / "test"])


def rotated(given, work):
    data = sources.load("mnist", given.raw)
    for angle in (0, 45):
        write(data, "train", work / f"train{angle}", given.every, angle=angle)
        write(data, "test", work / f"test{angle}", given.test_every, angle=angle)
    tests = [work / "test0", work / "test45"]
    first = report("upright", [[work / "train0", "--backbone", given.backbone or "mlp"]], tests)
    for method in given.methods:
        old = [] if method == "refit" else ["--old", work / "train0"]
        report(method, [[work / "train45", "--method", method, *old]], tests, first)


def cub(given, work):
    data = sources.load("cub200", given.raw)
    write(data, "train", work / "parts", given.every, lambda label: str(label // 50))
    write(data, "test", work / "test", given.test_every)
    (work / "all").mkdir()
    for species in work.glob("parts/*/*"):
        (work / "all" / species.name).symlink_to(species)
    backbone = ["--backbone", given.backbone] if given.backbone else []
    steps = [[work / "parts" / str(n), *backbone] for n in range(4)]
    report("four folders", steps, [work / "test"])
    report("all at once", [[work / "all", *backbone]], [work / "test"])


def large(given, work):
    """100,000 files: CIFAR-10's training images, each twice."""
    write(sources.load("cifar10", given.raw), "train", work / "once", given.every)
    for folder in (work / "once").iterdir():
        (work / "twice" / folder.name).mkdir(parents=True)
        for link in "ab":
            (work / "twice" / folder.name / link).symlink_to(folder)
    options = ["--backbone", "mlp", "--size", 32, "--epochs", 0.05, "-o", work / "model"]
    print(f"large: learn {lifelong('learn', work / 'twice', *options)[1]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path)
    parser.add_argument("cases", nargs="+", choices=["mnist", "rotated", "cub", "large"])
    parser.add_argument("--backbone")
    parser.add_argument("--methods", nargs="+", default=["refit"], help="for the rotated digits")
    parser.add_argument("--every", type=int, default=1, help="take every n-th training image")
    parser.add_argument("--test-every", type=int, default=1, help="and every n-th test image")
    given = parser.parse_args()
    for case in given.cases:
        with tempfile.TemporaryDirectory() as work:
            globals()[case](given, Path(work))
