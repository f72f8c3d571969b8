"""CSV files of paths and labels, and lists of class names, as people and spreadsheets save them."""

import codecs
import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lifelong.data.names import composed, is_text, spelling_key
from lifelong.data.sources.folders import IMAGE_SUFFIXES, Skipped, list_images, skipping
from lifelong.errors import InputError
from lifelong.text import csv_cell

SUFFIXES = (".csv", ".tsv", ".txt")
MAX_BYTES, MAX_LINES, MAX_COLUMNS = 2**26, 500_000, 16_384
SAMPLE_ROWS = 100  # from which the layout is worked out
_DELIMITERS = ",;\t| "
_LABEL_HEADS = (
    r"labels?",
    r"(class|label|category)(name)|class(es)?|category",
    r"species|target|tag|(class|label|category)(id|index)",
)
_PATH_HEAD = r"(image|img|photo|picture)?(file)?(path|name)?s?"

Row = tuple[int, list[str]]  # a line's number and its cells
Fit = tuple[int, ...]  # how well a layout explains the rows; more is better


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    first_line: int  # of the first image
    header: list[str]
    path: int  # the column
    base: Path  # what the paths are relative to
    sample: list[list[str]]


def listed_files(path: Path, skipped: Skipped) -> list[Path]:
    """The images that it lists, whatever its other columns hold."""
    text = _text(path)
    return [file for _, file, _ in _files(path, text, _layout(path, text), skipped)]


def labelled_files(
    path: Path, known: Collection[str], skipped: Skipped
) -> tuple[list[Path], list[str]]:
    text = _text(path)
    layout = _layout(path, text)
    column = _label_column(path, layout)
    headed = [place for place, cell in enumerate(layout.header) if cell]
    width = 1 + max(column, layout.path, *headed)
    files, names = [], []
    labels: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    for line, file, cells in _files(path, text, layout, skipped):
        where, name = f"{path}, line {line}", composed(_cell(cells, column))
        if any(cells[width:]):
            raise InputError(
                f"{where}: there are more cells than columns; quote a label that holds"
                f" {layout.delimiter!r}"
            )
        if not name or (_is_no_answer(name, layout.header) and name not in known):
            if skipped is None:
                raise InputError(f"{where}: {file} has no label")
            skipped[str(file)] = "has no label"
            continue
        if labels.setdefault(file, name) != name:
            raise InputError(f"{where}: {file} is labelled both {labels[file]!r} and {name!r}")
        # Typed labels slip, but `A` and `a` are two letters.
        twin = spellings.setdefault(spelling_key(name), name) if len(name) > 1 else name
        if twin != name and not (twin in known and name in known):
            raise InputError(f"{where}: {name!r} is spelt {twin!r} further up; use one spelling")
        files.append(file)
        names.append(name)
    return files, names


def listed_classes(path: Path) -> list[str]:
    """A name a line, or JSON. If all are numbered, the numbers give the order."""
    text = _text(path)
    if path.suffix.lower() == ".json":
        rows = _json_rows(path, text)
    elif path.suffix.lower() in (".csv", ".tsv"):
        delimiter = _stated_delimiter(text) or max(_DELIMITERS[:3], key=text.count)
        rows = [list(filter(None, cells)) for _, cells in _rows(path, text, delimiter)]
        heads = [row for row, cells in enumerate(rows[:5]) if any(map(_is_class_head, cells))]
        rows = rows[heads[0] + 1 :] if heads else rows
    else:
        lines = [line.strip() for line in io.StringIO(text, newline=None) if line.strip()]
        rows = [re.split(r"(?<=\d)[\s,;:]+", line, maxsplit=1) for line in lines]
        rows = rows if _by_number(rows) else [[line] for line in lines]
    if not (names := _by_number(rows)):
        if not rows or any(len(cells) != 1 for cells in rows):
            raise InputError(f"{path} must have one class name a line, alone or with its number")
        names = [cells[0] for cells in rows]
    return [composed(name) for name in names]


def _is_no_answer(label: str, header: list[str]) -> bool:
    """What `predict` says of a stranger is not a class to learn."""
    return "confidence" in header and label.strip("()") == "unknown"


def _is_class_head(cell: str) -> bool:
    return any(re.fullmatch(head, spelling_key(cell)) for head in (*_LABEL_HEADS[:2], "names?"))


def _json_rows(path: Path, text: str) -> list[list[str]]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error})") from None
    if isinstance(found, dict) and isinstance(pairs := found.get("id2label", found), dict):
        rows = [list(pair) for pair in pairs.items()]
    else:
        rows = [[name] for name in found] if isinstance(found, list) else [[None]]
    if not all(isinstance(cell, str | int) and is_text(str(cell)) for row in rows for cell in row):
        raise InputError(f"{path} must hold a list of class names, or map them to their numbers")
    # In ImageFolder's `class_to_idx` the names may be digits too; the number goes first.
    return [[str(cell) for cell in sorted(row, key=lambda c: isinstance(c, str))] for row in rows]


def _by_number(rows: list[list[str]]) -> list[str]:
    """The names in order, if the other of two columns counts from 0 or 1."""
    for column in (0, 1) if all(len(cells) == 2 for cells in rows) else ():
        names = {cells[column].lstrip("0") or "0": cells[1 - column] for cells in rows}
        for start in (0, 1):
            numbers = [str(start + place) for place in range(len(rows))]
            if names.keys() == set(numbers):
                return [names[number] for number in numbers]
    return []


