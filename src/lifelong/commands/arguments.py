"""The commands and their options."""

import argparse
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

from lifelong.classifier.options import DEFAULT_BACKBONE, KEEP, METHODS, RETRAINING, SIDES
from lifelong.data.preparation import Interpolation
from lifelong.text import printable

LABELLED = "a folder with a sub-folder for each class, a CSV of paths and labels, a zip or a tar"
SIZE = "of the input: 224, HxW or CxHxW (default: the network's)"
NAMES_AFTER = {"--rename": 2, "--remove": 1}
LITERAL = "\0"  # no argument can hold it
Add = Callable[..., Any]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, printable(f"{self.prog}: {message} (see {self.prog} --help)") + "\n")


class Edit(argparse.Action):
    """Keeps --rename and --remove in the order given."""

    def __call__(self, parser: Any, given: Any, names: Any, option: str | None = None) -> None:
        given.edits = [*given.edits, (self.const, [n.removeprefix(LITERAL) for n in names])]


def parsed(arguments: Sequence[str]) -> argparse.Namespace:
    """argparse would take a class such as -ve for an option, so classes' names are marked."""
    words = list(arguments)
    for at, word in enumerate(words if words[:1] == ["edit"] else []):
        names = slice(at + 1, at + 1 + NAMES_AFTER.get(word, 0))
        words[names] = [LITERAL + name for name in words[names]]
    return _parser().parse_args(words)


def _parser() -> Parser:
    about = "Update an image classifier with new images, without forgetting and without growing."
    top = Parser(prog="lifelong", description=about)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (options, summary) in {
        "learn": (_learn, "learn labelled images"),
        "adopt": (_adopt, "take over a classifier that was trained elsewhere"),
        "evaluate": (_evaluate, "print a model's accuracy, overall and per class, and calibration"),
        "predict": (_predict, "print path, label, confidence and familiarity as CSV"),
        "info": (_info, "print a model's classes, backbone and updates"),
        "edit": (_edit, "rename, join or remove classes"),
        "unlearn": (_unlearn, "take learned images out of a model"),
        "merge": (_merge, "join two models that learned different images"),
        "export": (_export, "write a file to ship, without the statistics"),
        "init": (_init, "start a DVC study of your own"),
        "sync": (_sync, "write a study's dvc.yaml from its params.yaml"),
    }.items():
        options(commands.add_parser(name, help=summary, description=summary).add_argument)
    return top


