"""Read candidate concepts from text, tables, JSON or YAML, each with its class if it has one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whytree import limits
from whytree.concepts.files import typed_lists
from whytree.concepts.files.questions import (
    QUESTION_COLUMNS,
    questions_in_document,
    questions_in_table,
)
from whytree.concepts.files.typed_lists import Concept, IsClass, split_lines, split_or_keep
from whytree.concepts.words import without_list_marker
from whytree.data.documents import DOCUMENT_SUFFIXES, read_document
from whytree.data.formats import suffix_of
from whytree.data.question import Question, answers_in
from whytree.data.tables import CLASS_COLUMNS, TABLE_SUFFIXES, Table, column_key, read_table
from whytree.data.text import read_text
from whytree.errors import WhytreeError, note
from whytree.files import PathLike
from whytree.model.sources import Source
from whytree.names import composed, match_key, tidy

ANY_CLASS = ("", "*", "concepts", "phrases")
"""In a mapping from class to phrases, these keys hold phrases that belong to no class."""

_HEADINGS = ("concept", "concepts", "phrase", "phrases")
_PHRASE_COLUMNS = (*_HEADINGS, "attribute", "attributes", "text", "feature", "description")
_COLUMNS = (*_PHRASE_COLUMNS, *CLASS_COLUMNS, *QUESTION_COLUMNS)
_EMPTY_CELL = re.compile(r"[-\u2013\u2014]|#(N/A|REF!|VALUE!|NAME\?)|```\w*")
_DITTO = ('"', "''", "\u3003", "\u201d", "ditto")
# Read line by line, these would give phrases that nobody meant.
_OTHER_FORMATS = {
    "JSON. Give it the ending .json, with nothing around it": r'^[\[ ]*\{\s*"|^\["[^\]\n]*$',
    "YAML. Give it the ending .yaml": r"^questions:\s*\n(?s:.*)\banswers:",
    "a Markdown table. Save it as CSV": r"^ *\|?( *:?-{3,}:? *\|)+( *:?-{3,}:?)? *$",
}
# Why a phrase that is left after all cleaning may not be what its author meant.
_DOUBTS = {
    "several phrases": re.compile(r",\s.*,\s|[;|\t\u2022]|\s/\s.*\s/\s|\s2[.)]\s"),
    "a name or an explanation beside a phrase": re.compile(r":\s|\s[-\u2013\u2014=]\s"),
    "markup or code": re.compile(r"[\[\]{}\\]|\*\*|~~|</?\w+>|<!--"),
}


def read_concept_file(path: PathLike, classes: Sequence[str] = ()) -> Source:
    """Return the phrases in the file's order, each with its class if it has one. Answers come last.

    Given the data's `classes`, a heading in a text file that is none of them is only a heading.
    """
    path, keys = Path(path), set(map(match_key, classes))

    def is_class(name: str) -> bool:
        return bool(keys) and match_key(name) in keys

    if suffix_of(path) in DOCUMENT_SUFFIXES:
        found, questions = _read_document(path)
    elif suffix_of(path) in TABLE_SUFFIXES or (text := _typed_text(path)) is None:
        found, questions = _read_table(path, is_class)
    else:
        found, questions = typed_lists.concepts_in_text(text, path, is_class), []
        headings = {heading for _, heading in found if heading}
        # With no classes to go by, a lone heading is a title.
        kept = set(filter(is_class, headings)) if classes or len(headings) < 2 else headings
        found = [(phrase, heading if heading in kept else None) for phrase, heading in found]
    concepts = [(tidy(phrase), name and composed(name)) for phrase, name in found if tidy(phrase)]
    _mention_a_doubt(concepts, path)
    concepts += [(answer, None) for answer in answers_in(questions)]
    if not concepts:
        raise WhytreeError(f"{path} holds no concepts. Write one phrase on each line.")
    _check_count(len(concepts), path)
    return Source.of(concepts, questions=tuple(questions))


def _typed_text(path: Path) -> str | None:
    """Return the text without a heading such as "Concepts", or None if a table's header tops it."""
    text = read_text(path, most_lines=limits.MAX_CONCEPT_FILE_LINES)
    _check_count(len(re.findall(r"(?m)^[^\w#\n]*\w", text)), path)  # Before the slow work.
    _refuse_other_formats(text, path)
    first = next((line for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
    header = {column_key(cell) for cell in re.split("[\t,;|]", first)}
    if len(header) > 1:
        return None if header <= set(map(column_key, _COLUMNS)) else text
    return ("\n" + text).replace(f"\n{first}", "", 1) if header <= {*_HEADINGS} else text


def _refuse_other_formats(text: str, path: Path) -> None:
    for advice, sign in _OTHER_FORMATS.items():
        if re.search(sign, text, re.MULTILINE):
            raise WhytreeError(f"{path} looks like {advice}.")


def _check_count(count: int, path: Path) -> None:
    if count > limits.MAX_CONCEPTS:
        raise WhytreeError(f"{path} is past the limit of {limits.MAX_CONCEPTS:,} concepts.")


def _mention_a_doubt(concepts: Sequence[Concept], path: Path) -> None:
    for phrase, _ in concepts:
        start = re.sub(r"\([^()]*\)", "", phrase[:300])
        if doubt := next((doubt for doubt, sign in _DOUBTS.items() if sign.search(start)), None):
            note(
                f"{path}: {phrase[:80]!r} is one phrase, though it looks like {doubt}. "
                "If that is wrong, give each bare phrase a line of its own."
            )
            return


def _read_table(path: Path, is_class: IsClass) -> tuple[list[Concept], list[Question]]:
    table = read_table(path, _COLUMNS, most_lines=limits.MAX_CONCEPT_FILE_LINES)
    _check_count(len(table.rows), path)
    questions = questions_in_table(table)
    cells = [] if questions and table.column(_PHRASE_COLUMNS) is None else _cells(table, is_class)
    lines = [(line, owner) for cell, owner in cells for line in split_lines(cell)]
    filled = [(line, owner) for line, owner in lines if not _EMPTY_CELL.fullmatch(line)]
    return split_or_keep(filled, path), questions


def _cells(table: Table, is_class: IsClass) -> list[Concept]:
    """The phrases are in a column, across each class's row, or under each class."""
    header, rows = table.header, [*table.titles, table.header, *table.rows]
    # Down a plain list, "text" or "target" is a phrase, not the header under a title.
    headed = table.named and (not table.titles or column_key(header.get(0)) in _HEADINGS)
    if not headed and (len(rows) == 1 or all(sum(map(bool, row.cells)) == 1 for row in rows)):
        cells = [cell for row in rows for cell in row.cells if cell]
        _refuse_other_formats("\n".join(cells), table.path)
        if len(cells) > 1 and typed_lists.is_title(cells[0]):
            note(f"{table.path}: not taken as a concept, for it looks like a title: {cells.pop(0)}")
        return [(cell, None) for cell in cells]
    stems = [column_key(cell).rstrip("0123456789") for cell in header.cells]  # `concept 2` too.
    if name := next((name for name in _PHRASE_COLUMNS if name in stems), None):
        columns = [column for column, stem in enumerate(stems) if stem == name]
        owned = zip(table.body(), _owners(table, columns[0]), strict=True)
        return [(row.get(column), owner) for row, owner in owned for column in columns]
    if all(map(is_class, header.cells)):
        return [pair for row in table.body() for pair in zip(row.cells, header.cells, strict=False)]
    if all(is_class(row.get(0)) for row in rows):
        return [(cell, row.get(0)) for row in rows for cell in row.cells[1:]]
    raise table.error(header, "no column is named 'concept'. Name it so, and any classes' 'class'.")


def _owners(table: Table, phrases: int) -> list[str | None]:
    """Return each row's class. Merged cells are saved with the class in their first row only."""
    column, rows = table.column(CLASS_COLUMNS), list(table.body())
    names = ["" if row.get(column) in _DITTO else row.get(column) for row in rows]
    gaps = [rows[at] for at in range(1, len(rows)) if names[at - 1] and not names[at]]
    once_each = gaps and names[0] and len({*names} - {""}) == sum(map(bool, names))
    if once_each and len(gaps) >= (1 if (column or 0) < phrases else 2):
        raise table.error(
            gaps[0], "it may be of the class above, or of none. Write its class, or *."
        )
    return [None if name in ("", "*") else name for name in names]


def _read_document(path: Path) -> tuple[list[Concept], list[Question]]:
    content, questions = read_document(path), []
    for key in list(content) if isinstance(content, dict) else []:
        if column_key(key) == "questions" and not _holds_phrases(content[key]):
            questions += questions_in_document(content.pop(key), path)
    return list(_from_document(content, path, None)), questions


def _holds_phrases(content: Any) -> bool:
    """Tell a class that is named "questions" from the questions."""
    return all(
        isinstance(entry, str | None) or ("answers" not in entry and _field(entry, _PHRASE_COLUMNS))
        for entry in (content if isinstance(content, list) else [content])
    )


def _from_document(content: Any, path: Path, name: str | None) -> Iterator[Concept]:
    if isinstance(content, str):  # Where a list should be, as YAML with no dashes gives.
        yield from split_or_keep([(line, name) for line in split_lines(content)], path)
    elif isinstance(content, list):
        yield from (concept for entry in content for concept in _from_entry(entry, path, name))
    elif isinstance(content, dict):
        if name is not None:
            raise WhytreeError(
                f"{path}: under {name!r} are more keys, not phrases. Give each class a list, and "
                "put a phrase that holds a colon in quotes."
            )
        for key, phrases in content.items():
            owner = None if key.strip().casefold() in ANY_CLASS else key.strip()
            yield from _from_document(phrases, path, owner)


def _from_entry(entry: Any, path: Path, name: str | None) -> Iterator[Concept]:
    """Read an item of a list: a phrase, a record with a concept and a class, or a class's list."""
    if isinstance(entry, str | None):
        for line in map(without_list_marker, (entry or "").splitlines()):
            is_quoted = line.startswith("\u201c")  # To YAML, curly quotes are letters.
            yield (typed_lists.clean if is_quoted else typed_lists.without_emphasis)(line), name
    elif isinstance(entry, list):
        raise WhytreeError(f"{path} holds a list within a list. Give each class one flat list.")
    elif field := _field(entry, _PHRASE_COLUMNS):
        if not isinstance(owner := entry.get(_field(entry, CLASS_COLUMNS)) or "", str):
            raise WhytreeError(f"{path}: an entry's class is a list. Give it one name.")
        # Under "concept" text is one phrase, and under "concepts" it may list several.
        is_one = isinstance(entry[field], str) and not field.endswith("s")
        phrases = [entry[field]] if is_one else entry[field]
        yield from _from_document(phrases, path, owner.strip() or name)
    elif all(isinstance(value, list) for value in entry.values()):
        yield from _from_document(entry, path, name)
    else:
        raise WhytreeError(
            f"{path}: the entry with {next(iter(entry))!r} has no key 'concept'. Add one, or "
            "put a phrase that holds a colon in quotes."
        )


def _field(record: Any, names: Sequence[str]) -> str | None:
    """Return a record's key for the first of these column names that it has."""
    keys = {column_key(key): key for key in record} if isinstance(record, dict) else {}
    return next((keys[name] for name in map(column_key, names) if name in keys), None)
