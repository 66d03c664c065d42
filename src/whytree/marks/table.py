"""Reading a table of marks: a row for each image or class, and a column for each concept."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whytree.data.documents import DOCUMENT_SUFFIXES, read_document
from whytree.data.formats import suffix_of
from whytree.data.layouts.coco import is_coco, read_coco
from whytree.data.layouts.columns import PATH_COLUMNS
from whytree.data.layouts.locating import UPLOAD_PREFIX, as_path
from whytree.data.layouts.published import published_layouts
from whytree.data.tables import CLASS_COLUMNS, Row, Table, column_key, read_table
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.marks.cells import Cell, as_cell, read_cell, text_of
from whytree.names import listed

HASH_COLUMN = "sha256"
KEY_COLUMNS = (*PATH_COLUMNS, *CLASS_COLUMNS)
_SLACK = 3


class MarkedRow(NamedTuple):
    name: str
    """A class, or an image's path or id."""
    cells: Sequence[tuple[str, Cell]]
    """The answers, each with its concept."""
    place: str
    """Where the row stands, such as "line 3"."""
    sha256: str = ""
    size: tuple[int, int] = (0, 0)
    """The picture's width and height, if the tool that gave the places says what it saw."""


@dataclass(frozen=True)
class MarksTable:
    """Its rows are not matched to images yet, and may repeat, as may its concepts."""

    path: Path
    concepts: Sequence[str] = ()
    rows: Sequence[MarkedRow] = ()
    may_name_classes: bool = True


class Columns(NamedTuple):
    name: int
    concepts: list[int]
    sha256: int | None


def read_marks(path: PathLike, *, missing_ok: bool = False) -> MarksTable:
    """Read a table. JSON and YAML map each row's name to its concepts, as a list or with values.

    The folder of a published data set gives the share of each class that has each attribute.
    """
    path = Path(path)
    if path.is_dir():
        classes, concepts, shares = published_layouts().read_attributes(path)
        rows = [
            MarkedRow(name, [(c, Cell(s, True)) for c, s in zip(concepts, own, strict=True)], name)
            for name, own in zip(classes, shares.tolist(), strict=True)
        ]
        return MarksTable(path, concepts, rows)
    if is_new(path) and (missing_ok or path.exists()):
        return MarksTable(path)
    if suffix_of(path) in DOCUMENT_SUFFIXES:
        content = read_document(path)
        return (_from_coco if is_coco(content) else _from_document)(content, path)
    return from_table(read_cells(path))


def is_new(path: Path) -> bool:
    """Whether a table is still to be written."""
    if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size < 100_000:
        return not path.read_bytes().strip(b" \t\r\n,;\0\xef\xbb\xbf\xff\xfe")
    return not os.path.lexists(path)


def read_cells(path: Path) -> Table:
    table = read_table(path, KEY_COLUMNS)
    # A class called "photo" or "target" makes its row look like the header.
    mistaken = any(len(title.cells) >= max(len(table.header.cells), 2) for title in table.titles)
    return read_table(path) if mistaken else table


def find_columns(table: Table, rows: Sequence[Row]) -> Columns:
    header, sha256 = table.header.cells, table.column([HASH_COLUMN])
    used = [c for c, name in enumerate(header) if name or any(row.get(c) for row in rows)]
    used = [column for column in used if column != sha256] or used
    names = set(map(column_key, KEY_COLUMNS))
    named = [column for column in used if column_key(header[column]) in names]
    # A column called "photo" or "target" that holds shares or marks is a concept.
    worded = [c for c in named if any(as_cell(row.get(c)) is None for row in rows)]
    first = used[0]
    leading = [first] if first in named or not header[first] or not worded else []
    about_the_row = sorted({*leading, *worded})
    # Of `id, class`, prefer the one that is more than a row number.
    telling = (c for c in about_the_row if not all(row.get(c).isdigit() for row in rows))
    concepts = [column for column in used if column not in about_the_row]
    return Columns(next(telling, about_the_row[-1]), concepts, sha256)