def _learn(add: Add) -> None:
    _data(add)
    _output(add)
    add("--from", dest="model", type=_path, metavar="FILE", help="go on from this model")
    add(
        "--backbone",
        help=f"{', '.join(SIDES)}, a timm model, hf-hub:NAME, local-dir:DIR, a weights file or"
        f" MODULE:FUNCTION (default: {DEFAULT_BACKBONE})",
    )
    add("--architecture", metavar="NAME", help="the timm model that a weights file belongs to")
    add("--size", type=_shape, help=SIZE)
    add("--layers", nargs="+", metavar="NAME", help="the inner layers that the head reads too")
    add(
        "--old",
        type=_path,
        action="append",
        default=[],
        metavar="DATA",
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
    add("--check", type=_path, metavar="DATA", help="print accuracy per class before and after")
    add(
        "--max-drop",
        type=_number(float, lambda points: 0 <= points <= 100, "0 to 100 points"),
        metavar="POINTS",
        help="fail, and write no model, if a class loses more on the --check images",
    )
    add("--epochs", type=float, help="for whatever trains in this update")
    add("--rate", type=float, help="Adam's learning rate for the same")
    add("--seed", type=int, default=0, help="the same images and seed give the same file")
    _json(add)


def _adopt(add: Add) -> None:
    add("weights", type=_path, help="its checkpoint")
    add("--classes", type=_path, required=True, metavar="FILE", help="its outputs' names, in order")
    _output(add)
    add("--architecture", metavar="NAME", help="a timm model, or MODULE:FUNCTION")
    add("--size", type=_shape, help=SIZE)
    add("--resize", type=_resize, help="the shorter side, or HxW, before the middle is cut out")
    add("--interpolation", choices=get_args(Interpolation), help="of the resize")
    for name, what in (("--mean", "mean"), ("--std", "deviation")):
        add(name, type=float, nargs="+", metavar="X", help=f"each channel's {what}, in 0 to 1")


def _evaluate(add: Add) -> None:
    _model_to_run(add)
    _data(add)
    _json(add)
    add("--report", dest="output", type=_file_name, metavar="FILE", help="write an HTML page too")
    add("--force", action="store_true", help="replace the file that --report names")


def _predict(add: Add) -> None:
    _model_to_run(add)
    add("images", type=_path, nargs="+", help="image files, or folders or archives to search")
    add(
        "--top",
        type=_number(int, lambda count: count >= 1, "a whole number from 1"),
        default=1,
        metavar="K",
        help="list this many answers for each image",
    )
    add("--unknown", action="store_true", help="answer unknown for an unfamiliar image")
    add(
        "--keep",
        type=_number(float, lambda share: 0 < share < 1, f"a share between 0 and 1, as {KEEP}"),
        metavar="SHARE",
        help=f"of known images that keep their class (default: {KEEP}); implies --unknown",
    )
    _skip(add)


def _info(add: Add) -> None:
    add("model", type=_path)
    _seed(add)
    _json(add)


def _edit(add: Add) -> None:
    add("model", type=_path)
    edit = {"action": Edit, "dest": "edits", "default": []}
    add(
        "--rename",
        **edit,
        const="rename",
        nargs=2,
        metavar=("OLD", "NEW"),
        help="a known NEW joins the two; edits may be repeated, and apply in order",
    )
    add("--remove", **edit, const="remove", nargs=1, metavar="NAME", help="drop this class")
    _output(add)
    _module(add)


def _unlearn(add: Add) -> None:
    _data(add)
    add("--from", dest="model", type=_path, required=True, metavar="FILE", help="the model")
    _output(add)
    _module(add)


def _merge(add: Add) -> None:
    add("model", type=_path)
    add("other", type=_path)
    add("--base", type=_path, metavar="FILE", help="the model that both went on from")
    _output(add)
    _module(add)


def _export(add: Add) -> None:
    _model_to_run(add)
    _output(add, "a name that ends in .safetensors gives that format, any other gives ONNX")
    add("--int8", action="store_true", help="quantize the ONNX file's weights")
    add("--familiarity", action="store_true", help="give it too, which discloses the class means")


def _init(add: Add) -> None:
    add("study", type=_path, help="a new or empty folder")
    add(
        "--folders",
        type=_path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="one for each task, or one to deal into tasks (default: a sample of digits)",
    )
    add("--backbone", help="as for learn (default: the same; a small stack for the digits)")
    add("--tasks", type=int, metavar="N", help="how many to deal the classes into")
    add("--size", type=int, metavar="PIXELS", help="side of the input (default: the backbone's)")


def _sync(add: Add) -> None:
    add("study", type=_path, nargs="?", default=Path(), help="its folder (default: this one)")


def _model_to_run(add: Add) -> None:
    add("model", type=_path, help="from another command or the pipeline")
    add("--task", type=int, metavar="N", help="if it was trained with the task known")
    _seed(add)
    _module(add)


def _seed(add: Add) -> None:
    add("--seed", type=int, help="which of a pipeline file's (default: the lowest)")


def _module(add: Add) -> None:
    add("--backbone", metavar="MODULE:FUNCTION", help="if the model is on your own module")


def _data(add: Add) -> None:
    add("data", type=_path, help=LABELLED)
    _skip(add)


def _skip(add: Add) -> None:
    add("--skip-unreadable", action="store_true", help="name such images on stderr, and go on")


def _json(add: Add) -> None:
    add("--json", action="store_true", help="print JSON instead of text")


def _output(add: Add, about: str = "the model to write") -> None:
    add("-o", "--output", type=_file_name, required=True, metavar="FILE", help=about)
    add("--force", action="store_true", help="replace the file that -o names")


def _path(text: str) -> Path:
    if not text:  # as from a shell variable that is not set; Path would mean this folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _file_name(text: str) -> Path:
    if text.endswith(("/", os.sep)):  # Path would drop it, and a file would take the folder's name
        raise argparse.ArgumentTypeError(f"{text} names a folder; give a file name")
    return _path(text)


def _setting(text: str) -> tuple[str, Any]:
    """JSON, or else text for the setting's own type to read. YAML would take 010 for 8."""
    key, is_pair, value = map(str.strip, text.partition("="))
    if not (key and is_pair and value):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _number(kind: type, is_valid: Callable[[Any], bool], expected: str) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not is_valid(value := kind(text)):
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text}")
        return value

    return number


def _sides(text: str, most: int) -> list[int]:
    sides = re.split("[xX×]", text)
    if len(sides) > most or not all(side.isdecimal() for side in sides):
        raise argparse.ArgumentTypeError(f"expected pixels, as in 224 or 192x256, not {text}")
    return list(map(int, sides))


def _shape(text: str) -> tuple[int, ...]:
    sides = _sides(text, 3)
    return tuple([3, sides[0]][: 3 - len(sides)] + sides)


def _resize(text: str) -> int | tuple[int, ...]:
    sides = _sides(text, 2)
    return tuple(sides) if sides[1:] else sides[0]
