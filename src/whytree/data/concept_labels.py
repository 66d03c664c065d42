"""Read which concepts hold for which classes or images."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.data.documents import DOCUMENT_SUFFIXES, read_document
from whytree.data.formats import suffix_of
from whytree.data.label_tables import PATH_COLUMNS
from whytree.data.layouts import cub, lad
from whytree.data.layouts.known import candidate_roots
from whytree.data.tables import CLASS_COLUMNS, Row, Table, column_key, read_table
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.names import listed

_KEY_COLUMNS = (*PATH_COLUMNS, *CLASS_COLUMNS)
_PRESENT = ("true", "yes", "y", "x", "present", "\u2713", "\u2714")
_ABSENT = ("false", "no", "n", "absent")
_UNKNOWN = ("", "?", "na", "n/a", "nan")


@dataclass(frozen=True, eq=False)
class ConceptTable:
    """How far each concept holds for each key, from 0 to 1."""

    keys: tuple[str, ...]
    """Class names or image ids, as the file spells them."""
    concepts: tuple[str, ...]
    values: Floats
    """(keys, concepts); NaN where unknown."""


def read_concept_table(path: PathLike) -> ConceptTable:
    """Read a table with a row per class or image and a column per concept.

    JSON and YAML map each key to its concepts, as a list or with values. The folder of CUB or
    LAD gives the share of each class's images that were marked with each attribute.
    """
    path = Path(path)
    if path.is_dir():
        keys, concepts, values = _from_data_set(path)
    elif suffix_of(path) in DOCUMENT_SUFFIXES:
        keys, concepts, values = _from_document(read_document(path), path)
    else:
        keys, concepts, values = _from_table(_read_table(path))
    if not keys or not concepts:
        raise WhytreeError(f"{path}: needs a row per class or image, and a column per concept.")
    for names in (keys, concepts):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise WhytreeError(f"{path}: lists {name!r} {count} times. Keep one.")
    # Where only presence is marked, a blank means absent. Beside zeros, it means unknown.
    if not (values < 1).any():
        values = np.nan_to_num(values)
    return ConceptTable(tuple(keys), tuple(concepts), values)


def _from_data_set(folder: Path) -> tuple[list[str], list[str], Floats]:
    for root in candidate_roots(folder):
        if cub.matches(root):
            return cub.read_attributes(root)
        if lad.matches(root):
            return lad.read_attributes(root)
    raise WhytreeError(f"{folder}: is not the folder of CUB or LAD. Give a CSV file.")


def _read_table(path: Path) -> Table:
    table = read_table(path, _KEY_COLUMNS)
    # A class called "photo" or "target" makes its row look like the header.
    mistaken = any(len(title.cells) >= max(len(table.header.cells), 2) for title in table.titles)
    return read_table(path) if mistaken else table


def _from_table(table: Table) -> tuple[list[str], list[str], Floats]:
    rows = list(table.body())
    header = table.header.cells
    used = [c for c, name in enumerate(header) if name or any(row.get(c) for row in rows)]
    key, about_the_key = _key_columns(header, used, rows)
    columns = _without_remarks(table, [c for c in used if c not in about_the_key], rows)
    if not all(header[column] for column in columns):
        raise table.error(table.header, "a column has no name. Name it after its concept.")
    values = np.zeros((len(rows), len(columns)), dtype=np.float32)
    for index, row in enumerate(rows):
        if not row.get(key):
            raise table.error(row, "the class or image is missing. Fill it in, or remove the row.")
        where = f"{table.path}, line {row.line}"
        values[index] = [_value(row.get(c), where, header[c]) for c in columns]
    return [row.get(key) for row in rows], [header[c] for c in columns], values


def _key_columns(
    header: Sequence[str], used: Sequence[int], rows: Sequence[Row]
) -> tuple[int, list[int]]:
    """Return the column that names the rows, and all those that are not concepts."""
    names = set(map(column_key, _KEY_COLUMNS))
    named = [column for column, name in enumerate(header) if column_key(name) in names]
    # A column called "photo" or "target" that holds shares or marks is a concept.
    worded = [c for c in named if any(_share(row.get(c)) is None for row in rows)]
    first = used[0]
    leading = [first] if first in named or not header[first] or not worded else []
    columns = sorted({*leading, *worded})
    # Of `id, class`, prefer the one that is more than a row number.
    telling = (c for c in columns if not all(row.get(c).isdigit() for row in rows))
    return next(telling, columns[-1]), columns


def _without_remarks(table: Table, columns: list[int], rows: Sequence[Row]) -> list[int]:
    """Leave out columns of nothing but words. One that also holds values has a mistake in it."""

    def holds_words_alone(column: int) -> bool:
        cells = (cell for row in rows if (cell := row.get(column)))
        words = (_share(cell) is None and any(map(str.isalpha, cell)) for cell in cells)
        return next(words, False) and all(words)

    remarks = list(filter(holds_words_alone, columns))
    if len(remarks) in (0, len(columns)):
        return columns
    names = listed([repr(table.header.get(column)) for column in remarks])
    warn(f"{table.path}: left out {names}, for holding words and not values from 0 to 1.")
    return [column for column in columns if column not in remarks]


def _from_document(content: Any, path: Path) -> tuple[list[str], list[str], Floats]:
    if not isinstance(content, dict):
        raise WhytreeError(f"{path}: expected each class or image as a key, with its concepts.")
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    for row, (key, concepts) in enumerate(content.items()):
        if isinstance(concepts, list) and all(isinstance(name, str) for name in concepts):
            concepts = dict.fromkeys(concepts, "1")
        if not isinstance(concepts, dict):
            raise WhytreeError(f"{path}: {key!r} has no list of concepts. Give it one.")
        for concept, value in concepts.items():
            columns[concept.strip()][row] = _value(str(value or ""), f"{path}, {key!r}", concept)
    values = np.full((len(content), len(columns)), np.nan, dtype=np.float32)
    for column, cells in enumerate(columns.values()):
        values[list(cells), column] = list(cells.values())
    return [key.strip() for key in content], list(columns), values


def _value(cell: str, where: str, concept: str) -> float:
    value = _share(cell)
    if value is None:
        raise WhytreeError(
            f"{where}: {concept!r} is {cell!r}. "
            "Write a number from 0 to 1, a percentage, or yes or no."
        )
    return value


def _share(cell: str) -> float | None:
    """Read a share or a mark: NaN if it says unknown, None if it is neither."""
    text = cell.casefold()
    if text in _UNKNOWN:
        return np.nan
    if text in _PRESENT or text in _ABSENT:
        return float(text in _PRESENT)
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
