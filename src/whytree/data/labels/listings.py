"""Read a file that lists images, in any format, as a table with a column of paths."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from whytree.data.documents import DOCUMENT_SUFFIXES, read_document
from whytree.data.examples import Rows, example_at, split_named
from whytree.data.finding.locating import as_path, locate
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.labels import cloud, cvat, fiftyone, label_studio
from whytree.data.labels.columns import COLUMNS, PATH_COLUMNS, SPLIT_COLUMNS, Labels, find_labels
from whytree.data.labels.records import plain_records, table_of_records
from whytree.data.tables import TABLE_SUFFIXES, Row, Table, read_table
from whytree.errors import WhytreeError, note
from whytree.names import listed

LISTING_SUFFIXES = (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES, ".txt", ".xml")

_PATH_THEN_LABEL = re.compile(r"(.+?\.\w{3,4}) +(.+)")
_ADVICE = "Start the file with the header 'path,label'."


class NoImagesError(WhytreeError):
    """A file is sound, but is not a list of images."""


@dataclass(frozen=True)
class Listing:
    """A table with a row for each image."""

    table: Table
    rows: list[Row]
    paths: int
    """The column that holds the paths."""

    @cached_property
    def files(self) -> list[Path | None]:
        """Each row's file, or None throughout if not one is found."""
        return locate(self.table.path, [row.get(self.paths) for row in self.rows])

    @cached_property
    def labels(self) -> Labels | None:
        return find_labels(self.table, self.rows, self.paths)

    def examples(self, *, need_labels: bool) -> Rows:
        """Return the images in the table's own order, each with its split."""
        table = self.table
        if need_labels and self.labels is None:
            columns = listed([repr(name) for name in table.header.cells], 8)
            raise table.error(
                table.header,
                f"no column is named 'label', among {columns}. Give the classes a column of that "
                "name, or give each class a column with 1 for its images and 0 for the rest.",
            )
        if need_labels and self.labels is not None:
            self.labels.check_one_each(table, self.rows, self.paths)
            if len(table.header.cells) > 2:
                note(f"{table.path}: the labels are those of {self.labels.origin}.")
        labels: list[tuple[str, ...]] = [()] * len(self.rows)
        with suppress(WhytreeError):  # Faulty labels that are not needed stop nothing.
            labels = self.labels.cells if self.labels else labels
        splits = table.column(SPLIT_COLUMNS) if need_labels else None
        if need_labels and splits is None:
            self._mention_other_splits()
        examples = []
        for row, file, names in zip(self.rows, self.files, labels, strict=True):
            if file is None:
                raise table.error(
                    row,
                    f"there is no {row.get(self.paths)} under {table.path.parent}, nor were other "
                    "images found. Put the images there, unpacked, or write the paths relative to "
                    "this file.",
                )
            split = "train" if splits is None else split_named(row.get(splits))
            if split is None:
                raise table.error(
                    row, f"the split is {row.get(splits)!r}. Write train, val or test."
                )
            examples.append((split, example_at(file, names[0] if len(names) == 1 else None)))
        return examples

    def _mention_other_splits(self) -> None:
        for column, name in enumerate(self.table.header.cells):
            values = {row.get(column) for row in self.rows}
            if len(values) > 1 and all(map(split_named, values)):
                note(f"{self.table.path}: to split the images by {name!r}, name it 'split'.")


def read_listing(path: Path) -> Listing:
    """Read a table, a document or a labelling tool's export. No image is looked for yet."""
    table = _read(path)
    rows = [row for row in table.body() if any(row.cells)]
    if not rows:
        raise NoImagesError(f"{path}: lists no images. Add a row for each.")
    paths = _path_column(table)
    for row in rows:
        if not row.get(paths):
            raise table.error(row, "the image's path is missing. Fill it in, or remove the row.")
    return Listing(table, rows, paths)


def _read(path: Path) -> Table:
    if suffix_of(path) == ".xml":
        return table_of_records(path, cvat.xml_records(path))
    if suffix_of(path) not in DOCUMENT_SUFFIXES:
        return cvat.with_class_names(_with_header(read_table(path, COLUMNS)))
    content = read_document(path)
    try:
        for tool in (label_studio, fiftyone, cvat, cloud):
            if tool.matches(content):
                return table_of_records(path, tool.records(content, path))
    except WhytreeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError):
        raise WhytreeError(f"{path}: is not as {tool.NAME} writes it. Export it again.") from None
    return table_of_records(path, plain_records(content, path))


def _with_header(table: Table) -> Table:
    """Give a header to a table whose first full row is already an image."""
    if table.named and _image_cell(table.header) is None:
        return table
    rows = [_split_at_space(row) for row in (*table.titles, table.header, *table.rows)]
    first = next((index for index, row in enumerate(rows) if _image_cell(row) is not None), None)
    if first is None or first > len(table.titles):
        return table
    rows = rows[first:]
    header = ["label"] * max(len(row.cells) for row in rows)
    image = _image_cell(rows[0]) or 0
    if image == 1 and len(header) > 2 and all(split_named(row.get(0)) for row in rows):
        header[0] = "split"  # As Vertex AI writes it.
    if header.count("label") > 2:
        raise table.error(
            max(rows, key=lambda row: len(row.cells)),
            f"{len(header)} columns have no names, and an image can have one label. {_ADVICE}",
        )
    header[image] = "path"
    return replace(table, titles=[], header=Row(rows[0].line, tuple(header)), rows=rows)


def _split_at_space(row: Row) -> Row:
    """Read `cats/1.jpg cat`, the form of many research lists."""
    match = _PATH_THEN_LABEL.fullmatch(row.cells[0]) if len(row.cells) == 1 else None
    if match and _image_cell(row) is None and suffix_of(match[1]) in IMAGE_SUFFIXES:
        return Row(row.line, match.groups())
    return row


def _image_cell(row: Row) -> int | None:
    named = (at for at, cell in enumerate(row.cells) if suffix_of(as_path(cell)) in IMAGE_SUFFIXES)
    return next(named, None)


def _path_column(table: Table) -> int:
    """Prefer a column by name, unless it holds only ids and another holds file names."""
    named = table.column(PATH_COLUMNS)
    first = table.rows[0] if table.rows else table.header
    if named is not None and (suffix_of(first.get(named)) or _image_cell(first) is None):
        return named
    by_content = _image_cell(first)
    if by_content is None:
        raise NoImagesError(f"{table.path}: no column holds image paths. {_ADVICE}")
    return by_content
