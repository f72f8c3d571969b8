"""How a model did on labelled images, and what an update cost it."""

from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from lifelong.classifier.measures import Calibration
from lifelong.errors import InputError
from lifelong.text import some_of


@dataclass(frozen=True)
class Score:
    right: int
    images: int
    learned: bool  # false for a class that the model does not have; its images count as wrong

    @property
    def accuracy(self) -> float:
        return self.right / self.images


@dataclass(frozen=True)
class Familiarity:
    """How it tells images of known classes from the rest. None where those images are lacking."""

    auroc: float | None
    known_kept: float | None  # the share that the default threshold does not call unknown
    unknown_kept: float | None


@dataclass(frozen=True)
class Scores:
    """Two are equal if the same numbers of images were right."""

    per_class: dict[str, Score]
    calibration: Calibration | None = field(default=None, compare=False)  # on learned classes
    familiarity: Familiarity | None = field(default=None, compare=False)
    skipped: dict[str, str] = field(default_factory=dict, compare=False)  # unreadable files → why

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

    def as_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "images": self.images,
            "calibration": self.calibration and asdict(self.calibration),
            "familiarity": self.familiarity and asdict(self.familiarity),
            "skipped": self.skipped,
            "per_class": {
                name: {"accuracy": score.accuracy, **asdict(score)}
                for name, score in self.per_class.items()
            },
        }


@dataclass(frozen=True)
class Check:
    """The same images, scored on either side of an update."""

    before: Scores | None  # None for a model's first update
    after: Scores
    known: list[str]  # the classes before the update

    @property
    def checked(self) -> list[str]:
        return [name for name in self.known if name in self.after.per_class]

    @property
    def unchecked(self) -> list[str]:
        """The known classes that there were no images of."""
        return [name for name in self.known if name not in self.after.per_class]

    @property
    def drops(self) -> dict[str, float]:
        """The points lost by each class that got worse, the largest loss first."""
        lost = {name: self.drop([name]) for name in self.checked}
        return {n: lost[n] for n in sorted(lost, key=lambda name: -lost[name]) if lost[n] > 0}

    @property
    def old_drop(self) -> float:
        """The points lost over all images of the known classes; negative for a gain."""
        return self.drop(self.checked)

    def enforce(self, max_drop: float) -> None:
        """Raise `CheckFailed` if a class lost more points than that, or if none was checked."""
        if not 0 <= max_drop <= 100:
            raise InputError(f"the drop to allow must be 0 to 100 points, not {max_drop}")
        if self.known and not self.checked:
            raise CheckFailed("the check has no images of any known class; add some", self)
        if over := [f"{n} ({drop:.3g})" for n, drop in self.drops.items() if drop > max_drop]:
            raise CheckFailed(
                f"the update is refused; more than {max_drop:g} points were lost by"
                f" {some_of(over)}",
                self,
            )

    def summary(self) -> dict[str, Any]:
        """For the model's history: its size does not grow with the classes."""
        drops = self.drops
        return {
            "images": self.after.images,
            "accuracy_before": self.before and self.before.accuracy,
            "accuracy_after": self.after.accuracy,
            "old_drop": self.old_drop,
            "worst_drop": max(drops.values(), default=0.0),
            "classes_checked": len(self.checked),
            "classes_worse": len(drops),
            "classes_unchecked": len(self.unchecked),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "drops": self.drops,
            "old_drop": self.old_drop,
            "unchecked": self.unchecked,
            "before": self.before and self.before.as_json(),
            "after": self.after.as_json(),
        }

    def drop(self, names: list[str]) -> float:
        """From counts, so that 1 of 20 is exactly 5 points."""
        if not (self.before and names):
            return 0.0
        before, after = self.before.per_class, self.after.per_class
        lost = sum(before[name].right - after[name].right for name in names)
        return 100 * lost / sum(after[name].images for name in names)


class CheckFailed(InputError):
    """An update was refused for what it cost on the check images."""

    def __init__(self, message: str, check: Check) -> None:
        super().__init__(message)
        self.check = check

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can come back from a worker process."""
        return type(self), (str(self), self.check)
