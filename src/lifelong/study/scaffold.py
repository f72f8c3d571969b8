"""`lifelong init`: a short DVC study of one's own, which runs on the installed package."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from lifelong.classifier.options import DEFAULT_BACKBONE, SIDES
from lifelong.data.sources.folders import list_classes
from lifelong.errors import InputError
from lifelong.nets.architecture import Blueprint
from lifelong.study.pipeline import sync
from lifelong.study.source import PACKAGE, hashes, modules_beside

TEMPLATE = Path(__file__).with_name("template")
MOST_TASKS = 5  # that classes are dealt into, unless the user says
FOR_DIGITS = {"linears": [256]}  # on `mlp`, rec-plus alone would take minutes


def create_study(
    folder: Path,
    images: Sequence[Path] = (),
    backbone: str | None = None,
    tasks: int | None = None,
    size: int | None = None,
) -> None:
    """Fill a new or empty folder. If that fails, it is left as it was."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder")
    params = _params(images, backbone or (DEFAULT_BACKBONE if images else ""), tasks, size)
    own_code = _factory_files(backbone or "")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / "src").mkdir()
        for path in own_code:
            (copy := folder / "src" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        (folder / "params.yaml").write_text(params, encoding="utf-8")
        shutil.copyfile(TEMPLATE / "README.md", folder / "README.md")
        shutil.copyfile(TEMPLATE / "gitignore", folder / ".gitignore")
        shutil.copyfile(PACKAGE / "report/curves.json", folder / "curves.json")
        sync(folder)
        _run(folder, "git", "init", "--quiet")
        _run(folder, sys.executable, "-m", "dvc", "init")
    except BaseException:
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if not existed:
            folder.rmdir()
        raise


def _factory_files(backbone: str) -> list[Path]:
    """A factory's file in the current folder and those that it imports, for the study to keep."""
    from lifelong.nets.backbones import is_factory  # it imports torch

    if not is_factory(backbone):
        return []
    module = backbone.partition(":")[0]
    nearby = modules_beside(Path(), module)
    if module not in nearby and not find_spec(module.partition(".")[0]):
        raise InputError(f"{module} is neither in the current folder nor installed")
    return [nearby[name] for name in hashes([module], nearby)]


def _params(images: Sequence[Path], backbone: str, tasks: int | None, size: int | None) -> str:
    from lifelong.nets import backbones, timm_models, weights_files  # they import torch

    network: dict[str, Any] = {"backbone": backbone} if backbone else dict(FOR_DIGITS)
    pretrained = backbones.is_pretrained(Blueprint(**network))
    own_size = SIDES.get(backbone)
    if pretrained:
        name, overrides = backbone.removeprefix("timm/"), None
        if backbones.is_file(backbone):
            file = weights_files.locate(backbone)
            if not backbone.startswith(("hf-hub:", "hf_hub:")):
                network["backbone"] = str(file.absolute())
            name, overrides = timm_models.identify(file, None)
        own_size = timm_models.configuration(name, overrides)["input_size"][-1]
    if images:
        if not (size := size or own_size):
            raise InputError(f"{backbone} needs the size of its inputs; give --size")
        data = _own_data(images, tasks) | {"size": size}
    else:
        data = {"source": "sample", "tasks": "classes", "task_count": tasks or MOST_TASKS}
        data, network = data | {"setting": "class"}, network | ({"size": size} if size else {})
    training: dict[str, Any] = {"optimizer": "adam", "rate": 0.001, "epochs": 5, "batch": 32}
    if pretrained:
        training |= {"rate": 0.0001, "head_rate": 10, "warmup": 0.15, "epochs": 3, "batch": 16}
    rate = 0.0001 if pretrained else 0.0003
    chain = {
        "head": "statistics",
        "importance": {"examples": 256},
        "regularize": {"rate": rate, "strength": 100, "old_outputs": 1},
        "expand": {"rate": rate},
        "compress": {"rate": rate},
    }
    values = {"data": data, "network": network, "training": training}
    values["chain"] = {"expand": {"rate": rate}} if pretrained else chain
    # JSON is YAML, and keeps a folder's name text. A dollar sign must not start DVC's ${...}.
    texts = {key: json.dumps(own, ensure_ascii=False) for key, own in values.items()}
    if any("${" in text for text in texts.values()):
        raise InputError("DVC cannot take a path with ${ in it; rename the folder")
    template = Template((TEMPLATE / "params.yaml").read_text(encoding="utf-8"))
    return template.substitute(texts, rate=rate)


def _own_data(images: Sequence[Path], tasks: int | None) -> dict[str, Any]:
    classes = [set(list_classes(folder)) for folder in images]
    paths = [str(folder.resolve()) for folder in images]
    if len(images) == 1:
        count = tasks or max(2, min(MOST_TASKS, len(classes[0]) // 2))
        data: dict[str, Any] = {"tasks": "classes", "folder": paths[0], "task_count": count}
        return {"source": "folders", **data, "setting": "class"}
    if tasks:
        raise InputError("each of the folders is a task; leave out --tasks")
    setting = "class" if set().union(*classes) > classes[0] else "domain"
    return {"source": "folders", "tasks": paths, "setting": setting}


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
