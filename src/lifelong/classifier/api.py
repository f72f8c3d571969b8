"""A classifier that learns batch after batch, and knows its classes by name."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from lifelong.classifier import inputs, model_file
from lifelong.classifier.inputs import AnyPath, Data, Items, Labels
from lifelong.classifier.model_file import Learnt
from lifelong.classifier.options import DEFAULT_BACKBONE, SIDES
from lifelong.classifier.scores import Score, Scores
from lifelong.classifier.updates import updated
from lifelong.data.sources.folders import list_images
from lifelong.errors import InputError
from lifelong.files import check_output
from lifelong.head.statistics import Statistics
from lifelong.nets import backbones
from lifelong.nets.architecture import Blueprint, Spec
from lifelong.nets.export import export
from lifelong.nets.model import Model
from lifelong.nets.per_task import ForTask
from lifelong.settings import derive_seed
from lifelong.training.device import find_device
from lifelong.training.evaluation import outputs

MAX_SIDE = 1024
Device = torch.device | str | None
# Weights that were made under the caller's no_grad or inference_mode could not be trained.
with_autograd = torch.inference_mode(False)


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float
    path: Path | None = None


class Classifier:
    """Make one with `new`, `wrap` or `load`. The default `device` is a GPU if there is one."""

    def __init__(self, learnt: Learnt, device: Device = None) -> None:
        learnt.model.to(_usable(device)).eval()
        self.learnt = learnt
        self._files: set[Path] = set()  # that it was loaded from or saved to

    @property
    def model(self) -> Model:
        return self.learnt.model

    @property
    def statistics(self) -> Statistics | None:
        return self.learnt.statistics

    @property
    def classes(self) -> list[str]:
        """In the order of the outputs; a class never changes its place."""
        return self.model.classes

    @classmethod
    @with_autograd
    def new(
        cls,
        backbone: AnyPath | None = None,
        *,
        shape: tuple[int, int, int] | None = None,
        architecture: str | None = None,
        seed: int = 0,
        device: Device = None,
    ) -> Self:
        """On `mlp`, `lenet`, `alexnet`, a timm name, a weights file, or `module:function`."""
        name = os.fspath(backbone or DEFAULT_BACKBONE)
        if shape and not (len(shape) == 3 and 8 <= min(shape[1:]) <= max(shape[1:]) <= MAX_SIDE):
            raise InputError(
                f"images must be (channels, height, width), 8 to {MAX_SIDE} pixels a side"
            )
        if name in SIDES and max(shape := shape or (3, SIDES[name], SIDES[name])) > 64:
            raise InputError(f"{name} takes images of up to 64 pixels a side; use a timm backbone")
        network = Blueprint(backbone=name, architecture=architecture)
        return cls(Learnt(backbones.create(network, shape, derive_seed(seed))), device)

    @classmethod
    @with_autograd
    def wrap(
        cls, module: nn.Module, shape: Sequence[int], classes: Labels = (), *, device: Device = None
    ) -> Self:
        """On a copy of a module that ends in a linear layer; `shape` is that of one input.

        With `classes`, the names of its outputs, it counts as trained and predicts as before.
        """
        names = inputs.class_names(classes)
        spec = Spec(
            kind="module", name=type(module).__name__, shape=tuple(shape), pretrained=bool(names)
        )
        model = backbones.on_module(module, spec)
        if (head := getattr(model.backbone, "head_weights", None)) is None:
            raise InputError("the module must end in an nn.Linear, with at most a softmax after it")
        if names:
            if not len(set(names)) == len(names) == len(head[0]):
                raise InputError(f"the module's {len(head[0])} outputs need as many distinct names")
            model.add_task(names)
            model.set_head(*head)
        return cls(Learnt(model), device)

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
    ) -> Self:
        """Take in new classes, new looks of known ones, or both. If it fails, nothing changes.

        It goes on with the model's own method and settings, unless that needs old images.
        """
        olds = [] if old is None else old if isinstance(old, list) else [old]
        once = {key: own for key, own in (("epochs", epochs), ("rate", rate)) if own is not None}
        self.learnt = updated(self.learnt, new, olds, method, settings or {}, once, seed)
        return self

    def predict(self, *sources: AnyPath | Tensor, task: int | None = None) -> list[Prediction]:
        """For each image of the files and folders, or each row of the tensors, in order."""
        found: list[Items] = []
        for source in sources:
            items = source if isinstance(source, Tensor) else list_images(Path(source))
            if found and isinstance(found[-1], list) and isinstance(items, list):
                found[-1] += items
            else:
                found.append(items)
        return [prediction for items in found for prediction in self._predictions(items, task)]

    def evaluate(self, data: Data, task: int | None = None) -> Scores:
        (items, names), known = inputs.listed(data), set(self._told(task)[1])
        pairs = zip(names, self._predictions(items, task), strict=True)
        right = Counter(name for name, prediction in pairs if prediction.label == name)
        counts = sorted(Counter(names).items())
        return Scores({name: Score(right[name], n, name in known) for name, n in counts})

    def save(self, path: AnyPath) -> None:
        """One file with all that is needed to predict and to go on. It replaces any other."""
        self._check_ready()
        check_output(Path(path))
        model_file.write(Path(path), self.learnt)
        self._files.add(Path(path).absolute())

    @with_autograd
    def export(self, path: AnyPath, task: int | None = None) -> None:
        """As ONNX, with class names and preprocessing. It never replaces the model's own file."""
        net, classes = self._told(task)
        check_output(Path(path), self._files)
        export(net, self.model.spec, classes, Path(path))

    def _predictions(self, items: Items, task: int | None) -> Iterator[Prediction]:
        (net, classes), model = self._told(task), self.model
        examples = inputs.as_examples(
            items, torch.arange(len(items)), model.spec.shape, model.device
        )
        for chunk in examples.chunks():
            best = outputs(net, chunk).softmax(1).max(1)
            columns = chunk.labels.tolist(), best.indices.tolist(), best.values.tolist()
            for row, place, confidence in zip(*columns, strict=True):
                path = items[row] if isinstance(items, list) else None
                yield Prediction(classes[place], confidence, path)

    def _told(self, task: int | None) -> tuple[nn.Module, list[str]]:
        """The network for that task, or for any, and the names of its outputs."""
        self._check_ready()
        if not (count := len(self.model.tasks)):
            if task is not None:
                raise InputError("the model was trained with no task label; leave out --task")
            return self.model, self.classes
        if task is None or not 1 <= task <= count:
            raise InputError(f"the model was trained with the task known; give --task 1 to {count}")
        net = ForTask(self.model, task)
        return net, self.classes[net.rows]

    def _check_ready(self) -> None:
        if not self.classes:
            raise InputError("the classifier has learned nothing yet")


def _usable(device: Device) -> torch.device:
    try:
        return torch.empty(0, device=device or find_device()).device
    except (RuntimeError, AssertionError, ImportError) as error:  # it depends on torch's build
        raise InputError(f"torch cannot use the device {device} here") from error
