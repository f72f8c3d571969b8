"""One short module for each kind of DVC stage: `python -m lifelong.stages <kind> ...`."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from lifelong.errors import InputError
from lifelong.study.lists import load_lists


def main(kind: str, *arguments: str) -> None:
    """Run a stage of the study in the current folder, and report a user's mistake in one line."""
    try:
        gc.disable()  # importing torch makes no garbage, and searching it for some is slow
        sys.path += [str(load_lists().source.resolve()), str(Path.cwd())]
        stage = import_module(f"{__name__}.{kind}")
        gc.freeze()
        gc.enable()
        stage.main(*arguments)
    except InputError as error:
        sys.exit(f"error: {error}")
