"""What several commands print."""

import json
import sys
from typing import Any

from lifelong.text import printable


def say(line: str) -> None:
    print(printable(line))


def note(line: str) -> None:
    """On stderr, where it cannot spoil a CSV or JSON."""
    print(printable(f"lifelong: {line}"), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def note_skipped(skipped: dict[str, str]) -> None:
    for name, why in skipped.items():
        note(f"skipped: {name} {why}")
    if skipped:
        note(f"skipped {len(skipped):,} unreadable file{'s' * (len(skipped) > 1)}")
