"""Opening the model that a command names. torch is imported only for a file that needs it."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from lifelong.classifier.predictor import Predictor
from lifelong.errors import InputError
from lifelong.nets.onnx_file import is_onnx

if TYPE_CHECKING:
    from lifelong.classifier.api import Classifier


def predictor(given: Namespace) -> Predictor:
    if not _is_onnx(given.model):
        return classifier(given.model, given.backbone, given.seed)
    for option in ("seed", "backbone"):
        if getattr(given, option) is not None:
            raise InputError(f"{given.model} is an ONNX file; leave out --{option}")
    from lifelong.classifier.shipped import OnnxClassifier

    return OnnxClassifier.load(given.model)


def classifier(path: Path, backbone: str | None, seed: int | None = None) -> "Classifier":
    """With the module of the function that the user names, if any; a file's own is never run."""
    refuse_onnx(path)
    from lifelong.classifier.api import Classifier
    from lifelong.nets.backbones import is_factory
    from lifelong.nets.modules import from_factory

    module = from_factory(backbone) if backbone and is_factory(backbone) else None
    opened = Classifier.load(path, module, seed=seed)
    name = opened.model.spec.name
    if opened.model.spec.kind != "module" and backbone not in (None, name):
        raise InputError(f"{path} is built on {name}, which cannot change; leave out --backbone")
    return opened


def refuse_onnx(path: Path) -> None:
    if _is_onnx(path):
        raise InputError(
            f"{path} is an ONNX file, which only predict and evaluate open; give the model that it"
            " was exported from"
        )


def _is_onnx(path: Path) -> bool:
    """Either kind may have any name."""
    return is_onnx(path) if path.is_file() else path.suffix.lower() == ".onnx"
