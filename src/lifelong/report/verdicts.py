"""What a difference between paired seeds allows one to conclude."""

from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

HOLDS, FAILS, UNSURE, UNTESTED = "holds", "does not hold", "cannot tell", "not tested"


@dataclass(frozen=True)
class Difference:
    """A lead in points, one value for each seed that both sides were run with."""

    points: list[float]

    @classmethod
    def paired(cls, winner: dict[int, float], rival: dict[int, float]) -> "Difference":
        # Rounded so that float noise cannot turn a tie into a lead.
        return cls([round(100 * (winner[s] - rival[s]), 9) for s in winner if s in rival])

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

    def verdict(self, slack: float = 0) -> str:
        """Whether the true lead exceeds `-slack`.

        An interval that merely includes zero never shows that two things are alike: that takes a
        stated slack, and the whole interval above it.
        """
        if not self.points:
            return UNTESTED
        if self.interval is None:
            return UNSURE
        low, high = self.interval
        return HOLDS if low > -slack else FAILS if high <= -slack else UNSURE
