"""Find the labels in a table of images: in one column, or in a column for each class."""

import functools
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from whytree.data.groups import GROUP_IDS
from whytree.data.splits import split_named
from whytree.data.tables import CLASS_COLUMNS, SPLIT_COLUMNS, Row, Table, column_key

PATH_COLUMNS = (
    *("path", "file path", "image path", "img path", "file name", "image file", "image name"),
    *("file", "image", "img", "photo", "image id", "id"),
)
COLUMNS = (*PATH_COLUMNS, *CLASS_COLUMNS, *SPLIT_COLUMNS)
ROBOFLOW_TABLE = "_classes.csv"
UNKNOWN = "#N/A"

Names: TypeAlias = tuple[str, ...] | None
"""A row's labels: none, one or several. None if nobody has labelled the image."""

_LABEL_COLUMNS = (
    *CLASS_COLUMNS,
    *("choice", "fine label", "ground truth", "ground truth label", "diagnosis", "dx"),
    "finding labels",
)
_NEVER_A_CLASS = re.compile(
    f"|id|unnamed0|split|subset|partition|fold|is(valid|train|test).*|{GROUP_IDS.pattern}"
)
_OF_LABEL_STUDIO = re.compile(
    "annotationid|annotator|createdat|updatedat|leadtime|agreement|history"
)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!)")
_QUOTED = r"""'([^']*)'|"([^"]*)\""""
# As Python prints a list, a tuple or a set, and NumPy an array.
_PRINTED = re.compile(rf"[\[({{](?:\s*+(?:{_QUOTED})\s*+,?)+\s*[\])}}]")
_ONE = frozenset({"true", "yes", "y", "x", "\u2713", "\u2714"})
_ZERO = frozenset({"false", "no", "n", "-", ""})
# What `pandas.get_dummies` puts before each class.
_DUMMY_PREFIX = re.compile(r"(label|class|category|target)_(?=.)")


class Labels(NamedTuple):
    """What a table says of each row's class."""

    cells: list[Names]
    columns: list[int]
    named: bool = False
    """Whether a column's name says that it holds labels."""


def find_labels(table: Table, paths: int) -> Labels | None:
    """Return the labels, or None if no column seems to hold them."""
    keys = [column_key(name) for name in table.header.cells]
    possible = [c for c, key in enumerate(keys) if c != paths and not _NEVER_A_CLASS.fullmatch(key)]
    others = [c for c in possible if keys[c] not in map(column_key, PATH_COLUMNS)]
    flags = [c for c in possible if None not in map(_flag, table.values(c))]
    column = None
    if "annotationid" in keys:  # Label Studio's answers, and not its tasks' own data.
        answers = [c for c in others if not _OF_LABEL_STUDIO.fullmatch(keys[c])]
        column = answers[0] if len(answers) == 1 else table.column(["choice"])
    column = table.column(_LABEL_COLUMNS) if column is None else column
    # A class may itself be called "target" or "label".
    is_a_class = column in flags and len(flags) > 2 and _one_in_each_row(table.rows, flags)
    if is_a_class or (table.path.name == ROBOFLOW_TABLE and flags):
        return _one_hot(table, flags, others)
    if column is not None:
        numbered = [c for c in others if c not in flags and keys[c] == f"{keys[column]}2"]
        further = [c for c in numbered if {*table.values(c)} & {*table.values(column)} - {""}]
        return Labels(_in_columns(table, [column, *further]), [column, *further], named=True)
    if len(keys) == 2 and others:
        return Labels(_in_columns(table, others), others)
    return _one_hot(table, flags, others) if len(flags) > 1 else None


def find_splits(table: Table, labels: Labels | None) -> list[str] | None:
    """Return each row's split, from a column that is named so or that holds the names of splits."""
    if (column := table.column(SPLIT_COLUMNS)) is not None:
        return table.values(column)
    for column, name in enumerate(table.header.cells):
        values, key = table.values(column), column_key(name)
        if re.fullmatch("is(train|test)(ing)?(image|set)?", key):
            return ["train" if bool(_flag(one)) == ("train" in key) else "test" for one in values]
        if "train" in map(str.casefold, values) or "training" in map(str.casefold, values):
            is_label = labels is not None and column in labels.columns
            if not is_label and {"val", "test"} & set(map(split_named, set(values))):
                return values
    return None


def labels_in(cell: str) -> list[str] | None:
    """Return the labels that a cell plainly lists."""
    cell = cell.replace("\u00a0", " ")
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return None
    if cell[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return _names(json.loads(cell, parse_int=str, parse_float=str))
    if _PRINTED.fullmatch(cell):
        return [single or double for single, double in re.findall(_QUOTED, cell)]
    if re.fullmatch(r"\[[^\[\]]*,[^\[\]]*\]|\[?\d+(\s+\d+)+\]?", cell):
        return cell.strip("[]").split("," if "," in cell else None)
    return re.split("[|;\n]", cell)


def _names(content: Any) -> list[str]:
    """Return the labels in a list, or in what a labelling tool wraps them in."""
    if isinstance(content, list):
        return [name for entry in content for name in _names(entry)]
    if not isinstance(content, dict):
        return [] if content is None else [str(content)]
    if isinstance(paths := content.get("taxonomy"), list):
        return _names([path[-1:] if isinstance(path, list) else path for path in paths])
    return _names([content.get(key) for key in ("choices", "label", "labels", "classifications")])


def _in_columns(table: Table, columns: list[int]) -> list[Names]:
    found = {cell: labels_in(cell) for column in columns for cell in set(table.values(column))}
    annotation = table.column(["annotation id"])  # Label Studio exports its open tasks too.

    def of_row(row: Row) -> Names:
        cells = [found[row.get(column)] for column in columns]
        is_open = cells[0] is None or (annotation is not None and not row.get(annotation))
        names = (name.strip() for own in cells for name in own or ())
        return tuple(dict.fromkeys(filter(None, names))) or (None if is_open else ())

    return list(map(of_row, table.rows))


@functools.lru_cache(maxsize=256)
def _flag(cell: str) -> bool | None:
    """Read a cell of a class's own column; None if it is neither yes nor no."""
    if (word := cell.casefold()) in _ONE | _ZERO:
        return word in _ONE
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell.replace(",", ".")))
    except ValueError:
        return None


def _one_in_each_row(rows: list[Row], flags: list[int]) -> bool:
    return all(sum(bool(_flag(row.get(column))) for column in flags) == 1 for row in rows)


def _one_hot(table: Table, flags: list[int], others: list[int]) -> Labels | None:
    classes = {column: table.header.get(column) for column in flags}
    if table.path.name == ROBOFLOW_TABLE:
        classes = {column: name for column, name in classes.items() if name != "Unlabeled"}
    if all(map(_DUMMY_PREFIX.match, classes.values())):
        classes = {column: name.partition("_")[2] for column, name in classes.items()}
    cells: list[Names] = [
        tuple(classes[c] for c in classes if _flag(row.get(c))) for row in table.rows
    ]
    if not any(cells):
        return None
    # One wrong cell must not take a whole class out of the table.
    unlabelled = [row for row, names in zip(table.rows, cells, strict=True) if not names]
    for column in (column for column in others if column not in flags):
        stray = [row for row in table.rows if _flag(row.get(column)) is None]
        rows = table.rows if 10 * len(stray) <= len(cells) else unlabelled
        if 2 * len(stray) < len(cells) and any(_flag(row.get(column)) for row in rows):
            name, cell = table.header.get(column), stray[0].get(column)
            raise table.error(stray[0], f"{name!r} is {cell!r}. Write 1 for the class, or else 0.")
    return Labels(cells, list(classes))
