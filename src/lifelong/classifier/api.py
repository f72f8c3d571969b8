"""A classifier that learns batch after batch, and knows its classes by name."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from lifelong import checkpoint
from lifelong.checkpoint import Tensors, nest, part
from lifelong.classifier import inputs
from lifelong.classifier.inputs import AnyPath, Data, Items, Labels
from lifelong.classifier.options import DEFAULT_BACKBONE, RETRAINING, SIDES
from lifelong.classifier.recipes import recipe
from lifelong.classifier.scores import Score, Scores
from lifelong.data.sources.folders import list_images
from lifelong.data.tasks import Task
from lifelong.errors import InputError
from lifelong.head.statistics import Statistics
from lifelong.nets import backbones, storage
from lifelong.nets.architecture import Blueprint, Spec
from lifelong.nets.export import export
from lifelong.nets.model import Model
from lifelong.nets.per_task import ForTask
from lifelong.settings import Count, Settings, derive_seed, merged
from lifelong.training.device import find_device, precision
from lifelong.training.evaluation import outputs
from lifelong.training.loop import train_together

MAX_SIDE = 1024
Device = torch.device | str | None


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float
    path: Path | None = None


class History(Settings):
    """How the model was last updated."""

    name: str = "refit"
    settings: dict[str, Any] = {}  # those that the user gave
    updates: Count = 1


class Classifier:
    """Make one with `new`, `wrap` or `load`. The default `device` is a GPU if there is one."""

    def __init__(self, model: Model, device: Device = None) -> None:
        self.model = model.to(device or find_device()).eval()
        self.statistics: Statistics | None = None
        self.history = History()
        self.state: Tensors = {}  # the method's own

    @property
    def classes(self) -> list[str]:
        """In the order of the outputs; a class never changes its place."""
        return self.model.classes

    @classmethod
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
        return cls(backbones.create(network, shape, derive_seed(seed)), device)

    @classmethod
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
        return cls(model, device)

    @classmethod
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
        if Path(path).is_dir():
            raise InputError(f"{path}: is a folder, not a model file")
        saved = checkpoint.load(Path(path))
        try:
            tensors, description = _one_model(saved, seed)
            classifier = cls(storage.unpack((tensors, description), module), device)
            classifier.history = History(**description.get("method", {}))
            classifier.state = part("state", tensors) if "method" in description else {}
            if (statistics := part("statistics", tensors)) and statistics["counts"].any():
                classifier.statistics = Statistics(**statistics)
            return classifier
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            expected = "this module" if module else "a classifier that this installation can build"
            raise InputError(f"{path}: does not hold {expected}") from error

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
        before = self.history
        name = method or ("refit" if before.name in RETRAINING else before.name)
        goes_on = name == before.name
        own = merged(before.settings if goes_on else {}, settings or {})
        task = self._task(name, new, [] if old is None else old if isinstance(old, list) else [old])
        once = {
            key: value for key, value in (("epochs", epochs), ("rate", rate)) if value is not None
        }
        kind, typed, training = recipe(name, self.model, len(task.groups), own | once)
        seen = int(self.statistics.counts.sum()) if self.statistics else 0
        with precision(self.model.device):
            learner = kind(self.model.copy(), typed, training, derive_seed(seed, seen))
            learner.statistics = self.statistics
            if goes_on:
                learner.restore({key: t.to(self.model.device) for key, t in self.state.items()})
            elif self.classes:
                learner.take_over(task)
            train_together([learner.update(task)])
        if not learner.share:
            raise InputError(
                f"{name} moved the features further than the old classes can follow, so nothing was"
                " learnt; lower the rate, give some old images, or use refit"
            )
        self.model, self.statistics, self.state = (
            learner.net.eval(),
            learner.statistics,
            learner.state(),
        )
        self.history = History(name=name, settings=own, updates=task.number)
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
        """One file with all that is needed to predict and to go on learning."""
        self._check_ready()
        tensors, description = storage.pack(self.model)
        tensors |= nest("statistics", vars(self.statistics) if self.statistics else {})
        description["method"] = self.history.model_dump()
        checkpoint.save(Path(path), tensors | nest("state", self.state), description)

    def export(self, path: AnyPath, task: int | None = None) -> None:
        """As ONNX, with the class names and the preprocessing in its metadata."""
        net, classes = self._told(task)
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

    def _task(self, method: str, new: Data, olds: list[Data]) -> Task:
        """Refuses an update that would lose a class."""
        if self.model.tasks:
            raise InputError("the model was trained with the task known, so it cannot learn on")
        if method in RETRAINING and not olds:
            raise InputError(f"{method} needs old images; give them, or use the default method")
        parts = [inputs.listed(data) for data in (new, *olds)]
        given = {name for _, names in parts[1:] for name in names}
        missing = [name for name in self.classes if name not in given]
        if missing and (method in RETRAINING or not self.statistics):
            who = method if method in RETRAINING else "a model with no class statistics"
            others = f" and {len(missing) - 1} more" if missing[1:] else ""
            raise InputError(
                f"{who} needs old examples of every known class, and has none of"
                f" {missing[0]!r}{others}"
            )
        names = inputs.extended(self.classes, [set(names) for _, names in parts])
        train, *old = inputs.labelled(parts, names, self.model.spec.shape, self.model.device)
        number = self.history.updates + 1 if self.classes else 1
        old_heads = (range(len(self.classes)),) if self.classes else ()
        return Task(number, "class", names, range(len(names)), old_heads, train, old=tuple(old))


def _one_model(saved: checkpoint.Saved, seed: int | None) -> checkpoint.Saved:
    description = saved[1]
    if "backbone" in description:
        if seed is not None:
            raise InputError("holds one model; leave out --seed")
        return saved
    seeds = sorted(
        int(key) for key, own in description.items() if isinstance(own, dict) and "backbone" in own
    )
    if not seeds:
        raise InputError("is a pipeline's file that holds no model")
    if seed is not None and seed not in seeds:
        raise InputError(f"holds the seeds {', '.join(map(str, seeds))}, not {seed}")
    return checkpoint.of_seed(saved, seeds[0] if seed is None else seed)
