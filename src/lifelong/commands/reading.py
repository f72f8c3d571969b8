"""The commands that only read a model."""

import csv
import sys
from argparse import Namespace
from itertools import chain

from lifelong.classifier.predictor import Prediction
from lifelong.classifier.tables import info_text, scores_text
from lifelong.commands import opening
from lifelong.commands.printing import note_skipped, print_json
from lifelong.text import csv_cell, encodable


def predict(given: Namespace) -> None:
    predictions = opening.predictor(given).predict(
        *given.images,
        task=given.task,
        top=given.top,
        unknown=given.keep or given.unknown,
        skip_unreadable=given.skip_unreadable,
    )
    note_skipped(predictions.skipped)
    header = ["path", "label", "confidence", "familiarity"]
    for rank in range(max((len(own.runners_up) for own in predictions), default=0)):
        header += [f"label_{rank + 2}", f"confidence_{rank + 2}"]
    rows = [row + [""] * (len(header) - len(row)) for row in map(_row, predictions)]
    # Python 3.11's writer quotes a carriage return only if its own lines end in one.
    has_return = any("\r" in cell for row in rows for cell in row)
    csv.writer(sys.stdout, lineterminator="\r\n" if has_return else "\n").writerows([header, *rows])


def evaluate(given: Namespace) -> None:
    scores = opening.predictor(given).evaluate(
        given.data, given.task, skip_unreadable=given.skip_unreadable, report=given.output
    )
    note_skipped(scores.skipped)
    if given.json:
        print_json(scores.as_json())
    else:
        print(scores_text(scores))


def info(given: Namespace) -> None:
    opening.refuse_onnx(given.model)
    from lifelong.classifier.model_file import describe

    description = describe(given.model, given.seed)
    if given.json:
        print_json(description)
    else:
        print(info_text(description))


def _row(own: Prediction) -> list[str]:
    ranked = [(own.label, own.confidence), *own.runners_up]
    first, *rest = ([csv_cell(label), f"{confidence:.4f}"] for label, confidence in ranked)
    familiarity = "" if own.familiarity is None else f"{own.familiarity:.4f}"
    return [csv_cell(encodable(str(own.path))), *first, familiarity, *chain(*rest)]
