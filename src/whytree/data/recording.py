"""Write marks into a table, leaving all else in it as its owner left it."""

import csv
import functools
import io
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import filelock

from whytree.data.concept_labels import find_columns, find_header, read_cell, row_key
from whytree.data.documents import DOCUMENT_SUFFIXES
from whytree.data.formats import suffix_of
from whytree.data.tables import BINARY_TABLE_SUFFIXES, guard, parse_table
from whytree.data.text import is_blank, read_text
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable, write_atomically
from whytree.names import folded

Answer: TypeAlias = Literal["yes", "no", "?", ""]
"""The question mark stands for "cannot tell", and the empty answer clears a mark."""

_NOT_WRITTEN = (*DOCUMENT_SUFFIXES, *BINARY_TABLE_SUFFIXES)
_SECONDS_TO_WAIT_FOR_A_WRITER = 30


def record_marks(
    path: PathLike, marks: Iterable[tuple[str, str, Answer]], by_model: bool = False
) -> None:
    """Write answers for (image, concept), adding the file, rows and columns that they need.

    A model's answer never replaces a person's. Safe to call from many threads and processes.
    """
    with _editing(Path(path)) as sheet:
        for image, concept, answer in marks:
            if answer not in get_args(Answer):
                raise WhytreeError(f"{answer!r} is not a mark. Answer yes, no or ?.")
            sheet.mark(image, concept, answer, by_model)


def rename_concept(path: PathLike, old: str, new: str) -> None:
    """Give a concept's column a new name. A concept that has no column needs no change."""
    with _editing(Path(path)) as sheet:
        sheet.rename(old, new)


def check_recordable(path: PathLike) -> None:
    """Refuse a file that marks cannot be written to, before anyone is asked for them."""
    if suffix_of(path) in _NOT_WRITTEN:
        raise WhytreeError(
            f"{path}: marks are written only to CSV and TSV files. Save it as CSV, and give that."
        )
    check_writable(path)


class _Sheet:
    """Every cell of a marks file as it is written, with the rows and columns found by name."""

    def __init__(self, path: Path) -> None:
        self.changed = False
        self._path = path
        raw = path.read_bytes() if path.exists() and not is_blank(path) else b""
        text = read_text(path) if raw else "image\n"
        self._line_end = "\r\n" if b"\r" in raw.partition(b"\n")[0] else "\n"
        self._encoding: str = json.detect_encoding(raw)
        if self._encoding == "utf-8" and "\ufffd" in raw.decode(errors="replace"):
            self._encoding = "cp1252"
        table = find_header(functools.partial(parse_table, text, path))
        self._separator = table.separator
        if len(table.header.cells) == 1 and table.separator not in text:  # Nothing to go by.
            self._separator = "\t" if suffix_of(path) == ".tsv" else ","
        reader = csv.reader(io.StringIO(text), delimiter=self._separator, skipinitialspace=True)
        self._lines = dict(zip((reader.line_num + 1 for _ in count()), reader, strict=False))
        self._header_line = table.header.line
        self._header = self._lines[table.header.line]
        rows = list(table.body())
        self._key, columns = find_columns(table, rows)
        self._rows, self._columns = defaultdict(list), defaultdict(list)
        for row in rows:
            self._rows[row_key(row.get(self._key))].append(row.line)
        for column in columns:
            self._columns[folded(table.header.get(column))].append(column)
        # Files that were joined repeat their header, and readers know it by its being the same.
        repeats = (row.line for row in table.rows if row.cells == table.header.cells)
        self._lines.update(dict.fromkeys(repeats, self._header))
        self._last_line = max(self._lines)

    def mark(self, image: str, concept: str, answer: Answer, by_model: bool) -> None:
        lines, columns = self._rows[row_key(image)], self._columns[folded(concept)]
        if answer and not columns:
            self._header.append(self._written(concept))
            columns.append(len(self._header) - 1)
        if answer and not lines:
            self._last_line += 1
            self._lines[self._last_line] = [""] * self._key + [self._written(image)]
            lines.append(self._last_line)
        places = [(line, column) for line in lines for column in columns]
        # Reading the cells first refuses to write over a remark.
        before = [
            read_cell(self._cells(line)[column], f"{self._path}, line {line}", concept)
            for line, column in places
        ]
        if by_model and any(cell.by_person for cell in before):
            return
        for line, column in places:
            self._cells(line)[column] = f"{answer} (model)" if by_model and answer else answer
            self.changed = True

    def rename(self, old: str, new: str) -> None:
        columns = self._columns[folded(old)]
        if columns and folded(new) != folded(old) and self._columns[folded(new)]:
            raise WhytreeError(f"{self._path}: already has a column {new!r}. Choose another name.")
        for column in columns:
            self._header[column] = self._written(new)
            self.changed = True

    def content(self) -> bytes:
        stream = io.StringIO()
        csv.writer(stream, delimiter=self._separator, lineterminator="\n").writerows(
            self._cells(line) if cells and line > self._header_line else cells
            for line, cells in self._lines.items()
        )
        text = stream.getvalue().replace("\n", self._line_end)
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:
            return text.encode("utf-8-sig", "backslashreplace")

    def _cells(self, line: int) -> list[str]:
        """Return a row, filled up to the header's width."""
        cells = self._lines[line]
        cells += [""] * (len(self._header) - len(cells))
        return cells

    def _written(self, name: str) -> str:
        if not name.strip():
            raise WhytreeError(f"{self._path}: an image or a concept has no name. Give it one.")
        return str(guard(name.strip()))


@contextmanager
def _editing(path: Path) -> Iterator[_Sheet]:
    check_recordable(path)
    with _locked(path):
        sheet = _Sheet(path)
        yield sheet
        if sheet.changed:
            write_atomically(path, sheet.content())


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    target = Path(os.path.realpath(path))
    lock_file = target.with_name(f".{target.name}.lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock_file).acquire(_SECONDS_TO_WAIT_FOR_A_WRITER)
        except NotImplementedError:  # The file system has no `flock`.
            soft = filelock.SoftFileLock(lock_file.with_suffix(".held"))
            held = soft.acquire(_SECONDS_TO_WAIT_FOR_A_WRITER)
    except filelock.Timeout as error:
        raise WhytreeError(
            f"{path}: another program is writing marks to it. Stop that program, or if there is "
            f"none, delete {error.lock_file}."
        ) from None
    except OSError as error:
        raise WhytreeError(
            f"{path}: cannot be locked for writing ({error.strerror}). Choose another place."
        ) from None
    with held:
        yield
