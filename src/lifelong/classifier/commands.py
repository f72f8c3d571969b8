"""What the classifier's commands do and print."""

import csv
import json
import sys
from argparse import Namespace

from lifelong.classifier.api import Classifier
from lifelong.classifier.tables import table
from lifelong.data.sources.folders import list_classes
from lifelong.errors import InputError
from lifelong.head.update import FEWEST_WITNESSES
from lifelong.nets.backbones import is_factory
from lifelong.nets.modules import from_factory
from lifelong.text import csv_cell, printable

NAMES_SHOWN = 10


def learn(given: Namespace) -> None:
    for folder in filter(None, (given.folder, *given.old, given.check)):
        list_classes(folder)  # before any download or training
    classifier = _starting_point(given)
    known = len(classifier.classes)
    scores = {"before": classifier.evaluate(given.check)} if given.check and known else {}
    options = {name: getattr(given, name) for name in ("old", "method", "epochs", "rate", "seed")}
    classifier.learn(given.folder, settings=dict(given.set), **options).save(given.output)
    new = classifier.classes[known:]
    names = ": " * bool(new) + ", ".join(new[:NAMES_SHOWN]) + ", ..." * (len(new) > NAMES_SHOWN)
    print(printable(f"wrote {given.output} with {known} known classes and {len(new)} new{names}"))
    last = classifier.learnt.history
    if last.name != "refit" and not last.share:
        print(f"only the head changed: training needs 2 classes and {FEWEST_WITNESSES} images")
    elif 0 < last.share < 1:
        print(f"kept {last.share:.0%} of the training, as the old classes could follow no more")
    if given.check:
        scores["after"] = classifier.evaluate(given.check)
        print(table(scores))
        if known:
            worse = scores["after"].worse_than(scores["before"])
            print(printable(f"got worse: {', '.join(worse)}") if worse else "no class got worse")


def evaluate(given: Namespace) -> None:
    scores = _opened(given, given.seed).evaluate(given.folder, given.task)
    print(json.dumps(scores.as_json(), indent=2) if given.json else table({"accuracy": scores}))


def predict(given: Namespace) -> None:
    predictions = _opened(given, given.seed).predict(*given.images, task=given.task)
    rows = [(csv_cell(str(p.path)), csv_cell(p.label), f"{p.confidence:.4f}") for p in predictions]
    # Python 3.11's writer quotes a carriage return only if its own lines end in one.
    has_return = any("\r" in cell for row in rows for cell in row)
    writer = csv.writer(sys.stdout, lineterminator="\r\n" if has_return else "\n")
    writer.writerows([("path", "label", "confidence"), *rows])


def export(given: Namespace) -> None:
    _opened(given, given.seed).export(given.output, given.task)
    print(printable(f"wrote {given.output}"))


def _opened(given: Namespace, seed: int | None = None) -> Classifier:
    """With the module of the function that the user names, if any; a file's own is never run."""
    module = from_factory(given.backbone) if is_factory(given.backbone or "") else None
    classifier = Classifier.load(given.model, module, seed=seed)
    spec = classifier.model.spec
    agreeing = {  # `learn` alone has the last two options
        "backbone": given.backbone if spec.kind == "module" else spec.name,
        "architecture": spec.name,
        "size": spec.shape[-1],
    }
    for option, value in agreeing.items():
        if getattr(given, option, None) not in (None, value):
            raise InputError(
                f"{given.model} is built on {spec.name} at {spec.shape[-1]} pixels, which cannot"
                f" change; leave out --{option}"
            )
    return classifier


def _starting_point(given: Namespace) -> Classifier:
    if given.model:
        return _opened(given)
    shape = None if given.size is None else (3, given.size, given.size)
    how = {"shape": shape, "architecture": given.architecture, "seed": given.seed}
    return Classifier.new(given.backbone, **how)
