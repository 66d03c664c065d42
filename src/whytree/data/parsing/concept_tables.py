"""Read the phrases of a table: in a column, across each class's row, or under each class."""

import re

from whytree.data.parsing.phrases import split_lines, split_list
from whytree.data.parsing.typed_lists import Concept, IsClass, split_or_keep, without_title
from whytree.data.tables import CLASS_COLUMNS, Table, column_key
from whytree.errors import WhytreeError

HEADINGS = ("concept", "concepts", "phrase", "phrases")
CONCEPT_COLUMNS = (*HEADINGS, "attribute", "attributes", "text", "feature", "description")
JSON_START = re.compile(r'\s*(\[\s*)?[\[{]\s*"')

_NO_PHRASE = re.compile(r"[-\u2013\u2014]|#(N/A|REF!|VALUE!|NAME\?)")
_DITTO = ('"', "''", "\u3003", "\u201d", "ditto")


def concepts_in_table(table: Table, is_class: IsClass) -> list[Concept]:
    """Return each phrase with its class, if it has one."""
    lines = [
        (line, owner)
        for cell, owner in _cells(table, is_class)
        for line in split_lines(cell)
        if not _NO_PHRASE.fullmatch(line)
    ]
    # With one row for each class, its cell lists its phrases.
    one_each = len({owner for _, owner in lines} - {None}) == len(lines)
    several = sum(len(split_list(line)) > 1 for line, _ in lines)
    return split_or_keep(lines, table.path, split=one_each and 2 * several > len(lines))


def _cells(table: Table, is_class: IsClass) -> list[Concept]:
    rows = [*table.titles, table.header, *table.rows]
    # Down a plain list, "text" or "target" is a phrase, not the header under a title.
    headed = table.named and (not table.titles or column_key(table.header.get(0)) in HEADINGS)
    if not headed and (len(rows) == 1 or all(sum(map(bool, row.cells)) == 1 for row in rows)):
        cells = [cell for row in rows for cell in row.cells]
        if any(map(JSON_START.match, cells)) or cells[0] in ("[", "{"):
            raise WhytreeError(f"{table.path} looks like JSON. Give it the ending .json.")
        return [(cell, None) for cell in without_title(cells, table.path)]
    if columns := _phrase_columns(table):
        owners = _owners(table, columns[0])
        pairs = zip(table.body(), owners, strict=True)
        return [(row.get(column), owner) for row, owner in pairs for column in columns]
    if all(map(is_class, table.header.cells)):
        return [
            pair
            for row in table.body()
            for pair in zip(row.cells, table.header.cells, strict=False)
        ]
    if all(is_class(row.get(0)) for row in rows):
        return [(cell, row.get(0)) for row in rows for cell in row.cells[1:]]
    raise table.error(
        table.header,
        "no column is named 'concept'. Name it so, and name the classes' column 'class'.",
    )


def _phrase_columns(table: Table) -> list[int]:
    """Return the column of phrases, with those that number it: `concept 1`, `concept 2`."""
    table.column(CONCEPT_COLUMNS)  # Two of one name are refused.
    stems = [column_key(cell).rstrip("0123456789") for cell in table.header.cells]
    name = next((name for name in CONCEPT_COLUMNS if name in stems), None)
    return [column for column, stem in enumerate(stems) if stem == name]


def _owners(table: Table, phrases: int) -> list[str | None]:
    """Return each row's class. Merged cells are saved with the class in their first row only."""
    column, rows = table.column(CLASS_COLUMNS), list(table.body())
    names = ["" if row.get(column) in _DITTO else row.get(column) for row in rows]
    given = [name for name in names if name]
    gaps = [
        row
        for row, above, name in zip(rows[1:], names, names[1:], strict=False)
        if above and not name
    ]
    once_each = bool(given and names[0]) and len(set(given)) == len(given)
    if column is not None and once_each and len(gaps) >= (1 if column < phrases else 2):
        raise table.error(
            gaps[0], "the phrase may be of the class above, or of none. Write its class, or *."
        )
    return [None if name in ("", "*") else name for name in names]
