"""Writing answers into the user's table, whose other rows and columns stay as they are."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from whytree.data.documents import DOCUMENT_SUFFIXES
from whytree.data.formats import suffix_of
from whytree.data.image_set import VECTOR_KEY, ImageSet
from whytree.data.tables import BINARY_TABLE_SUFFIXES, Row, Table, csv_line
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable, locked, write_atomically
from whytree.marks.cells import Answer, Cell, Place, as_cell, read_cell
from whytree.marks.keys import KeyFinder
from whytree.marks.marks import Marks
from whytree.marks.table import (
    HASH_COLUMN,
    MarksTable,
    find_columns,
    from_table,
    is_new,
    read_cells,
)
from whytree.names import folded

_SECONDS_TO_WAIT_FOR_A_WRITER = 30


class Mark(NamedTuple):
    """One question, with its answer if it has one."""

    picture: int
    """The image's row in its set."""
    concept: str
    answer: Answer = ""
    by_model: bool = False
    checked: bool = False
    places: tuple[Place, ...] = ()

    def __str__(self) -> str:
        """As a cell of the table."""
        cell = as_cell(self.answer) or Cell()
        return str(cell._replace(by_model=self.by_model, checked=self.checked, places=self.places))


def check_recordable(path: PathLike) -> None:
    """Refuse a file that marks cannot be written to, before anyone is asked for them."""
    if suffix_of(path) in (*DOCUMENT_SUFFIXES, *BINARY_TABLE_SUFFIXES):
        raise WhytreeError(
            f"{path}: marks are written only to CSV and TSV files. Save it as CSV, and give that."
        )
    check_writable(path)


@contextmanager
def editing(path: PathLike, images: ImageSet) -> Iterator["Sheet"]:
    """Yield the table to change, and then write it. Safe from many threads and processes."""
    check_recordable(path)
    holder = "another program is writing marks to it. Stop that program."
    with locked(path, _SECONDS_TO_WAIT_FOR_A_WRITER, holder):
        sheet = Sheet(Path(path), images)
        yield sheet
        if sheet.changed:
            write_atomically(path, sheet.content())


class Sheet:
    """The cells of a marks table, with its rows found by content key and its columns by concept."""

    def __init__(self, path: Path, images: ImageSet) -> None:
        self._images, self._finder = images, KeyFinder(path, images)
        self._table = Table(path, [], Row(1, ("image",)), [], named=True)
        if not is_new(path):
            self._table = read_cells(path)
        body = list(self._table.body())
        self._name, concepts, self._sha256 = find_columns(self._table, body)
        self._header = {
            c: name for c, name in enumerate(self._table.header.cells) if c != self._sha256
        }
        self._columns: dict[str, list[int]] = defaultdict(list)
        for column in concepts:
            self._columns[folded(self._header[column])].append(column)
        self._rows: list[tuple[str, dict[int, str]]] = []
        self._rows_of: dict[str, list[dict[int, str]]] = defaultdict(list)
        for row in body:
            key = self._finder.key_of(row.get(self._name), row.get(self._sha256).lower())
            self._add_row(key or "", dict(enumerate(row.cells)))
        self.row_of = {key: row for row, key in enumerate(images.keys)}
        """Each image's place in its set, by its key."""
        self.hashed = {row.get(self._sha256) for row in body}
        """The keys of the rows that whytree wrote, unlike any that were added by hand."""
        self.changed = False

    @property
    def listed(self) -> set[str]:
        """The keys of the images that have a row."""
        return {key for key, _ in self._rows if key in self.row_of}

    def has_column(self, concept: str) -> bool:
        return bool(self._columns[folded(concept)])

    def cell(self, key: str, concept: str) -> Cell:
        """What counts of an image's cells for a concept, of which it may have several."""
        where = f"{self._table.path}, the row of {self._images.ids[self.row_of[key]]}"
        cells = (
            read_cell(row.get(column, ""), where, concept)
            for row in self._rows_of[key]
            for column in self._columns[folded(concept)]
        )
        return max(cells, key=lambda cell: cell.authority, default=Cell())

    def put(self, key: str, concept: str, text: str) -> None:
        """Write a cell, adding the row and the column that it needs."""
        self.cell(key, concept)  # This refuses to write over a remark.
        columns = self._columns[folded(concept)]
        if text and not columns:
            columns.append(max([*self._header, len(self._table.header.cells)]) + 1)
            self._header[columns[0]] = concept.strip()
        if text:
            self.add_row(key)
        for row in self._rows_of[key]:
            row |= dict.fromkeys(columns, text)
            self.changed = True

    def add_row(self, key: str) -> None:
        """Give an image a blank row, unless it has one."""
        if not self._rows_of[key]:
            self._add_row(key, {self._name: self._finder.name_of(self.row_of[key])})
            self.changed = True

    def record(self, marks: Iterable[Mark]) -> None:
        """Write answers. A model's never replaces a person's."""
        for mark in marks:
            key = self._images.keys[mark.picture]
            if not (mark.by_model and self.cell(key, mark.concept).by_person):
                self.put(key, mark.concept, str(mark))

    def adopt(self, held: Marks | None, *, always: bool = False) -> None:
        """Add a model's marks to a table that whytree has not written yet, or `always`.

        A refit takes the table in the place of the model's marks, so it must have them all.
        """
        if held is None or (self._sha256 is not None and not always):
            return
        marks = held.on(self._images, with_labels=True)
        for row, column in np.argwhere(marks.answered & ~marks.by_class).tolist():
            key, concept = self._images.keys[row], marks.concepts[column]
            if not self.cell(key, concept).answered:
                self.put(key, concept, str(marks.cell(row, column)))

    def rename(self, old: str, new: str) -> None:
        """Give a concept's column a new name. A concept that has no column needs no change."""
        columns = self._columns.pop(folded(old), [])
        if columns and self.has_column(new):
            raise WhytreeError(
                f"{self._table.path}: already has a column {new!r}. Choose another name."
            )
        self._header |= dict.fromkeys(columns, new)
        self._columns[folded(new)] += columns
        self.changed |= bool(columns)

    def copy(self) -> Self:
        unchanging = (self._images, self._finder, self._table, self.row_of)
        return copy.deepcopy(self, {id(one): one for one in unchanging})

    def table(self) -> MarksTable:
        """What `read_marks` will find in the file, once it is written."""
        header, *rows = (Row(*one) for one in enumerate(self._lines(), self._table.header.line))
        return from_table(replace(self._table, header=header, rows=rows))

    def content(self) -> bytes:
        separator = self._table.separator
        if len(self._table.header.cells) == 1:  # There is no separator to go by.
            separator = "\t" if suffix_of(self._table.path) == ".tsv" else ","
        titles = (title.cells for title in self._table.titles)
        text = "".join(csv_line(cells, separator) for cells in (*titles, *self._lines()))
        # Without the byte order mark, Excel would read it in the machine's own code page.
        return text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace")

    def _lines(self) -> Iterator[tuple[str, ...]]:
        yield *self._header.values(), HASH_COLUMN
        for sha256, cells in self._rows:
            yield *(cells.get(column, "") for column in self._header), sha256

    def _add_row(self, key: str, cells: dict[int, str]) -> None:
        self._rows.append(("" if key.startswith(VECTOR_KEY) else key, cells))
        self._rows_of[key].append(cells)
