"""The `lifelong` command. Nothing heavy is imported until the arguments are found good."""

import atexit
import gc
import io
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from lifelong.classifier.options import RETRAINING
from lifelong.commands.arguments import parsed
from lifelong.commands.guard import guard_output
from lifelong.commands.printing import note, say
from lifelong.data.threads import sleep_while_waiting
from lifelong.errors import InputError

READING = ("predict", "evaluate", "info")


def main(arguments: Sequence[str] | None = None) -> int:
    given = parsed(sys.argv[1:] if arguments is None else arguments)
    sleep_while_waiting()
    # Searching torch's and timm's million objects for garbage would take a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logging.disable(logging.WARNING)  # the libraries' retries and advice
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(given)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError, UnicodeEncodeError) as error:
        note(str(error))
        return 1
    finally:
        logging.disable(logging.NOTSET)
    return 0


def _run(given: Namespace) -> None:
    if given.command == "init":
        from lifelong.study.scaffold import create_study

        create_study(given.study, given.folders, given.backbone, given.tasks, given.size)
        say(f"wrote {given.study}; run `dvc repro` there, and edit its params.yaml")
        return
    if given.command == "sync":
        from lifelong.study.pipeline import sync

        sync(given.study)
        say(f"wrote {given.study / 'dvc.yaml'}")
        return
    _check_together(given)
    if any(":" in (getattr(given, name, None) or "") for name in ("backbone", "architecture")):
        sys.path.append(str(Path.cwd()))  # where `python` would look for the user's module
    if getattr(given, "output", None):
        guard_output(given)
    group = "reading" if given.command in READING else "writing"
    getattr(import_module(f"lifelong.commands.{group}"), given.command)(given)


def _check_together(given: Namespace) -> None:
    if given.command == "edit" and not given.edits:
        raise InputError("there is nothing to edit; give --rename OLD NEW or --remove NAME")
    if given.command != "learn":
        return
    if given.method in RETRAINING and not given.old:
        raise InputError(f"--method {given.method} needs old images; give --old DATA")
    if given.max_drop is not None and not given.check:
        raise InputError("--max-drop needs images to measure on; give --check DATA")


if __name__ == "__main__":
    sys.exit(main())
