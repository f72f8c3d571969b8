"""Accuracy by class, and its tables for the terminal."""

import re
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")


@dataclass(frozen=True)
class Score:
    right: int
    images: int
    learned: bool  # false for a class that the model does not have; its images count as wrong

    @property
    def accuracy(self) -> float:
        return self.right / self.images


@dataclass(frozen=True)
class Scores:
    per_class: dict[str, Score]

    @property
    def images(self) -> int:
        return sum(score.images for score in self.per_class.values())

    @property
    def accuracy(self) -> float:
        return sum(score.right for score in self.per_class.values()) / self.images

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes."""
        return fmean(score.accuracy for score in self.per_class.values())

    def worse_than(self, before: "Scores") -> list[str]:
        """The classes that lost accuracy on the same images, the largest loss first."""
        changes = {n: s.accuracy - before.per_class[n].accuracy for n, s in self.per_class.items()}
        return sorted((name for name in changes if changes[name] < 0), key=changes.__getitem__)

    def as_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "images": self.images,
            "per_class": {
                name: {"accuracy": score.accuracy, **asdict(score)}
                for name, score in self.per_class.items()
            },
        }


def table(columns: dict[str, Scores]) -> str:
    """A row per class, and a column for each scoring of the same images."""
    first = next(iter(columns.values()))
    rows = [["class", "images", *columns]]
    for name, score in first.per_class.items():
        own = [scores.per_class[name] for scores in columns.values()]
        cells = [f"{each.accuracy:.1%}" if each.learned else "not learned" for each in own]
        rows.append([printable(name), str(score.images), *cells])
    rows.append(["all images", str(first.images), *(f"{s.accuracy:.1%}" for s in columns.values())])
    width = max(len(row[0]) for row in rows)
    return "\n".join(row[0].ljust(width) + "".join(c.rjust(13) for c in row[1:]) for row in rows)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
