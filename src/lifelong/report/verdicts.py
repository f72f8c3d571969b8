"""What a difference between paired seeds allows one to conclude."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Self

from scipy.special import stdtrit

from lifelong.report.study import Benchmark

HOLDS, FAILS, NOT_REPRODUCED = "holds", "does not hold", "not reproduced"
UNSURE, UNTESTED = "cannot tell", "not tested"


def tally(verdicts: Iterable[str]) -> str:
    counts = Counter(verdicts)
    order = (HOLDS, NOT_REPRODUCED, FAILS, UNSURE, UNTESTED)
    return ", ".join(f"{verdict} ({counts[verdict]})" for verdict in order if counts[verdict])


@dataclass(frozen=True)
class Difference:
    """A lead in points, one value for each seed that both sides were run with."""

    points: list[float]

    @classmethod
    def paired(cls, winner: dict[int, float], rival: dict[int, float]) -> Self:
        # Rounded so that float noise cannot turn a tie into a lead.
        return cls([round(100 * (winner[s] - rival[s]), 9) for s in winner if s in rival])

    @classmethod
    def between(cls, on: Benchmark, winner: str, rival: str, measure: str = "accuracy") -> Self:
        """With no rival, the winner's lead over zero."""
        scores = on.by_seed(winner, measure)
        return cls.paired(scores, on.by_seed(rival, measure) if rival else dict.fromkeys(scores, 0))

    @property
    def mean(self) -> float:
        return fmean(self.points)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The two-sided 95% t-interval of the mean. One seed has none."""
        seeds = len(self.points)
        if seeds < 2:
            return None
        half = float(stdtrit(seeds - 1, 0.975)) * stdev(self.points) / seeds**0.5
        return self.mean - half, self.mean + half

    def cells(self) -> dict[str, float | None]:
        low, high = self.interval or (None, None)
        lead, seeds = (self.mean, len(self.points)) if self.points else (None, None)
        return {"lead": lead, "low": low, "high": high, "paired_seeds": seeds}

    def verdict(self, slack: float = 0, printed: float | None = None) -> str:
        """Whether the true lead exceeds `-slack`, or else whether it can be the `printed` one.

        An interval that merely includes zero never shows that two things are alike: that takes a
        stated slack, and the whole interval above it.
        """
        if not self.points:
            return UNTESTED
        if self.interval is None:
            return UNSURE
        low, high = self.interval
        if low > -slack:
            return HOLDS
        if high <= -slack:
            return FAILS
        return UNSURE if printed is None or low <= printed <= high else NOT_REPRODUCED
