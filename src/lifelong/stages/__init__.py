"""One short module for each kind of DVC stage: `python -m lifelong.stages <kind> ...`."""

import gc
import sys
from importlib import import_module

from lifelong.data.threads import sleep_while_waiting
from lifelong.errors import InputError
from lifelong.study.lists import load_lists

KINDS = ("code", "prepare", "method", "step", "collect", "report", "tune")


def main(kind: str = "", *arguments: str) -> None:
    """Run a stage of the study in the current folder, and report a user's mistake in one line."""
    sleep_while_waiting()
    try:
        gc.disable()  # importing torch makes no garbage, and searching it for some is slow
        if kind not in KINDS:
            raise InputError(f"give the kind of stage: {', '.join(KINDS)}")
        sys.path.append(str(load_lists().source.resolve()))
        stage = import_module(f"{__name__}.{kind}")
        gc.freeze()
        gc.enable()
        stage.main(*arguments)
    except InputError as error:
        sys.exit(f"error: {error}")
