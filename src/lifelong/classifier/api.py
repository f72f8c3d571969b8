"""A classifier that learns batch after batch, and knows its classes by name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from lifelong import checkpoint
from lifelong.classifier import inputs, merging, model_file, repairs, updates
from lifelong.classifier.inputs import AnyPath, Data, Labels
from lifelong.classifier.learnt import History, Learnt
from lifelong.classifier.options import DEFAULT_BACKBONE, FOR_FAMILIARITY, SIDES
from lifelong.classifier.predictor import Predictor, Run
from lifelong.classifier.scores import Check, CheckFailed
from lifelong.classifier.updates import Update
from lifelong.data.examples import Examples
from lifelong.data.preparation import Interpolation, Preparation
from lifelong.errors import InputError
from lifelong.files import check_output
from lifelong.head.statistics import Statistics
from lifelong.nets import backbones
from lifelong.nets.architecture import MAX_SIDE, Blueprint, Spec
from lifelong.nets.model import Model
from lifelong.nets.per_task import Answers
from lifelong.nets.tapping import named_taps
from lifelong.settings import derive_seed, parse
from lifelong.text import some_of
from lifelong.training.device import find_device
from lifelong.training.evaluation import outputs

MOST_OLD_DROP = 3  # points that a trained head's classes may lose when only a check protects them
Device = torch.device | str | None
Resize = int | tuple[int, int] | None
# Weights that were made under the caller's no_grad or inference_mode could not be trained.
with_autograd = torch.inference_mode(False)


class Classifier(Predictor):
    """Make one with `new`, `wrap`, `adopt` or `load`; by default on a GPU, if there is one.

    A call that changes it returns it, and changes nothing if it fails.
    """

    def __init__(self, learnt: Learnt, device: Device = None) -> None:
        learnt.model.to(_usable(device)).eval()
        self.learnt = learnt
        self.last_update: Update | None = None
        self._files: set[Path] = set()  # that it was loaded from or saved to

    @property
    def model(self) -> Model:
        return self.learnt.model

    @property
    def statistics(self) -> Statistics | None:
        return self.learnt.statistics

    @property
    def classes(self) -> list[str]:
        """In the order of the outputs; learning never changes a class's place."""
        return self.model.classes

    @classmethod
    @with_autograd
    def new(
        cls,
        backbone: AnyPath | None = None,
        *,
        shape: tuple[int, int, int] | None = None,
        architecture: str | None = None,
        layers: Sequence[str] | None = None,
        seed: int = 0,
        device: Device = None,
    ) -> Self:
        """On `mlp`, `lenet`, `alexnet`, a timm name, a weights file, or `module:function`.

        `layers` are the inner ones that the head reads, in place of the usual.
        """
        name = os.fspath(backbone or DEFAULT_BACKBONE)
        if shape and not (len(shape) == 3 and 8 <= min(shape[1:]) <= max(shape[1:]) <= MAX_SIDE):
            raise InputError(
                f"images must be (channels, height, width), 8 to {MAX_SIDE} pixels a side"
            )
        if name in SIDES and max(shape := shape or (3, SIDES[name], SIDES[name])) > 64:
            raise InputError(f"{name} takes images of up to 64 pixels a side; use a timm backbone")
        network = Blueprint(backbone=name, architecture=architecture)
        model = backbones.create(network, shape, derive_seed(seed))
        return cls(Learnt(_tapped(model, layers)), device)

    @classmethod
    @with_autograd
    def wrap(
        cls,
        module: nn.Module,
        shape: Sequence[int],
        classes: Labels = (),
        *,
        mean: Sequence[float] = (),
        std: Sequence[float] = (),
        resize: Resize = None,
        interpolation: Interpolation = "bicubic",
        layers: Sequence[str] | None = None,
        device: Device = None,
    ) -> Self:
        """On a copy of a module that ends in a linear layer; `shape` is that of one input.

        With `classes`, the names of its outputs, it counts as trained and predicts as before.
        """
        names = inputs.class_names(classes)
        spec = {"kind": "module", "name": type(module).__name__, "pretrained": bool(names)}
        how = {"mean": mean, "std": std, "resize": resize, "interpolation": interpolation}
        model = backbones.on_module(module, parse(Spec, {**spec, **how, "shape": tuple(shape)}))
        if (head := getattr(model.backbone, "head_weights", None)) is None:
            raise InputError("the module must end in an nn.Linear, with at most a softmax after it")
        model = _tapped(model, layers)
        return cls(_adopted(model, names, *head) if names else Learnt(model), device)

    @classmethod
    @with_autograd
    def adopt(
        cls,
        weights: AnyPath,
        classes: AnyPath | Labels,
        *,
        architecture: str | None = None,
        shape: Sequence[int] | None = None,
        resize: Resize = None,
        interpolation: Interpolation | None = None,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        device: Device = None,
    ) -> Self:
        """From a trained classifier's checkpoint, and its outputs' names or a file of them."""
        is_file = isinstance(classes, str | os.PathLike)
        names = inputs.class_list(classes) if is_file else inputs.class_names(classes)  # type: ignore[arg-type]
        model, *head = backbones.adopted(
            Path(weights),
            architecture=architecture,
            shape=shape,
            resize=resize,
            interpolation=interpolation,
            mean=mean,
            std=std,
        )
        classifier = cls(_adopted(model, names, *head), device)
        classifier._files.add(Path(weights).absolute())
        return classifier

    @classmethod
    @with_autograd
    def load(
        cls,
        path: AnyPath,
        module: nn.Module | None = None,
        *,
        seed: int | None = None,
        device: Device = None,
    ) -> Self:
        """A file holds no code, so one on a user's module needs a module of the same kind.

        The pipeline's files hold a model for each seed; the default is the lowest.
        """
        classifier = cls(model_file.read(Path(path), module, seed), device)
        classifier._files.add(Path(path).absolute())
        return classifier

    @with_autograd
    def learn(
        self,
        new: Data,
        *,
        old: Data | list[Data] | None = None,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        epochs: float | None = None,
        rate: float | None = None,
        seed: int = 0,
        check: Data | None = None,
        max_drop: float | None = None,
        skip_unreadable: bool = False,
    ) -> Self:
        """Take in new classes, new looks of known ones, or both. `last_update` tells how it went.

        It goes on with the model's own method and settings, unless that needs old images.
        With `max_drop`, it raises `CheckFailed` if a class loses more points on the `check` images.
        """
        before, known = self.learnt, self.classes
        before.check_changeable()
        if max_drop is not None and (check is None or not 0 <= max_drop <= 100):
            raise InputError("max_drop is 0 to 100 points, and needs images to check on")
        olds = [] if old is None else old if isinstance(old, list) else [old]
        parts = [inputs.listed(data, known, skip_unreadable) for data in (new, *olds)]
        tried = None if check is None else inputs.listed(check, known, skip_unreadable)
        method = updates.method_for(before, method)
        at_risk = updates.unprotected(before, parts) if method == "refit" else []
        unchecked = sorted(set(at_risk) - set(tried.names if tried else ()))
        if unchecked and (max_drop is None or len(unchecked) == len(at_risk)):
            raise InputError(
                "a trained head needs old examples of every known class to keep its accuracy, or"
                f" images of them to check it on, and has neither of {some_of(unchecked)}; give a"
                " few of each as --old, or some as --check"
            )
        scores = self.evaluate(tried) if tried and known else None
        once = {key: own for key, own in (("epochs", epochs), ("rate", rate)) if own is not None}
        after, update = updates.updated(before, parts, method, settings or {}, once, seed)
        if tried:
            result = Check(scores, Classifier(after, self.model.device).evaluate(tried), known)
            _enforce(result, max_drop, at_risk)
            entry = after.log[-1].but(check=result.summary())
            after, update = replace(after, log=(*before.log, entry)), replace(update, check=result)
        every = filter(None, [*parts, tried])
        skipped = {name: why for part in every for name, why in part.skipped.items()}
        self.learnt, self.last_update = after, replace(update, skipped=skipped)
        return self

    @with_autograd
    def rename(self, old: str, new: str) -> Self:
        """If `new` is a class too, the two become one."""
        self.learnt = repairs.renamed(self.learnt, old, new)
        return self

    @with_autograd
    def remove(self, name: str) -> Self:
        """Drop a class's rows and means. Its images' spread stays in the covariance."""
        self.learnt = repairs.removed(self.learnt, name)
        return self

    @with_autograd
    def unlearn(self, data: Data, *, skip_unreadable: bool = False) -> Self:
        """Take images that `refit` learnt out of the statistics, the covariance included."""
        given = inputs.listed(data, self.classes, skip_unreadable)
        self.learnt = repairs.unlearnt(self.learnt, given)
        return self

    @with_autograd
    def merge(self, other: "Classifier", base: "Classifier | None" = None) -> Self:
        """Take in what another has learnt on the same network, since `base` if both began there."""
        for each in (self, other, base or self):
            each._check_ready()
        after = merging.merged(self.learnt, other.learnt, base.learnt if base else None)
        after.model.to(self.model.device)
        self.learnt = after
        return self

    def info(self) -> dict[str, Any]:
        """The classes with their counts, the backbone, the method and each update."""
        return model_file.described(model_file.packed(self.learnt))

    def save(self, path: AnyPath) -> None:
        """One file with all that is needed to predict and to go on. It replaces any other."""
        self._check_ready()
        check_output(Path(path))
        checkpoint.save(Path(path), *model_file.packed(self.learnt))
        self._files.add(Path(path).absolute())

    @with_autograd
    def export(
        self,
        path: AnyPath,
        task: int | None = None,
        *,
        int8: bool = False,
        familiarity: bool = False,
    ) -> None:
        """A file to ship, with no statistics: safetensors if it is named so, and else ONNX.

        `familiarity` discloses the class means. It never replaces the model's own file.
        """
        path, net = Path(path), self._answers(task, familiarity)
        check_output(path, self._files)
        if path.suffix.lower() != ".safetensors":
            from lifelong.nets.export import export  # ONNX's libraries are slow to import

            export(net, self.model.spec, self.classes[net.rows], path, int8=int8)
        elif int8 or task:
            raise InputError(
                "int8 and a task are for ONNX; give the file a name that ends in .onnx"
            )
        else:
            model = self.model.copy()
            model.familiarity = model.familiarity if familiarity else None
            history = History(name=self.learnt.history.name)
            checkpoint.save(path, *model_file.packed(Learnt(model, history=history, shipped=True)))

    def _runner(self, task: int | None) -> tuple[Run, list[str], Preparation]:
        net, device = self._answers(task, self.model.familiarity is not None), self.model.device

        def run(chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
            images = torch.from_numpy(chunk).to(device)
            examples = Examples(images, torch.zeros(len(images), dtype=torch.long, device=device))
            both = outputs(net, examples, lambda own: torch.column_stack(net(own))).cpu().numpy()
            return (both[:, :-1], both[:, -1]) if net.with_familiarity else (both, None)

        return run, self.classes[net.rows], self.model.spec.preparation

    def _answers(self, task: int | None, familiarity: bool) -> Answers:
        self._check_ready()
        count = len(self.model.tasks)
        if not count and task is not None:
            raise InputError("the model was trained with no task label; leave out --task")
        if count and (task is None or not 1 <= task <= count):
            raise InputError(f"the model was trained with the task known; give --task 1 to {count}")
        if familiarity and self.model.familiarity is None:
            raise InputError(f"the model has no familiarity; {FOR_FAMILIARITY}")
        return Answers(self.model, task, familiarity)

    def _check_ready(self) -> None:
        if not self.classes:
            raise InputError("the classifier has learned nothing yet")


def _tapped(model: Model, layers: Sequence[str] | None) -> Model:
    if layers is not None:
        model.taps = named_taps(model, layers)
    return model


def _adopted(model: Model, names: list[str], weight: Tensor, bias: Tensor) -> Learnt:
    if not len(set(names)) == len(names) == len(weight):
        raise InputError(
            f"the network's {len(weight)} outputs need as many distinct names,"
            f" not {len(set(names))}"
        )
    model.add_task(names)
    model.set_head(weight, bias)
    return Learnt(model).logged(action="adopt", classes=names)


def _enforce(check: Check, max_drop: float | None, at_risk: list[str]) -> None:
    if max_drop is not None:
        check.enforce(max_drop)
    elif (drop := check.drop(at_risk)) > MOST_OLD_DROP:
        raise CheckFailed(
            f"the update is refused, as the trained classes would lose {drop:.1f} points;"
            " give a few images of each as --old, or accept a loss with --max-drop",
            check,
        )


def _usable(device: Device) -> torch.device:
    try:
        return torch.empty(0, device=device or find_device()).device
    except (RuntimeError, AssertionError, ImportError) as error:  # it depends on torch's build
        raise InputError(f"torch cannot use the device {device} here") from error
