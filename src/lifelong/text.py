"""Keeping users' text as text in the formats that would otherwise run it."""

FORMULA_STARTS = ("=", "+", "-", "@")


def csv_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Quoting is still the job of `csv.writer`. Numbers should not pass through here.
    """
    is_formula = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if is_formula else text
