"""Keeping users' text as text in the formats that would otherwise run it."""

import re
from collections.abc import Sequence

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
NAMES_SHOWN = 10
FORMULA_STARTS = ("=", "+", "-", "@")


def csv_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Quoting is still the job of `csv.writer`. Numbers should not pass through here.
    """
    is_formula = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if is_formula else text


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], encodable(text))


def encodable(text: str) -> str:
    r"""Valid as UTF-8: a file name's byte that is not, such as Latin-1's é, becomes `\xe9`."""
    return re.sub(r"[\udc80-\udcff]", lambda found: f"\\x{ord(found[0]) - 0xDC00:x}", text)


def some_of(names: Sequence[str], total: int = 0) -> str:
    """`total` is how many there are, if these are only the first."""
    more = max(total, len(names)) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)
