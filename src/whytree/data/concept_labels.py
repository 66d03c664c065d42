"""Read which concepts hold for which classes or images: concept labels, and marks."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from whytree import limits
from whytree.arrays import Bools, Floats
from whytree.data.dataset import composed
from whytree.data.documents import DOCUMENT_SUFFIXES, read_document
from whytree.data.formats import suffix_of
from whytree.data.labels.columns import PATH_COLUMNS
from whytree.data.layouts.published import published_layouts
from whytree.data.tables import CLASS_COLUMNS, Row, Table, column_key, read_table
from whytree.data.text import is_blank
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.names import folded, listed

_KEY_COLUMNS = (*PATH_COLUMNS, *CLASS_COLUMNS)
_PRESENT = ("true", "yes", "y", "x", "present", "\u2713", "\u2714")
_ABSENT = ("false", "no", "n", "absent")
_CANNOT_TELL = ("?", "unsure", "can't tell", "can\u2019t tell", "cannot tell")
_BLANK = ("", "na", "n/a", "#n/a", "nan")
_BY_MODEL = re.compile(r"\s*\(model\)$")


@dataclass(frozen=True, eq=False)
class ConceptTable:
    """How far each concept holds for each key, from 0 to 1."""

    keys: tuple[str, ...]
    """Class names or image ids, as the file spells them."""
    concepts: tuple[str, ...]
    values: Floats
    """(keys, concepts); NaN where unknown."""
    answered: Bools
    """Which cells hold a value, or say that it cannot be told."""
    by_model: Bools
    """Which answers a vision-language model gave, and not a person."""

    def with_blanks_absent(self) -> Self:
        """Read blanks as absent if only presence is marked. Beside zeros, they stay unknown."""
        if (self.values < 1).any():
            return self
        return replace(self, values=np.where(self.answered, self.values, np.float32(0)))


class Cell(NamedTuple):
    """What one cell says."""

    value: float = np.nan
    answered: bool = False
    by_model: bool = False

    @property
    def by_person(self) -> bool:
        return self.answered and not self.by_model

    @property
    def authority(self) -> tuple[bool, bool, bool]:
        """A person overrules a model, and a value overrules "cannot tell" from the same side."""
        return self.by_person, self.answered, not np.isnan(self.value)


def read_concept_table(
    path: PathLike, *, blank_is_absent: bool = True, empty_ok: bool = False
) -> ConceptTable:
    """Read a table with a row per class or image and a column per concept.

    JSON and YAML map each key to its concepts, as a list or with values. The folder of CUB or
    LAD gives the share of each class's images that were marked with each attribute.
    `blank_is_absent` applies `ConceptTable.with_blanks_absent`. With `empty_ok`, a file that is
    missing or has no marks yet gives a table with no rows or no columns.
    """
    path = Path(path)
    if path.is_dir():
        table = _from_data_set(path)
    elif empty_ok and (not os.path.lexists(path) or is_blank(path)):
        table = _merged(path, [], [], [], [])
    elif suffix_of(path) in DOCUMENT_SUFFIXES:
        table = _from_document(read_document(path), path)
    else:
        table = _from_table(find_header(functools.partial(read_table, path)))
    if not table.values.size and not empty_ok:
        raise WhytreeError(f"{path}: needs a row per class or image, and a column per concept.")
    return table.with_blanks_absent() if blank_is_absent else table


def row_key(key: str) -> str:
    """Return what two spellings of one row's class or path have in common."""
    return composed(key.strip()).replace("\\", "/").removeprefix("./")


def find_header(read: Callable[[Sequence[str]], Table]) -> Table:
    """Read the table with `read`, which takes the column names to expect."""
    table = read(_KEY_COLUMNS)
    # A class called "photo" or "target" makes its row look like the header.
    mistaken = any(len(title.cells) >= max(len(table.header.cells), 2) for title in table.titles)
    return read(()) if mistaken else table


def find_columns(table: Table, rows: Sequence[Row]) -> tuple[int, list[int]]:
    """Return the column that names the rows, and those that may hold concepts."""
    header = table.header.cells
    used = [c for c, name in enumerate(header) if name or any(row.get(c) for row in rows)]
    names = set(map(column_key, _KEY_COLUMNS))
    named = [column for column, name in enumerate(header) if column_key(name) in names]
    # A column called "photo" or "target" that holds shares or marks is a concept.
    worded = [c for c in named if any(_cell(row.get(c)) is None for row in rows)]
    first = used[0]
    leading = [first] if first in named or not header[first] or not worded else []
    about_the_key = sorted({*leading, *worded})
    # Of `id, class`, prefer the one that is more than a row number.
    telling = (c for c in about_the_key if not all(row.get(c).isdigit() for row in rows))
    key = next(telling, about_the_key[-1])
    return key, [column for column in used if column not in about_the_key]


def read_cell(text: str, where: str, concept: str) -> Cell:
    """Read a share or a mark, and refuse anything else."""
    cell = _cell(text)
    if cell is None:
        raise WhytreeError(
            f"{where}: {concept!r} is {text!r}. "
            "Write yes, no or ?, a number from 0 to 1, or a percentage."
        )
    return cell


