"""Predicting and evaluating, whatever runs the network. Nothing here imports torch."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lifelong.classifier import inputs
from lifelong.classifier.inputs import AnyPath, Items
from lifelong.classifier.measures import auroc, calibration
from lifelong.classifier.options import FOR_FAMILIARITY, KEEP
from lifelong.classifier.scores import Familiarity, Score, Scores
from lifelong.data.preparation import Preparation
from lifelong.errors import InputError
from lifelong.files import check_output

# A chunk of inputs → their probabilities [n, classes], and their familiarity [n] or None.
Run = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]
PROBABILITIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float  # of the likeliest class, also where the label says unknown
    path: Path | None = None
    familiarity: float | None = None  # the share of known images that look stranger
    runners_up: tuple[tuple[str, float], ...] = ()  # after unknown, the likeliest class is first
    unknown: bool = False


class Predictions(list[Prediction]):
    def __init__(self, predictions: Iterable[Prediction], skipped: dict[str, str]) -> None:
        super().__init__(predictions)
        self.skipped = skipped  # unreadable files → why


class Predictor(ABC):
    _files: Collection[Path] = ()  # that hold the model, and that no output may replace

    @abstractmethod
    def _runner(self, task: int | None) -> tuple[Run, list[str], Preparation]:
        """The network for that task, the names of its outputs, and how it takes an image."""

    def predict(
        self,
        *sources: Any,
        task: int | None = None,
        top: int = 1,
        unknown: bool | float | None = None,
        skip_unreadable: bool = False,
    ) -> Predictions:
        """For each image of the sources, in order, with `top - 1` runners-up.

        With `unknown`, unfamiliar images get that label. Its value is the share of known images
        that keep their class; True means 0.95.
        """
        keep = None if unknown is None or unknown is False else KEEP if unknown is True else unknown
        if keep is not None and not 0 < keep < 1:
            raise InputError(f"the share of known images to keep must lie in (0, 1), not {keep}")
        if not (isinstance(top, int | np.integer) and top >= 1):
            raise InputError(f"top must be a whole number from 1, not {top}")
        runner = self._runner(task)
        items, skipped = inputs.unlabelled(sources, skip_unreadable)
        return Predictions(_predictions(*runner, items, top, keep), skipped)

    def evaluate(
        self,
        data: Any,
        task: int | None = None,
        *,
        skip_unreadable: bool = False,
        report: AnyPath | None = None,
    ) -> Scores:
        """On labelled images. `report` names an HTML page to write; it never replaces an input."""
        run, classes, how = self._runner(task)
        given = inputs.listed(data, classes, skip_unreadable)
        if report is not None:
            whole = [Path(data)] if isinstance(data, str | os.PathLike) else []
            check_output(Path(report), [*self._files, *whole, *given.items.paths, *given.skipped])
        predictions = list(_predictions(run, classes, how, given.items))
        scores = _scores(predictions, given.names, set(classes), given.skipped)
        if report is not None:
            from lifelong.classifier.page import write_page  # Jinja2 is slow to import

            write_page(Path(report), scores, given, [(p.label, p.confidence) for p in predictions])
        return scores


def _predictions(
    run: Run,
    classes: list[str],
    how: Preparation,
    items: Items,
    top: int = 1,
    keep: float | None = None,
) -> Iterator[Prediction]:
    paths, stranger = enumerate(items.paths), _unknown_label(classes)
    for chunk in _chunks(items, how, max(1, PROBABILITIES_AT_ONCE // len(classes))):
        probabilities, familiarities = run(chunk)
        if keep is not None and familiarities is None:
            raise InputError(
                "the model gives no familiarity, so it cannot answer unknown; an exported file"
                f" needs --familiarity, and otherwise {FOR_FAMILIARITY}"
            )
        for row, own in enumerate(probabilities):
            number, path = next(paths)
            familiarity = None if familiarities is None else float(familiarities[row])
            if not np.isfinite(own.sum() + (familiarity or 0)):
                raise InputError(
                    f"the model gives NaN or infinity for {path or f'input {number}'};"
                    " its weights are damaged, or the input is far out of range"
                )
            places = [own.argmax()] if top == 1 else np.argsort(-own, kind="stable")[:top]
            ranked = [(classes[place], float(own[place])) for place in places]
            unknown = keep is not None and familiarity is not None and not _kept(familiarity, keep)
            if unknown:
                ranked.insert(0, (stranger, ranked[0][1]))
            yield Prediction(*ranked[0], path, familiarity, tuple(ranked[1:top]), unknown)


def _chunks(items: Items, how: Preparation, most: int) -> Iterator[np.ndarray]:
    """A chunk of small inputs is long, and its outputs could be far larger than it is."""
    for chunk in items.chunks(how):
        for start in range(0, len(chunk), most):
            yield chunk[start : start + most]


def _unknown_label(classes: list[str]) -> str:
    """In brackets if a class has the name."""
    label, taken = "unknown", {name.strip().casefold() for name in classes}
    while label in taken:
        label = f"({label})"
    return label


def _kept(familiarity: Any, keep: float) -> Any:
    return familiarity + keep >= 1  # 1 - 0.95 is a little over 0.05


def _scores(
    predictions: list[Prediction], names: list[str], known: set[str], skipped: dict[str, str]
) -> Scores:
    right = np.array([own.label == name for own, name in zip(predictions, names, strict=True)])
    hits = Counter(name for name, hit in zip(names, right, strict=True) if hit)
    learned = np.array([name in known for name in names])
    confidences = np.array([own.confidence for own in predictions])
    return Scores(
        {name: Score(hits[name], n, name in known) for name, n in sorted(Counter(names).items())},
        calibration(confidences[learned], right[learned]) if learned.any() else None,
        _familiarity(predictions, learned),
        skipped,
    )


def _familiarity(predictions: list[Prediction], learned: np.ndarray) -> Familiarity | None:
    if predictions[0].familiarity is None:
        return None
    values = np.array([own.familiarity for own in predictions])
    groups = values[learned], values[~learned]
    kept = (float(_kept(group, KEEP).mean()) if len(group) else None for group in groups)
    return Familiarity(auroc(*groups) if all(map(len, groups)) else None, *kept)
