"""`lifelong init`: a DVC study of one's own, copied from the files that this package runs on."""

import shutil
import subprocess
import sys
from pathlib import Path

from lifelong.errors import InputError

PACKAGE = Path(__file__).resolve().parent
# The same list as pyproject.toml's force-include, which puts these under project/ in a wheel.
FILES = ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore", "stages", "data/images/README.md")


def create_study(folder: Path) -> None:
    """Fill a new or empty folder. If that fails, it is left as it was."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _copy_files(folder)
        _run(folder, "git", "init", "--quiet")
        _run(folder, sys.executable, "-m", "dvc", "init")
    except BaseException:
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if not existed:
            folder.rmdir()
        raise


def _copy_files(folder: Path) -> None:
    project = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
    # The stages depend on the source, so that an edit to a method reruns what uses it.
    origins = {name: project / name for name in FILES} | {"src/lifelong": PACKAGE}
    for name, origin in origins.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if origin.is_dir():
            skipped = shutil.ignore_patterns("__pycache__", "project")
            shutil.copytree(origin, folder / name, ignore=skipped, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(origin, folder / name)


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
