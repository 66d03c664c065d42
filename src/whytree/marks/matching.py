"""From the rows of a table to the content of the images that they name."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from whytree import limits
from whytree.data.examples import composed
from whytree.data.image_set import ImageSet
from whytree.data.images import UnreadableImageError, content_hash, prepare
from whytree.data.preparation import FIRST
from whytree.errors import WhytreeError, note, warn
from whytree.marks.cells import Cell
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
    names = list(dict.fromkeys(_normal(row.name) for row in table.rows))
    row_of_class = match_names(images.classes, names)
    # Numbered classes look like numbered images, so the reading that uses more rows wins.
    if table.may_name_classes and len(set(row_of_class) - {-1}) >= max(len(found), 1):
        lacking = [c for c, row in zip(images.classes, row_of_class, strict=True) if row < 0]
        if lacking := [name for name in lacking if name in images.classes_present]:
            warn(f"{table.path}: has no row for {listed(lacking, 6)}.")
        keys = [CLASS_KEY + _normal(row.name) for row in table.rows]
        if pointing := [row for row in table.rows if any(cell.places for _, cell in row.cells)]:
            raise WhytreeError(
                f"{table.path}, {pointing[0].place}: {pointing[0].name!r} is a class, and a place "
                "is in one image. Start each row with an image's path."
            )
        marks = _joined(table, keys).with_blanks_absent()
        return replace(marks, by_class=marks.known)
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


class KeyFinder:
    """Finds the content key that a row stands for. Only a row without a hash goes by its path."""

    def __init__(self, table: Path, images: ImageSet) -> None:
        self._images, self._real_folder = images, cache(os.path.realpath)
        data = Path(images.origin).expanduser().absolute()
        # The images of an archive have ids that run through it as through a folder.
        is_folder = data.is_dir() or Path(images.ids[0]).absolute().is_relative_to(data)
        self._data = data if is_folder else data.parent
        self._table = table.absolute().parent

    def key_of(self, name: str, sha256: str = "") -> str | None:
        """A name is an image's id or its path, or else the end of just one image's path."""
        if sha256 and self._images.hashes:
            return sha256
        name = _normal(name)
        places = [self._resolved(base, name) for base in (self._table, self._data, Path())]
        if key := next(filter(None, map(self._exact.get, (name, *places))), None):
            return key
        for place in filter(os.path.isfile, places) if self._images.sources else ():
            with suppress(UnreadableImageError):
                return content_hash(place)
        # A path from before a move still ends in the data's own folder.
        endings = _endings(name)
        keys = next(filter(None, map(self._by_short_path.get, endings)), None)
        keys = keys or self._by_ending.get(endings[0], set())
        return next(iter(keys)) if len(keys) == 1 else sha256 or None

    def name_of(self, row: int) -> str:
        """What to call an image in the table: if possible, a path that a move leaves right."""
        path = Path(self._paths[row])
        if self._images.sources is None or not os.path.isfile(path):
            return self._images.ids[row]
        bases = (self._real_folder(self._table), self._beside_data)
        base = next(filter(path.is_relative_to, bases), None)
        return (path if base is None else path.relative_to(base)).as_posix()

    @cached_property
    def _paths(self) -> list[str]:
        return [self._resolved(Path(), _normal(name)) for name in self._images.ids]

    @cached_property
    def _beside_data(self) -> str:
        return os.path.dirname(os.path.realpath(self._data))

    @cached_property
    def _exact(self) -> dict[str, str]:
        names = (*self._paths, *map(_normal, self._images.ids))
        return dict(zip(names, 2 * self._images.keys, strict=True))

    @cached_property
    def _by_short_path(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for path, key in zip(self._known_paths, self._images.keys, strict=True):
            found[_endings(path.removeprefix(self._beside_data + os.sep))[0]].add(key)
        return found

    @cached_property
    def _by_ending(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for path, key in zip(self._known_paths, self._images.keys, strict=True):
            for ending in _endings(path):
                found[ending].add(key)
        return found

    @property
    def _known_paths(self) -> Sequence[str]:
        """The ids in an embedding file need not be paths on this machine."""
        return self._images.ids if self._images.sources is None else self._paths

    def _resolved(self, base: Path, written: str) -> str:
        """Links among the folders are followed. A linked file keeps its own name."""
        folder, name = os.path.split(os.path.abspath(base / written.replace("\0", "")))
        return os.path.join(self._real_folder(folder), name)


def _joined(table: MarksTable, keys: Sequence[str | None]) -> Marks:
    """Rows of one image become one, and so do the columns of one concept."""
    row_of = {key: row for row, key in enumerate(dict.fromkeys(filter(None, keys)))}
    spelling: dict[str, str] = {}
    for concept in table.concepts:
        spelling.setdefault(folded(concept), concept.strip())
    column_of = {key: column for column, key in enumerate(spelling)}
    columns = [column_of[folded(concept)] for concept in table.concepts]
    if len(row_of) * len(spelling) > limits.MAX_TABLE_CELLS:
        raise WhytreeError(
            f"{table.path} has more than the limit of {limits.MAX_TABLE_CELLS:,} cells. Split it."
        )
    chosen: dict[tuple[int, int], tuple[Cell, MarkedRow]] = {}
    for row, key in zip(table.rows, keys, strict=True):
        for index, cell in row.cells if key else ():
            at = row_of[key or ""], columns[index]
            other, its_row = chosen.setdefault(at, (cell, row))
            if cell is other:
                continue
            if cell.authority == other.authority and abs(cell.value - other.value) > 0:
                there = f"for the same one at {its_row.place}"
                raise WhytreeError(
                    f"{table.path}, {row.place}: {table.concepts[index]!r} is '{cell}' for "
                    f"{row.name!r}, but '{other}' "
                    f"{'in its other column' if its_row is row else there}. Keep the right one."
                )
            if cell.authority > other.authority:
                chosen[at] = cell, row
            elif cell.authority == other.authority:
                places = tuple(dict.fromkeys(other.places + cell.places))
                is_check = other.checked or cell.checked
                chosen[at] = other._replace(places=places, checked=is_check), its_row
    values = np.full((len(row_of), len(spelling)), np.nan, dtype=np.float32)
    by_model, unsure, checked = np.zeros((3, *values.shape), dtype=bool)
    for at, (cell, _) in chosen.items():
        values[at], by_model[at], unsure[at] = cell.value, cell.by_model, cell.value != cell.value
        checked[at] = cell.checked
    pointed = [(*at, *place) for at, (cell, _) in chosen.items() for place in cell.places]
    marks = Marks(tuple(spelling.values()), values, by_model, unsure=unsure, keys=tuple(row_of))
    return replace(marks, checked=checked, places=np.array(pointed, np.int64).reshape(-1, 6))


def _check_places(table: MarksTable, keys: Sequence[str | None], images: ImageSet) -> None:
    source_of = dict(zip(images.keys, images.sources or (), strict=False))
    for row, key in zip(table.rows, keys, strict=True):
        pointing = [(index, cell) for index, cell in row.cells if cell.places]
        if not (pointing and key and key in source_of):
            continue
        if key not in _sizes:
            _sizes[key] = prepare(source_of[key], FIRST, at_least=1).size
        width, height = size = _sizes[key]
        if all(row.size) and row.size != size:
            raise WhytreeError(
                f"{table.path}, {row.place}: was marked at {row.size[0]} by {row.size[1]}, but "
                f"is {width} by {height} when upright. Mark the same pictures that are fitted."
            )
        for index, cell in pointing:
            if any(min(box) < 0 or box[2] > width or box[3] > height for box in cell.places):
                raise WhytreeError(
                    f"{table.path}, {row.place}: {table.concepts[index]!r} is '{cell}', which is "
                    f"outside {row.name} ({width} by {height}). Count pixels from its top left."
                )


def _normal(name: str) -> str:
    return composed(name.strip()).replace("\\", "/").removeprefix("./")


def _endings(path: str) -> list[str]:
    """The path, then what is left of it as each leading folder is taken off."""
    parts = folded(path).replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