@functools.lru_cache(maxsize=4096)
def _cell(text: str) -> Cell | None:
    text, by_model = _BY_MODEL.subn("", text.strip().casefold())
    if text in _BLANK:
        return Cell()
    if text in _CANNOT_TELL:
        return Cell(np.nan, True, bool(by_model))
    if text in _PRESENT or text in _ABSENT:
        return Cell(float(text in _PRESENT), True, bool(by_model))
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return Cell(value, True, bool(by_model)) if 0 <= value <= 1 else None


def _from_data_set(folder: Path) -> ConceptTable:
    keys, concepts, values = published_layouts().read_attributes(folder)
    answered = np.ones(values.shape, dtype=bool)
    return ConceptTable(tuple(keys), tuple(concepts), values, answered, ~answered)


def _from_table(table: Table) -> ConceptTable:
    rows = list(table.body())
    key, columns = find_columns(table, rows)
    columns = _without_remarks(table, columns, rows)
    concepts = [table.header.get(column) for column in columns]
    if not all(concepts):
        raise table.error(table.header, "a column has no name. Name it after its concept.")
    for row in rows:
        if not row.get(key):
            raise table.error(row, "the class or image is missing. Fill it in, or remove the row.")
    filled = [
        {index: text for index, column in enumerate(columns) if (text := row.get(column))}
        for row in rows
    ]
    places = [f"{table.unit} {row.line}" for row in rows]
    return _merged(table.path, [row.get(key) for row in rows], concepts, filled, places)


def _without_remarks(table: Table, columns: list[int], rows: Sequence[Row]) -> list[int]:
    """Leave out columns of nothing but words. One that also holds values has a mistake in it."""

    def holds_words_alone(column: int) -> bool:
        cells = (cell for row in rows if (cell := row.get(column)))
        words = (_cell(cell) is None and any(map(str.isalpha, cell)) for cell in cells)
        return next(words, False) and all(words)

    remarks = list(filter(holds_words_alone, columns))
    if len(remarks) in (0, len(columns)):
        return columns
    names = listed([repr(table.header.get(column)) for column in remarks])
    warn(f"{table.path}: left out {names}, for holding words and not values from 0 to 1.")
    return [column for column in columns if column not in remarks]


def _from_document(content: Any, path: Path) -> ConceptTable:
    if not isinstance(content, dict):
        raise WhytreeError(f"{path}: expected each class or image as a key, with its concepts.")
    columns: dict[str, int] = {}
    filled = []
    for key, concepts in content.items():
        if isinstance(concepts, list) and all(isinstance(name, str) for name in concepts):
            concepts = dict.fromkeys(concepts, "1")
        if not isinstance(concepts, dict):
            raise WhytreeError(f"{path}: {key!r} has no list of concepts. Give it one.")
        indices = [columns.setdefault(concept, len(columns)) for concept in concepts]
        filled.append(
            {i: str(text or "") for i, text in zip(indices, concepts.values(), strict=True)}
        )
    return _merged(path, list(content), list(columns), filled, list(map(repr, content)))


def _merged(
    path: Path,
    keys: Sequence[str],
    concepts: Sequence[str],
    filled: Sequence[dict[int, str]],
    places: Sequence[str],
) -> ConceptTable:
    """Build the table from each row's text by column, joining rows and columns that repeat."""
    distinct_keys, rows = _distinct(keys, row_key)
    distinct_concepts, columns = _distinct(concepts, folded)
    shape = len(distinct_keys), len(distinct_concepts)
    if shape[0] * shape[1] > limits.MAX_TABLE_CELLS:
        raise WhytreeError(
            f"{path} has more than the limit of {limits.MAX_TABLE_CELLS:,} cells. Split it."
        )
    values = np.full(shape, np.nan, dtype=np.float32)
    answered, by_model = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    sources: dict[int, dict[int, tuple[Cell, str, str]]] = {}
    for row, texts, place in zip(rows, filled, places, strict=True):
        cells, where = sources.setdefault(row, {}), f"{path}, {place}"
        for index, text in texts.items():
            cell = read_cell(text, where, concepts[index])
            if columns[index] in cells:
                other, other_text, other_place = cells[columns[index]]
                if cell.authority == other.authority and abs(cell.value - other.value) > 0:
                    there = "in its other column" if other_place == place else f"at {other_place}"
                    raise WhytreeError(
                        f"{where}: {concepts[index]!r} is {text!r} for {distinct_keys[row]!r}, "
                        f"but {other_text!r} {there}. Keep the right one."
                    )
                if cell.authority <= other.authority:
                    continue
            cells[columns[index]] = cell, text, place
    for row, cells in sources.items():
        if cells:
            at = row, list(cells)
            values[at], answered[at], by_model[at] = zip(
                *(c[0] for c in cells.values()), strict=True
            )
    return ConceptTable(distinct_keys, distinct_concepts, values, answered, by_model)


def _distinct(names: Sequence[str], key: Callable[[str], str]) -> tuple[tuple[str, ...], list[int]]:
    """Return the first spelling of each name, and every name's position among those."""
    firsts: dict[str, tuple[int, str]] = {}
    positions = [firsts.setdefault(key(name), (len(firsts), name.strip()))[0] for name in names]
    return tuple(name for _, name in firsts.values()), positions
