"""Scores, checks and a model's description as text for the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from lifelong.classifier.options import KEEP
from lifelong.classifier.scores import Check, Scores
from lifelong.text import printable, some_of


def table(columns: dict[str, Scores]) -> str:
    """A row per class, and a column for each scoring of the same images."""
    first = next(iter(columns.values()))
    rows = [["class", "images", *columns]]
    for name, score in first.per_class.items():
        own = [scores.per_class[name] for scores in columns.values()]
        cells = [f"{each.accuracy:.1%}" if each.learned else "not learned" for each in own]
        rows.append([name, str(score.images), *cells])
    rows.append(["all images", str(first.images), *(f"{s.accuracy:.1%}" for s in columns.values())])
    return _aligned(rows)


def figures(scores: Scores) -> Iterator[tuple[str, str]]:
    """What there is to say beside accuracy."""
    if honesty := scores.calibration:
        yield "mean confidence on learned classes", f"{honesty.confidence:.1%}"
        yield "mean confidence less accuracy", f"{100 * honesty.overconfidence:+.1f} points"
        yield "expected calibration error", f"{100 * honesty.expected_error:.1f} points"
    if told := scores.familiarity:
        if told.auroc is not None:
            yield "AUROC of familiarity, learned against not", f"{told.auroc:.3f}"
        for group, kept in (("learned", told.known_kept), ("other", told.unknown_kept)):
            if kept is not None:
                yield f"images of {group} classes kept at --keep {KEEP}", f"{kept:.1%}"


def scores_text(scores: Scores) -> str:
    """The accuracy over all images comes last."""
    beside = list(figures(scores))
    return (_aligned(beside) + "\n\n" if beside else "") + table({"accuracy": scores})


def check_text(check: Check) -> str:
    before = {"before": check.before} if check.before else {}
    lines = []
    if check.unchecked:
        lines.append(f"unchecked, for want of images: {', '.join(check.unchecked)}")
    if drops := check.drops:
        lines.append(f"got worse: {', '.join(drops)}")
    elif check.checked:
        lines.append("no checked class got worse" if check.unchecked else "no class got worse")
    return "\n".join([table(before | {"after": check.after}), *map(printable, lines)])


def info_text(info: dict[str, Any]) -> str:
    backbone = {key: value for key, value in info["backbone"].items() if value}
    lines = [
        f"backbone: {backbone.pop('name')}",
        *(f"  {key}: {_plain(value)}" for key, value in backbone.items()),
        f"method: {info['method']}",
        f"can learn on: {'yes' if info['can_learn'] else 'no'}",
        *(f"{number}. {_update(own)}" for number, own in enumerate(info["updates"], 1)),
    ]
    counts = [(name, str(images or "-")) for name, images in info["classes"].items()]
    return "\n".join([*map(printable, lines), "", _aligned([("class", "images"), *counts])])


def _plain(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _update(update: dict[str, Any]) -> str:
    parts = [update["action"] + (f" by {update['method']}" if update["method"] else "")]
    if update["images"]:
        parts.append(f"{update['images']:,} image{'s' * (update['images'] > 1)}")
    if update["fingerprint"]:
        parts.append(f"fingerprint {update['fingerprint']}")
    if update["classes"]:
        parts.append(f"classes {some_of(update['classes'], update['class_count'])}")
    if check := update["check"]:
        parts.append(
            f"{check['accuracy_after']:.1%} right on {check['images']:,} check images, with"
            f" {check['classes_checked']} old classes checked, {check['classes_unchecked']}"
            f" unchecked and {check['classes_worse']} worse"
            + f" by up to {check['worst_drop']:.1f} points"
            * bool(check["classes_worse"])
        )
    return "; ".join(parts)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    names = [printable(row[0]) for row in rows]
    width = max(map(len, names))
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(13) for cell in row[1:])
        for name, row in zip(names, rows, strict=True)
    )
