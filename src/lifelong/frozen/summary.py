"""All of the study's figures in one file, and as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lifelong.files import read_json, write_json, write_text
from lifelong.frozen.params import TIMINGS, Params, result_file

TITLES = {"gtsrb": "GTSRB", "cub200": "CUB", "cifar100": "CIFAR-100", "pacs": "PACS"}
LEARNERS = ("wide", "last_layer", "logistic")
Tree = dict[str, Any]


def main(params: Params) -> None:
    sets: Tree = {
        data: read_json(result_file("score", data)) | read_json(result_file("logistic", data))
        for data in params.run.sets
    }
    backbones: Tree = {name: {} for name in params.backbones}
    for data in params.run.compared_on:
        for name, own in read_json(result_file("backbones", data)).items():
            backbones[name] |= own
    write_json(Path("metrics/summary.json"), _rounded(sets | {"backbones": backbones}))
    parts = [*_heads(sets, params), *_backbones(backbones, params)]
    write_text(Path("metrics/tables.md"), "\n\n".join(parts) + "\n")


def _heads(sets: Tree, params: Params) -> Iterator[str]:
    dealing, scarcity = params.dealing, params.scarcity
    rows = [
        (f"Class by class in {dealing.folders} folders (PACS: by style)", "folders", "accuracy"),
        ("… mean confidence less accuracy", "folders", "overconfidence"),
        ("… calibration error", "folders", "calibration_error"),
        ("… known images that the 95% threshold keeps", "folders", "known_kept"),
        ("… AUROC for the last folder's classes, by familiarity", "folders", "familiarity_auroc"),
        ("… the same by confidence", "folders", "confidence_auroc"),
        (
            f"{dealing.batches} uneven batches and {dealing.singles} single images",
            "uneven",
            "accuracy",
        ),
        ("… mean confidence less accuracy", "uneven", "overconfidence"),
        ("All at once", "at_once", "accuracy"),
        ("… mean confidence less accuracy", "at_once", "overconfidence"),
    ]
    for count in scarcity.per_class:
        rows.append((f"{count} a class, at once", f"{count}_a_class", "accuracy"))
        rows.append(("… mean confidence less accuracy", f"{count}_a_class", "overconfidence"))
    rows.append((f"Every other class has {scarcity.small}, at once", "small_classes", "accuracy"))
    rows.append(("… on those classes", "small_classes", "accuracy_on_small"))

    def entry(own: Tree, cell: str, figure: str) -> str:
        values = (own[learner].get(cell, {}).get(figure) for learner in LEARNERS)
        return _entry(values, digits=3 if figure.endswith("auroc") else 1)

    yield (
        f"Test accuracy in %, on `{params.backbone}`: **the wide head** / the last layer alone /"
        " logistic regression on the last layer, which needs all images at once. Rows with a few"
        f" images a class are means of {scarcity.draws} draws."
    )
    counts = ("{train:,} / {test:,}".format(**own["images"]) for own in sets.values())
    yield _table(
        ["", *(TITLES[data] for data in sets)],
        ["Training / test images", *counts],
        *([title, *(entry(own, *key) for own in sets.values())] for title, *key in rows),
    )


def _backbones(backbones: Tree, params: Params) -> Iterator[str]:
    timings, limits, sets = read_json(TIMINGS), params.comparison, params.run.compared_on
    yield (
        f"Test accuracy in % at {params.size} pixels, with {limits.per_class or 'all'} images a"
        f" class and {limits.tests or 'all'} test images: **the wide head** / the last layer alone."
        f" Speeds are on {timings['hardware']}, without decoding. Licences are as timm lists them."
    )
    facts = ["Images a second", "Parameters", "Features", "Licence"]
    rows = (
        [
            f"`{name}`",
            *(_entry(own[data].values()) for data in sets),
            f"{timings['images_a_second'][name]:.0f}",
            f"{own['parameters'] / 1e6:.1f} M",
            f"{own['features']:,} / {own['last_layer_features']:,}",
            own["licence"] or "–",
        ]
        for name, own in backbones.items()
    )
    yield _table(["Backbone", *(TITLES[data] for data in sets), *facts], *rows)


def _entry(values: Iterable[float | None], digits: int = 1) -> str:
    texts = [f"{value:z.{digits}f}" for value in values if value is not None]
    return " / ".join([f"**{texts[0]}**", *texts[1:]]) if texts else "–"


def _table(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(own) for name, own in value.items()}
    return round(value, 3) if isinstance(value, float) else value
