"""A DataFrame with a title and notes, as Markdown, CSV and LaTeX with all text escaped."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jinja2
import pandas as pd

from lifelong.report.columns import COLUMNS, TICK, Column
from lifelong.text import csv_cell

LONG_TEXT = 36  # characters; a column with longer cells wraps
LATEX_LINES_PER_PAGE = 32
LATEX_UPRIGHT_WIDTH = 120  # characters; a wider table would shrink past reading
LATEX_WRAPS_AT = {"number": 20, "text": 15, "long": 20}  # characters
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # or `\\` takes them as arguments
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "→": r"$\to$", TICK: r"$\surd$"}
)
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lifelong.report"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    variable_start_string="<<",  # LaTeX is full of braces
    variable_end_string=">>",
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def one_line(text: str) -> str:
    return " ".join(text.split())


def _plain(value: Any, column: Column) -> Any:
    """A cell as text, or as a number in the column's unit."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value):
        return column.missing
    return one_line(value) if isinstance(value, str) else value * column.scale


def _printed(value: Any, deviation: Any, spec: str) -> str:
    if isinstance(value, str):
        return value
    text = format(value, spec).replace("-", "−")
    return text if isinstance(deviation, str) else f"{text} ± {deviation:{spec}}"


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    frame: pd.DataFrame  # its keys are those of COLUMNS, with `<key>_std` for a deviation
    notes: list[str]
    number: str = ""  # such as "Table 2"; LaTeX does its own numbering
    columns: Mapping[str, Column] = field(default_factory=dict)  # in place of those in COLUMNS
    constants: Mapping[str, str] = field(default_factory=dict)  # CSV has no title to say these

    @property
    def title(self) -> str:
        return f"{self.number}. {self.caption}" if self.number else self.caption

    def cells(self) -> Iterator[tuple[Column, list[Any], list[Any]]]:
        """Each column with its values and their deviations, which are "" where there is none."""
        for key in self.frame:
            if not key.endswith("_std"):
                column = self.columns.get(key) or COLUMNS.get(key) or Column(key)
                spread = self.frame.get(f"{key}_std", [None] * len(self.frame))
                deviations = ["" if pd.isna(each) else each * column.scale for each in spread]
                yield column, [_plain(value, column) for value in self.frame[key]], deviations

    @cached_property
    def text(self) -> pd.DataFrame:
        """The table as it is read."""
        columns = [
            pd.Series(
                [_printed(*cell, column.spec) for cell in zip(values, deviations, strict=True)],
                name=one_line(column.heading),
            )
            for column, values, deviations in self.cells()
        ]
        return pd.concat(columns, axis="columns")

    @cached_property
    def kinds(self) -> list[str]:
        """How each column is set: as a "number", as "long" text or as short "text"."""
        return [
            "number" if column.spec else "long" if max(map(len, values)) > LONG_TEXT else "text"
            for column, values, _ in self.cells()
        ]


def csv_text(frame: pd.DataFrame, places: int) -> str:
    """With bare numbers, and no text that a spreadsheet would take for a formula."""

    def cell(value: Any) -> str:
        if isinstance(value, str | bool):
            return csv_cell(one_line(str(value)))
        return f"{round(value, places):z.15g}"

    cells = frame.astype(object).map(cell, na_action="ignore").rename(columns=cell)
    return cells.to_csv(index=False, lineterminator="\n")


def to_csv(table: Table) -> str:
    columns = []
    for column, values, deviations in table.cells():
        columns.append(pd.Series(values, name=column.heading))
        if any(deviation != "" for deviation in deviations):
            columns.append(pd.Series(deviations, name=f"{column.heading} std"))
    return csv_text(pd.concat(columns, axis="columns").assign(**table.constants), places=4)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(text))


def to_markdown(table: Table) -> str:
    rule = ["---:" if kind == "number" else "---" for kind in table.kinds]
    rows = [table.text.columns, rule, *table.text.to_numpy()]
    grid = "\n".join(f"| {' | '.join(map(_markdown, row))} |" for row in rows)
    return "\n\n".join([f"### {_markdown(table.title)}", grid, *map(_markdown, table.notes)]) + "\n"


def _latex_width(cells: pd.Series, kind: str) -> int:
    """In characters, with one to spare. Headings and phrases wrap; numbers and words do not."""
    words = re.split(r"\s|(?<=\w-)", " ".join([cells.name, *cells]))
    return 1 + max(min(max(map(len, cells)), LATEX_WRAPS_AT[kind]), *map(len, words))


def to_latex(table: Table) -> str:
    widths = list(map(_latex_width, (cells for _, cells in table.text.items()), table.kinds))
    rows = [table.text.columns, *table.text.to_numpy()]
    header, *body = (" & ".join(cell.translate(LATEX) for cell in row) for row in rows)
    lines = sum(max(math.ceil(len(c) / w) for c, w in zip(r, widths, strict=True)) for r in rows)
    return TEMPLATES.get_template("table.tex").render(
        sideways=lines > LATEX_LINES_PER_PAGE or sum(widths) > LATEX_UPRIGHT_WIDTH,
        columns=list(zip(table.kinds, widths, strict=True)),
        total_width=sum(widths),
        caption=one_line(table.caption).translate(LATEX),
        label=re.sub(r"[^A-Za-z0-9_.-]", lambda found: f"+{ord(found[0]):x}", table.name),
        header=header,
        body=body,
        notes=one_line(" ".join(table.notes)).translate(LATEX),
    )


BY_SUFFIX: dict[str, Callable[[Table], str]] = {"md": to_markdown, "csv": to_csv, "tex": to_latex}
