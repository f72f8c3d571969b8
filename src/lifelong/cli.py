"""The `lifelong` command. Nothing heavy is imported until the arguments are found good."""

import argparse
import atexit
import gc
import json
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from lifelong.classifier.options import DEFAULT_BACKBONE, METHODS, RETRAINING, SIDES
from lifelong.errors import InputError
from lifelong.files import check_output
from lifelong.text import printable


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, printable(f"{self.prog}: {message} (see {self.prog} --help)") + "\n")


def _file_name(text: str) -> Path:
    if text.endswith(("/", os.sep)):  # Path would drop it, and a file would take the folder's name
        raise argparse.ArgumentTypeError(f"{text} names a folder; give a file name")
    return Path(text)


def _setting(text: str) -> tuple[str, Any]:
    """JSON, or else text for the setting's own type to read. YAML would take 010 for 8."""
    key, is_pair, value = map(str.strip, text.partition("="))
    if not (key and is_pair and value):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def parser() -> Parser:
    about = "Update an image classifier with new images, without forgetting and without growing."
    top = Parser(prog="lifelong", description=about)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, takes_model: bool = True) -> Parser:
        own = commands.add_parser(name, help=summary, description=summary)
        if takes_model:
            own.add_argument("model", type=Path, help="from `lifelong learn` or the pipeline")
            own.add_argument(
                "--task", type=int, metavar="N", help="if it was trained with the task known"
            )
            own.add_argument(
                "--seed", type=int, help="which of a pipeline file's (default: the lowest)"
            )
            own.add_argument(
                "--backbone", metavar="MODULE:FUNCTION", help="if it is on your own module"
            )
        return own

    output: dict[str, Any] = {"type": _file_name, "required": True, "metavar": "FILE"}
    force: dict[str, Any] = {"action": "store_true", "help": "replace the file that -o names"}
    add = command("learn", "learn a folder of images", takes_model=False).add_argument
    add("folder", type=Path, help="one sub-folder of images for each class")
    add("-o", "--output", **output, help="the model to write")
    add("--force", **force)
    add("--from", dest="model", type=Path, metavar="FILE", help="go on from this model")
    add(
        "--backbone",
        help=f"{', '.join(SIDES)}, a timm model, a weights file or MODULE:FUNCTION"
        f" (default: {DEFAULT_BACKBONE})",
    )
    add("--architecture", metavar="NAME", help="the timm model that a weights file belongs to")
    add("--size", type=int, metavar="PIXELS", help="side of the input (default: the backbone's)")
    add(
        "--old",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="old images to mix in; may be repeated",
    )
    add(
        "--method",
        choices=METHODS,
        help=f"default: refit, or the one that --from used; {' and '.join(RETRAINING)} need --old",
    )
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting of the method, such as strength=10 or training.batch=16; may be repeated",
    )
    add("--check", type=Path, metavar="DIR", help="print accuracy per class before and after")
    add("--epochs", type=float, help="for whatever trains in this update")
    add("--rate", type=float, help="Adam's learning rate for the same")
    add("--seed", type=int, default=0, help="the same images and seed give the same file")

    add = command("evaluate", "print a model's accuracy, overall and per class").add_argument
    add("folder", type=Path, help="one sub-folder of images for each class")
    add("--json", action="store_true", help="print JSON instead of a table")

    add = command("predict", "print path, label and confidence as CSV").add_argument
    add("images", type=Path, nargs="+", help="image files, or folders to search")

    add = command("export", "write ONNX, with class names and preprocessing").add_argument
    add("-o", "--output", **output, help="the file to write")
    add("--force", **force)

    add = command("init", "start a DVC study of your own", takes_model=False).add_argument
    add("study", type=Path, help="a new or empty folder")
    add(
        "--folders",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="one for each task, or one to deal into tasks (default: a sample of digits)",
    )
    add("--backbone", help="as for learn (default: the same; a small stack for the digits)")
    add("--tasks", type=int, metavar="N", help="how many to deal the classes into")
    add("--size", type=int, metavar="PIXELS", help="side of the input (default: the backbone's)")

    add = command(
        "sync", "write a study's dvc.yaml from its params.yaml", takes_model=False
    ).add_argument
    add("study", type=Path, nargs="?", default=Path(), help="its folder (default: this one)")
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    given = parser().parse_args(arguments)
    # Searching torch's and timm's million objects for garbage would take a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logging.disable(logging.WARNING)  # the libraries' retries and advice
    try:
        _run(given)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError, UnicodeEncodeError) as error:
        print(printable(f"lifelong: {error}"), file=sys.stderr)
        return 1
    finally:
        logging.disable(logging.NOTSET)
    return 0


def _run(given: argparse.Namespace) -> None:
    if given.command == "init":
        from lifelong.study.scaffold import create_study

        create_study(given.study, given.folders, given.backbone, given.tasks, given.size)
        print(printable(f"wrote {given.study}; run `dvc repro` there, and edit its params.yaml"))
        return
    if given.command == "sync":
        from lifelong.study.pipeline import sync

        sync(given.study)
        print(printable(f"wrote {given.study / 'dvc.yaml'}"))
        return
    if given.command == "learn" and given.method in RETRAINING and not given.old:
        raise InputError(f"--method {given.method} needs old images; give --old DIR")
    if ":" in (given.backbone or ""):
        sys.path.append(str(Path.cwd()))  # where `python` would look for the user's module
    if "output" in given:
        path = given.output
        check_output(path, [given.model, given.backbone])
        if not given.force and (path.is_symlink() or Path(os.path.realpath(path)).exists()):
            raise InputError(f"{path} exists; give -o another name, or --force to replace it")
    from lifelong.classifier import commands

    getattr(commands, given.command)(given)


if __name__ == "__main__":
    sys.exit(main())
