"""Read tables as spreadsheets and people save them; write CSV that holds no formula."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from whytree import limits
from whytree.data.binary_tables import read_parquet, read_sheets
from whytree.data.formats import first_bytes
from whytree.data.text import read_text
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.names import listed

# Those that cannot be read are here so that they are refused as tables, with the way out.
BINARY_TABLE_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".xls", ".xlsb", ".ods", ".numbers")
TABLE_SUFFIXES = (".csv", ".tsv", *BINARY_TABLE_SUFFIXES)
CLASS_COLUMNS = (
    *("class name", "label name", "label", "class", "category"),
    *("species", "labels", "classes", "target"),
)
SPLIT_COLUMNS = ("split", "subset", "partition")

# In order of preference: where two split a file equally well, the comma is part of the text.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_ROWS = 200
_HEADER_WITHIN = 20
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# Leading apostrophes count too, so that a guarded cell can be told from one that began with one.
_FORMULA = re.compile(r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Row(NamedTuple):
    """The cells of a row, without surrounding space or empty cells at the end."""

    line: int
    cells: tuple[str, ...]

    def get(self, column: int | None) -> str:
        """Return a cell; empty if the row is short or the table has no such column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """The rows of a file that are not blank, all as text.

    `named` says whether `header` holds a name that the caller expected. If not, it is just the
    first row of full width, and may be data. `titles` are the rows above it.
    """

    path: Path
    titles: list[Row]
    header: Row
    rows: list[Row]
    named: bool
    unit: str = "line"
    separator: str = ","

    def column(self, names: Iterable[str]) -> int | None:
        """Return the column with the first of these names, whatever its case and punctuation."""
        keys = [column_key(cell) for cell in self.header.cells]
        for key in map(column_key, names):
            if keys.count(key) > 1:
                raise self.error(self.header, f"two columns are named {key!r}. Rename one.")
            if key in keys:
                return keys.index(key)
        return None

    def values(self, column: int | None) -> list[str]:
        """Return a column's cells."""
        return [row.get(column) for row in self.rows]

    def body(self) -> Iterator[Row]:
        """Yield the rows under the header, refusing any with cells that no column accounts for."""
        for row in self.rows:
            if len(row.cells) > len(self.header.cells):
                raise self.error(
                    row,
                    f"{len(row.cells)} cells under a header of {len(self.header.cells)}. "
                    "Name every column, and put text that holds the separator in quotes.",
                )
            if row.cells != self.header.cells:  # Joined files repeat their header.
                yield row

    def place(self, row: Row) -> str:
        return f"{self.path}, {self.unit} {row.line}"

    def error(self, row: Row, problem: str) -> WhytreeError:
        return WhytreeError(f"{self.place(row)}: {problem}")


