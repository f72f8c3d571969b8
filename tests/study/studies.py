"""Tiny studies on disk, and ways to run them."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from lifelong.settings import merged
from lifelong.study.lists import load_lists, read_yaml
from lifelong.study.pipeline import sync

ROOT = Path(__file__).parents[2]
STUDIES = [ROOT, *sorted(path.parent for path in ROOT.glob("studies/*/params.yaml"))]
BENCHMARK = "sample-permutation"
SETUP, SETTINGS = f"benchmarks.{BENCHMARK}", f"settings.{BENCHMARK}"
QUICK = read_yaml(ROOT / "params.yaml")
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "",  # DVC must put up with __pycache__
    "DVC_NO_ANALYTICS": "1",
    "OMP_NUM_THREADS": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_COMMITTER_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}
FACTORY = """\
from torch import nn


def small():
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 24), nn.ReLU(), nn.Linear(24, 10))
"""


def run(folder, *command, fails=False):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def dvc(folder, line, fails=False):
    return run(folder, "dvc", *line.split(), fails=fails)


def stages_run(output):
    """Apart from `code`, which trains nothing."""
    return _short(re.findall(r"Running stage '(.*)'", output))


def stale(folder):
    """The stages whose own inputs have changed."""
    dvc(folder, "repro code")
    return _short(json.loads(dvc(folder, "status --json")))


def _short(names):
    return {re.sub(f"@({BENCHMARK}|main)", "", name) for name in names} - {"code"}


def run_stages(folder, *lines, fails=False):
    """In one process and with no DVC, which saves importing torch for each."""
    code = "import sys, lifelong.stages as s\nfor line in sys.argv[1:]: s.main(*line.split())"
    return run(folder, sys.executable, "-c", code, *lines, fails=fails)


def whole(folder, benchmark=BENCHMARK):
    """The stages of a study with no chains."""
    methods = [f"method {benchmark} {name}" for name in load_lists(folder).methods_of(benchmark)]
    return f"prepare {benchmark}", *methods, f"collect {benchmark}", "report"


def write_params(folder, params):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))


def edit_params(folder, changes):
    """By dotted key."""
    write_params(folder, merged(read_yaml(folder / "params.yaml"), changes))


def tiny_study(folder, **lists):
    """The quick study's first benchmark, in two tasks of 300 images."""
    setup = {"data.limit": 30, "data.task_count": 2, "network.linears": [16], "seeds": [0]}
    params = {
        "run": {"benchmarks": [BENCHMARK], "methods": ["sn", "ewc"], "report": False} | lists,
        "benchmarks": {BENCHMARK: merged(QUICK["benchmarks"][BENCHMARK], setup)},
        "settings": {BENCHMARK: merged({}, QUICK["settings"][BENCHMARK])},
    }
    del params["settings"][BENCHMARK]["rec"]["rehearsal"]  # a chain needs no such section
    write_params(folder, params)
    sync(folder)
    return folder


def checkout(folder):
    """What a clone of this repository has besides its studies."""
    for name in ("src", "stages"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".gitignore", ".dvcignore"):
        shutil.copy(ROOT / name, folder)
    run(folder, "git", "init")
    return folder


def commit(folder):
    run(folder, "git", "add", "--all", ":/")
    run(folder, "git", "commit", "--message", "Run the study")


def summary(folder, benchmark=BENCHMARK):
    path = folder / load_lists(folder).folder("metrics") / "summary.json"
    return json.loads(path.read_text())[benchmark]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def manual_example():
    """The source and the settings under "Add a method"."""
    manual = (ROOT / "docs/architecture.md").read_text().partition("Add a method\n")[2]
    source = textwrap.dedent(re.search(r"```python\n(.*?) *```", manual, re.DOTALL)[1])
    return source, yaml.safe_load(re.search(r"`l2: (.*?)`", manual)[1])


def write_classes(folders):
    """Twelve noisy pictures in each folder, with stripes of its own."""
    random = np.random.default_rng(0)
    for shade, folder in enumerate(folders):
        folder.mkdir(parents=True)
        for number in range(12):
            pixels = random.integers(0, 30, (9, 9, 3)) + 200 * (np.arange(9) % 4 == shade)[:, None]
            Image.fromarray(pixels.astype("uint8")).save(folder / f"{number}.png")