def from_table(table: Table) -> MarksTable:
    rows = list(table.body())
    columns = find_columns(table, rows)
    kept = _without_remarks(table, columns.concepts, rows)
    concepts = [table.header.get(column) for column in kept]
    if not all(concepts):
        raise table.error(table.header, "a column has no name. Name it after its concept.")

    def marked(row: Row) -> MarkedRow:
        name, digest = row.get(columns.name), row.get(columns.sha256).lower()
        if not (name or digest):
            raise table.error(row, "the class or image is missing. Fill it in, or remove the row.")
        cells = _answers(zip(concepts, map(row.get, kept), strict=True), table.place(row))
        return MarkedRow(name, cells, f"{table.unit} {row.line}", digest)

    return MarksTable(table.path, concepts, [*map(marked, rows)])


def _without_remarks(table: Table, columns: list[int], rows: Sequence[Row]) -> list[int]:
    """Leave out columns of nothing but words. One that also holds values has a mistake in it."""

    def holds_words_alone(column: int) -> bool:
        cells = (cell for row in rows if (cell := row.get(column)))
        words = (
            as_cell(cell.partition("@")[0]) is None and any(map(str.isalpha, cell))
            for cell in cells
        )
        return next(words, False) and all(words)

    remarks = list(filter(holds_words_alone, columns))
    if len(remarks) in (0, len(columns)):
        return columns
    names = listed([repr(table.header.get(column)) for column in remarks])
    warn(f"{table.path}: left out {names}, for holding words and not values from 0 to 1.")
    return [column for column in columns if column not in remarks]


def _from_document(content: Any, path: Path) -> MarksTable:
    if not isinstance(content, dict):
        raise WhytreeError(f"{path}: expected each class or image as a key, with its concepts.")
    rows = []
    for name, own in content.items():
        if isinstance(own, list) and all(isinstance(concept, str) for concept in own):
            own = dict.fromkeys(own, "yes")
        if not isinstance(own, dict):
            raise WhytreeError(f"{path}: {name!r} has no list of concepts. Give it one.")
        texts = ((concept, str(text or "")) for concept, text in own.items())
        rows.append(MarkedRow(name, _answers(texts, f"{path}, {name!r}"), repr(name)))
    return MarksTable(path, [*dict.fromkeys(chain(*content.values()))], rows)


def _from_coco(content: Any, path: Path) -> MarksTable:
    """Each category is a concept. What nobody pointed at stays unknown."""
    images, rows = [one for one in read_coco(content, path) if one.objects], []
    for image in images:
        name, place = image.file, f"image {image.file!r}"
        if not os.path.isfile(path.parent / name):  # Label Studio names its own copy.
            folder, file = posixpath.split(as_path(name).removeprefix("images/"))
            name = UPLOAD_PREFIX.sub("", file) if UPLOAD_PREFIX.match(file) else f"{folder}/{file}"
        texts = (
            (concept, text_of([_within(one, image.size) for one in places]) if places else "yes")
            for concept, places in image.objects.items()
        )
        cells = _answers(texts, f"{path}, {place}")
        rows.append(MarkedRow(name.removeprefix("/"), cells, place, size=image.size))
    concepts = dict.fromkeys(concept for image in images for concept in image.objects)
    return MarksTable(path, [*concepts], rows, may_name_classes=False)


def _within(place: list[float], size: tuple[int, int]) -> list[float]:
    """A box that was dragged to the edge may end a little beyond it."""
    inside = np.clip(place, 0, (size * 2)[: len(place)])
    return list(inside) if np.allclose(inside, place, 0, _SLACK) else place


def _answers(texts: Iterable[tuple[str, str]], where: str) -> list[tuple[str, Cell]]:
    cells = ((concept, read_cell(text, where, concept)) for concept, text in texts if text)
    return [(concept, cell) for concept, cell in cells if cell.answered]
