"""From the rows of a table to the content of the images that they name."""

from collections.abc import Sequence
from dataclasses import replace

from whytree import limits
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare
from whytree.data.preparation import FIRST
from whytree.errors import WhytreeError, note, warn
from whytree.marks.cells import Cell
from whytree.marks.keys import KeyFinder, plain_path
from whytree.marks.marks import CLASS_KEY, Marks
from whytree.marks.table import MarkedRow, MarksTable
from whytree.names import folded, listed, match_names

_sizes: dict[str, tuple[int, int]] = {}
"""Each upright picture's size by its content, as the app matches its table after every answer."""


def match(table: MarksTable, images: ImageSet, *, may_miss: bool = False) -> Marks:
    """The table's marks by content key. With `may_miss`, it need not name any of these images.

    In a table of classes that only ticks what is present, a blank means absent.
    """
    finder = KeyFinder(table.path, images)
    keys = [finder.key_of(row.name, row.sha256) for row in table.rows]
    found = set(keys).intersection(images.keys)
    row_of_class = match_names(images.classes, [*{plain_path(row.name) for row in table.rows}])
    # Numbered classes look like numbered images, so the reading that uses more rows wins.
    if table.may_name_classes and len(set(row_of_class) - {-1}) >= max(len(found), 1):
        lacking = [name for name, row in zip(images.classes, row_of_class, strict=True) if row < 0]
        if lacking := [name for name in lacking if name in images.classes_present]:
            warn(f"{table.path}: has no row for {listed(lacking, 6)}.")
        return _of_classes(table)
    if table.rows and not found and not may_miss:
        raise WhytreeError(
            f"{table.path}: its rows (such as {table.rows[0].name!r}) name none of these classes "
            f"or images (such as {images.ids[0]!r}). Start each row with a class or a path."
        )
    marked = [(row.name, key) for row, key in zip(table.rows, keys, strict=True) if row.cells]
    if unknown := [name for name, key in marked if key is None]:
        warn(
            f"{table.path}: left out {len(unknown)} row(s) whose image is not among these, or "
            f"could be several of them: {listed(unknown)}. Give paths from the table's folder."
        )
    if others := {key for _, key in marked} - found - {None}:
        note(f"{table.path}: {len(others)} row(s) are for other images, such as another split's.")
    if not (marked or may_miss):
        note(f"{table.path}: holds no marks yet.")
    _check_places(table, keys, images)
    return _joined(table, keys)


def _of_classes(table: MarksTable) -> Marks:
    for row in table.rows:
        if any(cell.places for _, cell in row.cells):
            raise WhytreeError(
                f"{table.path}, {row.place}: {row.name!r} is a class, and a place is in one image. "
                "Start each row with an image's path."
            )
    keys = [CLASS_KEY + plain_path(row.name) for row in table.rows]
    marks = _joined(table, keys).with_blanks_absent()
    return replace(marks, by_class=marks.known)


def _joined(table: MarksTable, keys: Sequence[str | None]) -> Marks:
    """Rows of one image become one, and so do the columns of one concept."""
    row_of = {key: row for row, key in enumerate(dict.fromkeys(filter(None, keys)))}
    spelling: dict[str, str] = {}
    for concept in table.concepts:
        spelling.setdefault(folded(concept), concept.strip())
    columns = {key: column for column, key in enumerate(spelling)}
    column_of = {concept: columns[folded(concept)] for concept in table.concepts}
    if len(row_of) * len(spelling) > limits.MAX_TABLE_CELLS:
        raise WhytreeError(
            f"{table.path} has more than the limit of {limits.MAX_TABLE_CELLS:,} cells. Split it."
        )
    cells: dict[tuple[int, int], Cell] = {}
    given_in: dict[tuple[int, int], MarkedRow] = {}
    for row, key in zip(table.rows, keys, strict=True):
        if not key:
            continue
        for concept, cell in row.cells:
            at = row_of[key], column_of[concept]
            if (other := cells.get(at)) is None or cell.authority > other.authority:
                cells[at], given_in[at] = cell, row
            elif cell.authority == other.authority and abs(cell.value - other.value) > 0:
                there = f"for the same one at {given_in[at].place}"
                raise WhytreeError(
                    f"{table.path}, {row.place}: {concept!r} is '{cell}' for {row.name!r}, but "
                    f"'{other}' {'in its other column' if given_in[at] is row else there}. "
                    "Keep the right one."
                )
            elif cell.authority == other.authority:
                places = tuple(dict.fromkeys(other.places + cell.places))
                cells[at] = other._replace(places=places, checked=other.checked or cell.checked)
    return Marks.of_cells(tuple(row_of), tuple(spelling.values()), cells)


def _check_places(table: MarksTable, keys: Sequence[str | None], images: ImageSet) -> None:
    source_of = dict(zip(images.keys, images.sources or (), strict=False))
    for row, key in zip(table.rows, keys, strict=True):
        with_places = [(concept, cell) for concept, cell in row.cells if cell.places]
        if not (with_places and key and key in source_of):
            continue
        if key not in _sizes:
            _sizes[key] = prepare(source_of[key], FIRST, at_least=1).size
        width, height = size = _sizes[key]
        if all(row.size) and row.size != size:
            raise WhytreeError(
                f"{table.path}, {row.place}: was marked at {row.size[0]} by {row.size[1]}, but "
                f"is {width} by {height} when upright. Mark the same pictures that are fitted."
            )
        for concept, cell in with_places:
            if any(min(box) < 0 or box[2] > width or box[3] > height for box in cell.places):
                raise WhytreeError(
                    f"{table.path}, {row.place}: {concept!r} is '{cell}', which is outside "
                    f"{row.name} ({width} by {height}). Count pixels from its top left."
                )