def _text(path: Path) -> str:
    with skipping(path, None), path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or max(map(content.count, b"\r\n")) > MAX_LINES:
        raise InputError(f"{path} is over the limit of 64 MB or {MAX_LINES:,} lines; split it up")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Excel's plain "CSV" is in Windows' Western code page, where accented letters come singly.
    western = not (wide or content.startswith(codecs.BOM_UTF8) or _has_foreign_runs(content))
    for encoding in ["utf-16" if wide else "utf-8-sig"] + ["cp1252"] * western:
        with suppress(UnicodeError):
            if "\0" not in (text := content.decode(encoding)):
                return text
    raise InputError(f"{path} is not text in a known encoding; save it as CSV UTF-8")


def _has_foreign_runs(content: bytes) -> bool:
    """Another script's code page, or UTF-8 that is damaged elsewhere."""
    return bool(re.search(rb"[\x80-\xff]{3}|\xc3[\x80-\xbf]", content))


def _stated_delimiter(text: str) -> str | None:
    stated = re.match(r'"?sep=(.)', text)
    return stated[1] if stated else None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not blank."""

    def lines() -> Iterator[str]:
        cells = 0
        for number, line in enumerate(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text)):
            cells = line[0].count(delimiter) + (cells if number > done else 0)
            if cells > MAX_COLUMNS:
                raise csv.Error(f"over {MAX_COLUMNS:,} columns")
            yield "" if number == 0 and _stated_delimiter(text) else line[0]

    done = 0
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {done + 1}: this is not valid CSV ({error})") from None


def _layout(path: Path, text: str) -> _Layout:
    """The delimiter and the column that give the most image files."""
    layouts: list[tuple[Fit, _Layout]] = []
    faults = []
    for delimiter in _stated_delimiter(text) or _DELIMITERS:
        rows: list[Row] = []
        try:
            rows.extend(islice(_rows(path, text, delimiter), SAMPLE_ROWS))
        except InputError as fault:
            faults.append(fault)
        for base in (path.parent, Path()):  # `predict` prints paths from the working directory
            layouts += _candidates(rows, delimiter, base)
    if not layouts:
        raise faults[0] if faults else InputError(f"{path} has no column of paths to images")
    return max(layouts, key=lambda scored: scored[0])[1]


def _candidates(rows: list[Row], delimiter: str, base: Path) -> Iterator[tuple[Fit, _Layout]]:
    for column in range(min(64, max((len(cells) for _, cells in rows), default=0))):
        cells = [_cell(cells, column) for _, cells in rows]
        exist = [bool(cell) and _find(base, cell) is not None for cell in cells]
        like = [there or _has_image_suffix(cell) for cell, there in zip(cells, exist, strict=True)]
        if not any(like):
            continue
        first = like.index(True)
        named = [cells for _, cells in rows[:first] if len(cells) > 1 and _label_heads(cells)]
        header = (named or [[]])[-1]
        headed = bool(re.fullmatch(_PATH_HEAD, spelling_key(_cell(header, column)) or "-"))
        sample = [cells for _, cells in rows[first:]]
        score = sum(exist), sum(like), headed, any(cells[1:] for cells in sample)
        yield score, _Layout(delimiter, rows[first][0], header, column, base, sample)


def _label_heads(cells: list[str]) -> list[int]:
    """The columns whose heading is the likeliest for labels."""
    for head in _LABEL_HEADS:
        if found := [n for n, cell in enumerate(cells) if re.fullmatch(head, spelling_key(cell))]:
            return found
    return []


def _label_column(path: Path, layout: _Layout) -> int:
    filled = {column for cells in layout.sample for column, cell in enumerate(cells) if cell}
    columns = set(_label_heads(layout.header) or filled) - {layout.path}
    if not columns:
        raise InputError(f"{path} has no column of labels beside its paths")
    if len(columns) > 1:
        raise InputError(f"{path} has several columns that could be labels; head just one `label`")
    return columns.pop()


def _files(
    path: Path, text: str, layout: _Layout, skipped: Skipped
) -> Iterator[tuple[int, Path, list[str]]]:
    for line, cells in _rows(path, text, layout.delimiter):
        if line < layout.first_line or cells == layout.header:
            continue
        cell = _cell(cells, layout.path)
        if cell and (file := _find(layout.base, cell)):
            yield from ((line, image, cells) for image in list_images(file, skipped))
        elif skipped is None:
            cause = (
                f"there is no file {str(layout.base / cell)[:200]!r}" if cell else "it has no path"
            )
            raise InputError(f"{path}, line {line}: {cause}")
        else:
            skipped[str(layout.base / cell) if cell else f"{path}, line {line}"] = "is no file"


def _cell(cells: list[str], column: int) -> str:
    """Without the apostrophe that `predict` puts before what looks like a formula."""
    cell = cells[column] if column < len(cells) else ""
    return cell[1:] if cell.startswith("'") and csv_cell(cell[1:]) == cell else cell


def _has_image_suffix(cell: str) -> bool:
    return "." + cell.rpartition(".")[2].lower() in IMAGE_SUFFIXES and "." in cell


def _find(base: Path, cell: str) -> Path | None:
    """The sheet may come from a system with other slashes, or another way to store é."""
    slashed = cell.replace("\\", "/")
    forms = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
    # `predict` prints a name's bytes that are not UTF-8 as escapes.
    raw = re.sub(r"\\x([89a-f][0-9a-f])", lambda found: chr(0xDC00 + int(found[1], 16)), cell)
    utf8 = os.fsdecode(slashed.encode())  # where the locale has no such letters
    files = (base / name for name in dict.fromkeys((cell, slashed, *forms, raw, utf8)))
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113
