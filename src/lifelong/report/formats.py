"""A table as plain data, and as Markdown, CSV, LaTeX and HTML with all text escaped."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from lifelong.text import csv_cell

NOT_RUN, NOT_APPLICABLE, TICK = "not run", "n/a", "✓"
LONG_TEXT = 36  # characters; a column with longer cells wraps
LATEX_ROWS_PER_PAGE = 30
LATEX_UPRIGHT_WIDTH = 120  # characters; a wider table would shrink past reading
LATEX_WRAPS_AT = {"number": 20, "text": 12, "long": 20}  # characters
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # or `\\` takes them as arguments
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "→": r"$\to$", TICK: r"$\surd$"}
)


@dataclass(frozen=True)
class Number:
    """A figure with its format. CSV gets the bare value, and the deviation as another column."""

    value: float
    spec: str = ".1f"
    deviation: float | None = None

    def __str__(self) -> str:
        text = format(self.value, self.spec).replace("-", "−")
        return text if self.deviation is None else f"{text} ± {self.deviation:{self.spec}}"


Cell = str | Number


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str]
    has_results: bool = True

    def columns(self) -> list[list[Cell]]:
        return [[row[index] for row in self.rows] for index in range(len(self.header))]

    def kinds(self) -> list[str]:
        """How each column is set: as "number", "long" text or short "text"."""
        return [
            "number"
            if any(isinstance(cell, Number) for cell in column)
            else ("long" if any(len(str(cell)) > LONG_TEXT for cell in column) else "text")
            for column in self.columns()
        ]


def one_line(cell: Cell) -> str:
    return " ".join(str(cell).split())


def csv_text(rows: Iterable[Sequence[str | float]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [csv_cell(one_line(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return buffer.getvalue()


def to_csv(table: Table) -> str:
    def bare(value: float | None) -> str | float:
        return "" if value is None else (int(value) if value % 1 == 0 else round(value, 4))

    columns: list[list[str | float]] = []
    for title, cells in zip(table.header, table.columns(), strict=True):
        columns.append([title, *(c if isinstance(c, str) else bare(c.value) for c in cells)])
        deviations = [None if isinstance(cell, str) else cell.deviation for cell in cells]
        if any(deviation is not None for deviation in deviations):
            columns.append([f"{title} std", *map(bare, deviations)])
    return csv_text(zip(*columns, strict=True))


def to_markdown(table: Table) -> str:
    def escape(cell: Cell) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(cell))

    rule = ["---:" if kind == "number" else "---" for kind in table.kinds()]
    rows = [map(escape, table.header), rule, *(map(escape, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([f"### {escape(table.title)}", grid, *map(escape, table.notes)]) + "\n"


def to_latex(table: Table) -> str:
    def escape(cell: Cell) -> str:
        return one_line(cell).translate(LATEX)

    def line(row: Sequence[Cell]) -> str:
        return " & ".join(map(escape, row)) + r" \\"

    specs, widths = "", _widths(table)
    sideways = len(table.rows) > LATEX_ROWS_PER_PAGE or sum(widths) > LATEX_UPRIGHT_WIDTH
    for kind, width in zip(table.kinds(), widths, strict=True):
        share = rf"\dimexpr{width / sum(widths):.3f}\linewidth-2\tabcolsep"
        side = "left" if kind == "number" else "right"
        specs += rf">{{\ragged{side}\arraybackslash}}p{{{share if sideways else f'{width / 2}em'}}}"
    caption = rf"\caption{{{escape(table.title)}}}"
    head = [r"\toprule", line(table.header), r"\midrule"]
    body = [*map(line, table.rows), r"\bottomrule"]
    notes = rf"\par\smallskip{{\footnotesize {escape(' '.join(table.notes))}\par}}"
    if sideways:
        lines = [r"% \usepackage{array,booktabs,longtable,lscape}", r"\begin{landscape}"]
        lines += [r"\scriptsize\setlength{\tabcolsep}{2pt}", rf"\begin{{longtable}}{{{specs}}}"]
        lines += [caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
        lines += [*body, r"\end{longtable}", notes, r"\end{landscape}"]
    else:
        lines = [r"% \usepackage{array,booktabs,graphicx}", r"\begin{table}", r"\centering"]
        lines += [r"\setlength{\tabcolsep}{3pt}", caption]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{specs}}}", *head, *body, r"\end{tabular}}"]
        lines += [notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _widths(table: Table) -> list[int]:
    """In characters, with one to spare. Headings and phrases wrap; numbers and words do not."""
    widths = []
    for title, cells, kind in zip(table.header, table.columns(), table.kinds(), strict=True):
        texts = [one_line(cell) for cell in cells]
        words = re.split(r"\s|(?<=\w-)", " ".join([title, *texts]))
        wanted = min(max(map(len, texts), default=0), LATEX_WRAPS_AT[kind])
        widths.append(1 + max([wanted, *map(len, words)]))
    return widths


def to_html(table: Table) -> str:
    kinds = table.kinds()

    def line(tag: str, row: Sequence[Cell]) -> str:
        cells = zip(kinds, (html.escape(str(cell)) for cell in row), strict=True)
        return f"<tr>{''.join(f'<{tag} class={kind}>{text}</{tag}>' for kind, text in cells)}</tr>"

    body = "\n".join(line("td", row) for row in table.rows)
    notes = "".join(f"<p class=note>{html.escape(note)}</p>" for note in table.notes)
    return (
        f"<details{' open' * table.has_results}><summary>{html.escape(table.title)}</summary>\n"
        f"<div class=scroll><table><thead>{line('th', table.header)}</thead>\n"
        f"<tbody>{body}</tbody></table></div>{notes}</details>"
    )


BY_SUFFIX: dict[str, Callable[[Table], str]] = {"md": to_markdown, "csv": to_csv, "tex": to_latex}
