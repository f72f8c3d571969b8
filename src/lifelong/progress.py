"""Progress of long work on stderr: a bar on a terminal, an occasional line in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import monotonic
from typing import Any, Protocol

BAR_DELAY, FIRST_LINE, BETWEEN_LINES = 2, 10, 30  # seconds


class Meter(Protocol):
    def update(self, count: int, /) -> Any: ...


@contextmanager
def progress(total: int | None, unit: str, what: str) -> Iterator[Meter]:
    """Call `update(count)` as `unit`s get done. Short work shows nothing."""
    if sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        scaled = unit == "byte"
        with tqdm(
            total=total, unit=unit, desc=what, unit_scale=scaled, delay=BAR_DELAY, leave=False
        ) as bar:
            yield bar
    else:
        yield _Log(total, unit, what)


class _Log:
    def __init__(self, total: int | None, unit: str, what: str) -> None:
        self.total, self.unit, self.what = total, unit, what
        self.done, self.start = 0, monotonic()
        self.due = self.start + FIRST_LINE

    def update(self, count: int) -> None:
        self.done += count
        if (now := monotonic()) < self.due or not sys.stderr:
            return
        self.due, spent = now + BETWEEN_LINES, now - self.start
        of_total = f" of {self.total:,}" if self.total else ""
        line = f"{self.what}: {self.done:,}{of_total} {self.unit}s in {_clock(spent)}"
        if self.total and 0 < self.done < self.total:
            line += f", about {_clock(spent * (self.total / self.done - 1))} left"
        with suppress(OSError):  # a full log is no reason to lose the work
            print(line, file=sys.stderr, flush=True)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