def column_key(name: str) -> str:
    """Return what is left of a column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def read_table(
    path: PathLike, expected: Collection[str] = (), *, most_lines: int = limits.MAX_LINES
) -> Table:
    """Read a table, finding its separator and header; `expected` column names help with both."""
    path, start, keys = Path(path), first_bytes(path), set(map(column_key, expected))
    if start.startswith(b"PK\x03\x04"):
        return _from_sheets(path, read_sheets(path), keys)
    if start.startswith(b"PAR1"):
        return _from_sheets(path, {"": read_parquet(path)}, keys)
    text = read_text(path, most_lines=most_lines, keep_line_ends=True)
    if hint := _SEPARATOR_HINT.match(text):
        text, separator = text[hint.end() :], hint[1]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _fit(text, separator, keys))
    rows: list[Row] = []
    try:
        rows.extend(_parse(text, separator))
        # A quote that is never closed swallows the rows after it; only `strict` notices.
        if any("\n" in cell or "\r" in cell for row in rows for cell in row.cells):
            rows.clear()
            rows.extend(_parse(text, separator, strict=True))
    except csv.Error:
        raise WhytreeError(
            f"{path}, line {rows[-1].line + 1 if rows else 1} or soon after: a quote is not "
            "closed, or a cell is far too long. Correct the cell."
        ) from None
    return replace(_table(path, rows, keys), separator=separator)


def _from_sheets(path: Path, sheets: dict[str, list[list[str]]], keys: set[str]) -> Table:
    """Read the sheet that has the most expected names."""
    filled = {
        name: rows for name, cells in sheets.items() if (rows := list(_rows(enumerate(cells, 1))))
    }
    matches = {name: _find_header(rows[:_SAMPLE_ROWS], keys)[1] for name, rows in filled.items()}
    best = max(matches, key=matches.__getitem__, default="")
    if len(alike := [repr(name) for name in filled if matches[name] == matches[best] > 0]) > 1:
        raise WhytreeError(f"{path}: the sheets {listed(alike)} each hold a table. Keep just one.")
    if others := [repr(name) for name in filled if name != best]:
        warn(
            f"{path}: read the sheet {best!r}, and not {listed(others)}. "
            "To use another, move its rows there."
        )
    return replace(_table(path, filled.get(best, []), keys), unit="row")


def _table(path: Path, rows: list[Row], keys: set[str]) -> Table:
    if not rows:
        raise WhytreeError(f"{path} is empty. Check that it is the right file.")
    position, matches = _find_header(rows[:_SAMPLE_ROWS], keys)
    return Table(path, rows[:position], rows[position], rows[position + 1 :], matches > 0)


def _fit(text: str, separator: str, keys: set[str]) -> tuple[int, float, bool]:
    """Rate a separator by the expected names it reveals, then by how evenly it splits rows."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(itertools.islice(_parse(text[:1_000_000], separator), _SAMPLE_ROWS))
    position, matches = _find_header(rows, keys)
    widths = [len(row.cells) for row in rows[position:]]
    if matches:
        evenness = sum(width <= widths[0] for width in widths) / len(widths)
    else:
        split = Counter(width for width in widths if width > 1)
        evenness = max(split.values(), default=0) / max(len(rows), 1)
    # The last resort is a separator that pads a single column, as spreadsheets do.
    pads = f"{separator}\n" in text or f"{separator}\r" in text
    return matches, evenness if evenness >= 0.5 else 0, pads


def _find_header(rows: list[Row], keys: set[str]) -> tuple[int, int]:
    """Return the header's position and how many expected names it holds."""
    if not rows:
        return 0, 0
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    matches = [
        # A title such as "Labels" is too narrow to be the header, unless it is on top of a list.
        len(keys & set(map(column_key, row.cells))) if len(row.cells) >= min(width, 2) else 0
        for row in rows[:_HEADER_WITHIN]
    ]
    if max(matches):
        return matches.index(max(matches)), max(matches)
    return next(index for index, row in enumerate(rows) if len(row.cells) >= width), 0


def _parse(text: str, separator: str, strict: bool = False) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    first_lines = (reader.line_num + 1 for _ in itertools.count())
    return _rows(zip(first_lines, reader, strict=False))


def _rows(numbered: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    for line, raw_cells in numbered:
        # Nobody types a carriage return, so one at a cell's end belongs to a file's name.
        cells = [cell if cell.endswith("\r") else cell.strip() for cell in raw_cells]
        if "'" in "".join(cells):
            cells = list(map(_unguard, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, tuple(cells))


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _guard(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = "" if cell is None else str(cell)
    is_number = isinstance(cell, int | float) or _NUMBER.fullmatch(text)
    return f"'{text}" if _FORMULA.match(text) and not is_number else text


def csv_line(row: Iterable[object], separator: str = ",") -> str:
    """Return a line that holds no formula. `read_table` takes the apostrophes off again."""
    # Python quotes a carriage return only if it is part of the line's end, as by default.
    csv.writer(line := io.StringIO(), delimiter=separator).writerow(map(_guard, row))
    return line.getvalue().removesuffix("\r\n") + "\n"
