"""Read a file that lists images, in any format, as a table with a column of paths."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from whytree.data.binary_tables import cell_text
from whytree.data.documents import DOCUMENT_SUFFIXES
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.layouts import columns
from whytree.data.layouts.example import Example, example_at
from whytree.data.layouts.exports import Record, read_records, vertex_split
from whytree.data.layouts.locating import as_path, locate
from whytree.data.splits import split_named, split_of_row
from whytree.data.tables import TABLE_SUFFIXES, Row, Table, column_key, read_table
from whytree.data.text import read_text
from whytree.errors import WhytreeError, note
from whytree.names import composed, listed, printable

T = TypeVar("T")

LISTING_SUFFIXES = (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES, ".txt", ".xml")
CVAT_CLASSES = "synsets.txt"

_MOST_KEYS = 1_000
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_PATH_THEN_LABEL = re.compile(r"(.+?\.\w{3,4}) +(.+)")


@dataclass(frozen=True)
class Listing:
    """A table with a row for each image."""

    table: Table
    paths: int
    """The column that holds the paths."""
    labels: columns.Labels | None
    split: str = ""
    """The split that the file's folder or its name gives."""

    @cached_property
    def files(self) -> list[Path]:
        """Each row's file, or where it should be. There are none if not one is found."""
        return locate(self.table.path, self.table.values(self.paths))

    def by_file(self, cells: Sequence[T]) -> dict[str, T]:
        """Given a cell for each row, return them by the absolute paths of the rows' files."""
        return dict(zip(map(os.path.abspath, self.files), cells, strict=False))

    def examples(self, *, labelled: bool) -> list[Example]:
        """Return the images in the table's own order."""
        table, first = self.table, self.table.rows[0]
        if not self.files:
            raise table.error(
                first,
                f"there is no {first.get(self.paths)} under {table.path.parent}, nor were other "
                "images found. Put the images there, unpacked, or write the paths relative to "
                "this file.",
            )
        if not labelled:
            return list(map(example_at, self.files))
        cells = self.labels.cells if self.labels else [None] * len(table.rows)
        if self.labels and len(table.header.cells) > 2:
            names = listed([repr(table.header.get(column)) for column in self.labels.columns], 8)
            note(f"{table.path}: the labels are those under {names}.")
        splits = columns.find_splits(table, self.labels) or [""] * len(cells)
        if not (self.split or any(splits)):
            splits = _splits_by_folder(self.files, cells)
        annotator = table.column(["annotator"])
        return [
            Example(
                printable(str(file)),
                file,
                names and tuple(map(composed, names)),
                split_of_row(split, self.split),
                row=table.place(row),
                annotator=row.get(annotator),
            )
            for row, file, names, split in zip(table.rows, self.files, cells, splits, strict=True)
        ]


def read_listing(path: Path, split: str = "") -> Listing | None:
    """Read a table, a document or a tool's export; None if it is sound, but lists no images."""
    if suffix_of(path) in (*DOCUMENT_SUFFIXES, ".xml"):
        table = _table_of(read_records(path), path)
    else:
        table = _with_header(read_table(path, columns.COLUMNS))
    table = replace(table, rows=[row for row in table.body() if any(row.cells)])
    if not table.rows or (paths := _path_column(table)) is None:
        return None
    if _TOTAL.fullmatch(table.rows[-1].get(paths)) and suffix_of(table.rows[0].get(paths)):
        table = replace(table, rows=table.rows[:-1])
    for row in table.rows:
        if not row.get(paths):
            raise table.error(row, "the image's path is missing. Fill it in, or remove the row.")
    return Listing(table, paths, columns.find_labels(table, paths), split)


