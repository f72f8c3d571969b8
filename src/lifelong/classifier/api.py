"""A classifier that learns batch after batch, and knows its classes by name."""

import copy
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import torch
from torch import Tensor, nn

from lifelong import checkpoint
from lifelong.classifier import backbones, inputs
from lifelong.classifier.backbones import Spec, Tapped
from lifelong.classifier.export import export
from lifelong.classifier.inputs import AnyPath, Data, Items, Labels
from lifelong.classifier.model import Model
from lifelong.classifier.options import Method
from lifelong.classifier.scores import Score, Scores
from lifelong.classifier.statistics import Statistics
from lifelong.classifier.updates import Update
from lifelong.data.sources.folders import list_images
from lifelong.errors import InputError
from lifelong.settings import derive_seed
from lifelong.training.device import find_device
from lifelong.training.evaluation import outputs


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float
    path: Path | None = None


class Classifier:
    """Make one with `new`, `wrap` or `load`."""

    def __init__(self, model: Model, classes: list[str], statistics: Statistics | None = None):
        self.model = model.to(find_device()).eval()
        self.classes = classes  # in the order of the outputs; a class never changes its place
        self.statistics = statistics or Statistics.empty(len(classes), model.width)

    @classmethod
    def new(
        cls,
        backbone: AnyPath | None = None,
        *,
        shape: tuple[int, int, int] | None = None,
        architecture: str | None = None,
        seed: int = 0,
    ) -> Self:
        """On `mlp`, `lenet`, `alexnet`, a timm model's name, or a file of timm weights."""
        name = None if backbone is None else os.fspath(backbone)
        return cls(Model(*backbones.create(name, shape, architecture, derive_seed(seed))), [])

    @classmethod
    def wrap(cls, module: nn.Module, shape: Sequence[int], classes: Labels = ()) -> Self:
        """On a copy of a module that ends in a linear layer; `shape` is that of one input.

        With `classes`, the names of its outputs, it counts as trained and predicts as before.
        """
        spec = Spec(kind="module", name=type(module).__name__, shape=tuple(shape))
        tapped, names = Tapped(module, spec.shape), inputs.class_names(classes)
        model, (weight, bias) = Model(spec, tapped), tapped.original
        if names:
            if not len(set(names)) == len(names) == len(weight):
                raise InputError(f"the module's {len(weight)} outputs need as many distinct names")
            model.set_head(weight, torch.zeros(len(weight)) if bias is None else bias)
        return cls(model, names)

    @classmethod
    def load(cls, path: AnyPath, module: nn.Module | None = None) -> Self:
        """A file holds no code, so one saved from `wrap` needs a module of the same kind."""
        if Path(path).is_dir():
            raise InputError(f"{path}: is a folder, not a model file")
        tensors, description = checkpoint.load(Path(path))
        if "backbone" not in description:
            raise InputError(f"{path}: is a pipeline's file, not a model from `lifelong learn`")
        try:
            spec, classes = Spec(**description["backbone"]), description["classes"]
            if spec.kind != "module":
                model = Model(spec, backbones.build(spec))
            elif module is not None:
                model = Model(spec, Tapped(module, spec.shape))
            else:
                raise InputError(
                    f"{path}: holds the weights of your own {spec.name}; open it in Python with"
                    " Classifier.load(path, module)"
                )
            if description["boosted"]:
                model.add_booster(seed=0)
            model.set_head(torch.zeros(len(classes), model.width), torch.zeros(len(classes)))
            model.load_state_dict(checkpoint.part("model", tensors))
            return cls(model, classes, Statistics(**checkpoint.part("statistics", tensors)))
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            expected = "this module" if module else "a classifier that this installation can build"
            raise InputError(f"{path}: does not hold {expected}") from error

    def learn(
        self,
        new: Data,
        *,
        old: Data | list[Data] | None = None,
        method: Method = "refit",
        epochs: float | None = None,
        rate: float | None = None,
        seed: int = 0,
    ) -> Self:
        """Take in new classes, new looks of known ones, or both. If it fails, nothing changes."""
        olds = [] if old is None else old if isinstance(old, list) else [old]
        self._check_options(method, bool(olds), epochs, rate)
        parts = [inputs.listed(data) for data in (new, *olds)]
        self._check_coverage(method, {name for _, names in parts[1:] for name in names})
        classes = inputs.extended(self.classes, [set(names) for _, names in parts])
        places = {name: place for place, name in enumerate(classes)}
        spec, device = self.model.spec, self.model.device
        each = [
            inputs.as_examples(items, torch.tensor([places[n] for n in names]), spec.shape, device)
            for items, names in parts
        ]
        examples = inputs.joined(each)
        origins = torch.arange(len(each)).repeat_interleave(torch.tensor(list(map(len, each))))
        groups = (examples.labels.cpu() * len(each) + origins).unique(return_inverse=True)[1]

        model = copy.deepcopy(self.model)
        seed = derive_seed(seed, int(self.statistics.counts.sum()))
        update = Update(model, examples, groups, len(classes), seed, epochs, rate)
        if not self.classes and spec.kind != "timm" and len(classes) > 1:
            update.train_backbone()
        statistics = update.absorbed(self.statistics.grown(len(classes)))
        model.set_head(*statistics.head())
        if method != "refit":
            update.frostnet() if method == "frostnet" else update.boostnet()
            # The features have changed, so the statistics kept of them no longer hold.
            statistics = update.absorbed(Statistics.empty(len(classes), model.width))
        self.model, self.classes, self.statistics = model.eval(), classes, statistics
        return self

    def predict(self, *sources: AnyPath | Tensor) -> list[Prediction]:
        """For each image of the files and folders, or each row of the tensors, in order."""
        found: list[Items] = []
        for source in sources:
            items = source if isinstance(source, Tensor) else list_images(Path(source))
            if found and isinstance(found[-1], list) and isinstance(items, list):
                found[-1] += items
            else:
                found.append(items)
        return [prediction for items in found for prediction in self._predictions(items)]

    def evaluate(self, data: Data) -> Scores:
        items, names = inputs.listed(data)
        pairs = zip(names, self._predictions(items), strict=True)
        right = Counter(name for name, prediction in pairs if prediction.label == name)
        counts = sorted(Counter(names).items())
        return Scores({name: Score(right[name], n, name in self.classes) for name, n in counts})

    def save(self, path: AnyPath) -> None:
        """One file with all that is needed to predict and to go on learning."""
        self._check_ready()
        tensors = checkpoint.nest("model", self.model.state_dict())
        tensors |= checkpoint.nest("statistics", vars(self.statistics))
        description = {
            "backbone": self.model.spec.model_dump(),
            "classes": self.classes,
            "boosted": self.model.booster is not None,
        }
        checkpoint.save(Path(path), tensors, description)

    def export(self, path: AnyPath) -> None:
        """As ONNX, with the class names and the preprocessing in its metadata."""
        self._check_ready()
        export(self.model, self.classes, Path(path))

    def _predictions(self, items: Items) -> Iterator[Prediction]:
        self._check_ready()
        rows = torch.arange(len(items))
        examples = inputs.as_examples(items, rows, self.model.spec.shape, self.model.device)
        for own, chunk in inputs.in_chunks(examples, rows):
            best = outputs(self.model, chunk).softmax(1).max(1)
            columns = own.tolist(), best.indices.tolist(), best.values.tolist()
            for row, place, confidence in zip(*columns, strict=True):
                path = items[row] if isinstance(items, list) else None
                yield Prediction(self.classes[place], confidence, path)

    def _check_ready(self) -> None:
        if not self.classes:
            raise InputError("the classifier has learned nothing yet")

    def _check_options(
        self, method: str, has_old: bool, epochs: float | None, rate: float | None
    ) -> None:
        if method not in get_args(Method):
            raise InputError(f"there is no method {method!r}; choose {', '.join(get_args(Method))}")
        if method != "refit" and not has_old:
            raise InputError(f"{method} needs old images; give them, or use the default method")
        if not (0 <= (epochs or 0) < math.inf and (rate is None or 0 < rate < math.inf)):
            raise InputError("the epochs must be zero or more, and the rate above zero")

    def _check_coverage(self, method: str, given: set[str]) -> None:
        """Refuse an update that would lose a class."""
        counts = zip(self.classes, self.statistics.counts.tolist(), strict=True)
        needed = [name for name, count in counts if method != "refit" or not count]
        if missing := [name for name in needed if name not in given]:
            who = "a trained module's first update" if method == "refit" else method
            others = f" and {len(missing) - 1} more" if missing[1:] else ""
            raise InputError(
                f"{who} needs old examples of every known class, and has none of"
                f" {missing[0]!r}{others}"
            )
