"""An evaluation as one HTML page that runs nothing and loads nothing."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import jinja2

from lifelong.classifier.inputs import Items, Labelled
from lifelong.classifier.scores import Scores
from lifelong.classifier.tables import figures
from lifelong.files import write_text
from lifelong.text import printable

CONFUSIONS, EXAMPLES, SIDE = 20, 6, 128
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lifelong.classifier"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"printable": printable, "percent": "{:.1%}".format, "count": "{:,}".format}


@dataclass(frozen=True)
class Example:
    name: str
    confidence: float
    jpeg: str | None  # in base64; None for an input that is no image


@dataclass(frozen=True)
class Confusion:
    truth: str
    answer: str
    images: int
    examples: list[Example]  # the most confident


def write_page(
    path: Path, scores: Scores, given: Labelled, answers: list[tuple[str, float]]
) -> None:
    """`answers` holds the label and the confidence for each of the given images."""
    errors: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in sorted(range(len(answers)), key=lambda row: -answers[row][1]):
        if given.names[row] != answers[row][0]:
            errors[given.names[row], answers[row][0]].append(row)

    def worst(learned: bool) -> list[Confusion]:
        pairs = [pair for pair in errors if scores.per_class[pair[0]].learned == learned]
        pairs.sort(key=lambda pair: -len(errors[pair]))
        return [
            Confusion(
                *pair,
                len(errors[pair]),
                [_example(given.items, row, answers[row][1]) for row in errors[pair][:EXAMPLES]],
            )
            for pair in pairs[:CONFUSIONS]
        ]

    page = TEMPLATES.get_template("evaluation.html").render(
        scores=scores,
        figures=figures(scores),
        classes=sorted(scores.per_class.items(), key=lambda c: (not c[1].learned, c[1].accuracy)),
        confusions=worst(learned=True),
        strangers=worst(learned=False),
    )
    write_text(path, page)


def _example(items: Items, row: int, confidence: float) -> Example:
    path, picture, jpeg = items.paths[row], items.picture(row, SIDE), None
    if picture is not None:
        picture = picture.convert("RGB")
        picture.info.clear()  # a photo's comment would be saved with it
        picture.save(buffer := BytesIO(), "JPEG", quality=85)
        jpeg = b64encode(buffer.getvalue()).decode()
    return Example("/".join(path.parts[-2:]) if path else f"input {row}", confidence, jpeg)