def _splits_by_folder(files: list[Path], labels: Sequence[columns.Names]) -> list[str]:
    """A folder beside `train/` is a split too, unless `train/` is the folder of one class."""
    folders = [file.parent.parts for file in files]
    levels = enumerate(zip(*folders, strict=False))
    shared = next((at for at, names in levels if len(set(names)) > 1), min(map(len, folders)))
    for depth in (0, -1):
        names = [parts[shared:][depth] if parts[shared:] else "" for parts in folders]
        kinds = {name: split_named(name) for name in set(names)}
        trained = {one for name, one in zip(names, labels, strict=True) if kinds[name] == "train"}
        if len(trained) > 1 or (trained and None not in kinds.values()):
            return names
    return [""] * len(files)


def _table_of(records: list[Record], path: Path) -> Table:
    names = {column_key(name): name for record in records for name in record}
    if len(names) > _MOST_KEYS:
        raise WhytreeError(f"{path}: its entries differ. Give each a 'path' and a 'label'.")
    rows = []
    for number, record in enumerate(records, start=1):
        cells = {column_key(name): cell_text(value) for name, value in record.items()}
        cells |= {"label": columns.UNKNOWN} if record.get("label", "") is None else {}
        rows.append(Row(number, tuple(cells.get(key, "") for key in names)))
    return Table(path, [], Row(1, tuple(names.values())), rows, named=True, unit="entry")


def _with_header(table: Table) -> Table:
    """Give a header to a table whose first full row is already an image."""
    if table.named and _image_cell(table.header) is None:
        return table
    rows = [_split_at_space(row) for row in (*table.titles, table.header, *table.rows)]
    first = next((index for index, row in enumerate(rows) if _image_cell(row) is not None), None)
    if first is None or first > len(table.titles):
        return table
    rows = rows[first:]
    if all(any(cell.startswith("gs://") for cell in row.cells[:2]) for row in rows):
        rows = _from_vertex(rows) or rows
    elif (classes := table.path.with_name(CVAT_CLASSES)).is_file():
        name = {str(at): line for at, line in enumerate(read_text(classes).strip().split("\n"))}
        lists = (json.dumps([name.get(n, n) for n in row.get(1).split()]) for row in rows)
        rows = [Row(row.line, (row.get(0), own)) for row, own in zip(rows, lists, strict=True)]
    names = ["label"] * max(len(row.cells) for row in rows)
    image = _image_cell(rows[0]) or 0
    if image == 1 and len(names) > 2 and all(split_named(row.get(0)) for row in rows):
        names[0] = "split"
    if names.count("label") > 2:
        raise table.error(
            max(rows, key=lambda row: len(row.cells)),
            f"{len(names)} columns have no names. Start the file with a header: 'path,label'.",
        )
    names[image] = "path"
    return replace(table, titles=[], header=Row(rows[0].line, tuple(names)), rows=rows)


def _from_vertex(rows: list[Row]) -> list[Row]:
    """Read Vertex AI's `[SPLIT,]PATH[,LABEL...]`."""
    found = []
    for row in rows:
        use, path, *labels = ("", *row.cells) if row.get(0).startswith("gs://") else row.cells
        found.append(Row(row.line, (vertex_split(use), path, json.dumps(labels))))
    return found if all(split_named(row.get(0)) for row in found) else []


def _split_at_space(row: Row) -> Row:
    """Read `cats/1.jpg cat`, the form of many research lists."""
    match = _PATH_THEN_LABEL.fullmatch(row.cells[0]) if len(row.cells) == 1 else None
    if match and _image_cell(row) is None and suffix_of(match[1]) in IMAGE_SUFFIXES:
        return Row(row.line, match.groups())
    return row


def _image_cell(row: Row) -> int | None:
    named = (at for at, cell in enumerate(row.cells) if suffix_of(as_path(cell)) in IMAGE_SUFFIXES)
    return next(named, None)


def _path_column(table: Table) -> int | None:
    """Prefer a column by name, unless it holds only ids and another holds file names."""
    if table.path.stem == "metadata" and "file_name" in table.header.cells:  # Hugging Face's.
        return table.header.cells.index("file_name")
    named, first = table.column(columns.PATH_COLUMNS), table.rows[0]
    is_path = named is not None and (suffix_of(first.get(named)) or _image_cell(first) is None)
    return named if is_path else _image_cell(first)
