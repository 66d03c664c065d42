"""Read candidate concepts from text, tables, JSON or YAML, each with its class if it has one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whytree import limits
from whytree.data.documents import DOCUMENT_SUFFIXES, parse_document, parse_literal, read_document
from whytree.data.examples import composed, tidy
from whytree.data.formats import suffix_of
from whytree.data.parsing.concept_tables import (
    CONCEPT_COLUMNS,
    HEADINGS,
    JSON_START,
    concepts_in_table,
)
from whytree.data.parsing.phrases import (
    clean,
    doubt_about,
    split_lines,
    without_emphasis,
)
from whytree.data.parsing.questions import (
    QUESTION_COLUMNS,
    questions_in_document,
    questions_in_table,
)
from whytree.data.parsing.typed_lists import Concept, IsClass, concepts_in_text, split_or_keep
from whytree.data.question import Question
from whytree.data.tables import (
    CLASS_COLUMNS,
    TABLE_SUFFIXES,
    Table,
    column_key,
    parse_table,
    read_table,
)
from whytree.data.text import read_text, without_list_marker
from whytree.errors import WhytreeError, note
from whytree.files import PathLike
from whytree.names import match_key

_COLUMNS = (*CONCEPT_COLUMNS, *CLASS_COLUMNS, *QUESTION_COLUMNS)
# In a mapping from class to phrases, these keys hold phrases that belong to no class.
ANY_CLASS = ("", "*", "concepts", "phrases")
_ASSIGNMENT = re.compile(r"\A\w+ *= *(?=[\[{])")
_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_YAML_QUESTIONS = re.compile(r"^questions:.*\banswers:", re.MULTILINE | re.DOTALL)
_MARKDOWN_RULE = re.compile(r"^ *\|?( *:?-{3,}:? *\|)+( *:?-{3,}:?)? *$", re.MULTILINE)


def read_concept_file(path: PathLike, classes: Sequence[str] = ()) -> list[Concept]:
    """Return each phrase with its class name or None, in the file's order. Answers come last.

    Given the data's `classes`, a heading in a text file that is none of them is only a heading.
    """
    path = Path(path)
    content = _content(path)
    _check_count(_rough_count(content), path)  # Before the slow work on each phrase.
    questions = _take_questions(content, path)
    if isinstance(content, Table):
        only_questions = questions and content.column(CONCEPT_COLUMNS) is None
        found = [] if only_questions else concepts_in_table(content, _class_test(classes))
    elif isinstance(content, str):
        found = _from_text(content, path, classes)
    else:
        found = list(_from_document(content, path, None))
    concepts = [(tidy(phrase), name and composed(name)) for phrase, name in found if tidy(phrase)]
    _mention_doubts(concepts, path)
    concepts += [(answer, None) for question in questions for answer in question.answers]
    if not concepts:
        raise WhytreeError(f"{path} holds no concepts. Write one phrase on each line.")
    _check_count(len(concepts), path)
    return concepts


def read_questions(path: PathLike) -> list[Question]:
    """Return the file's questions, of which a plain list has none."""
    return _take_questions(_content(Path(path)), Path(path))


def _rough_count(content: Any) -> int:
    if isinstance(content, str):
        return sum(1 for _ in re.finditer(r"^[^\w#\n]*\w", content, re.MULTILINE))
    if isinstance(content, dict):
        return sum(len(value) for value in content.values() if isinstance(value, list))
    if isinstance(content, Table):
        return len(content.rows)
    return len(content) if isinstance(content, list) else 0


def _check_count(count: int, path: Path) -> None:
    if count > limits.MAX_CONCEPTS:
        raise WhytreeError(
            f"{path} holds {count:,} concepts, past the limit of {limits.MAX_CONCEPTS:,}. "
            "Use fewer."
        )


def _content(path: Path) -> Any:
    """Return a table, a document's lists and mappings, or text, whatever the file is named."""
    if suffix_of(path) in DOCUMENT_SUFFIXES:
        return read_document(path)
    if suffix_of(path) in TABLE_SUFFIXES:
        return read_table(path, _COLUMNS, most_lines=limits.MAX_CONCEPT_FILE_LINES)
    text = read_text(path, most_lines=limits.MAX_CONCEPT_FILE_LINES)
    if len(blocks := _FENCED.findall(text)) == 1 and len(blocks[0]) > len(text) / 4:
        text = blocks[0]  # What surrounds it is a chat's talk.
    if (literal := parse_literal(_ASSIGNMENT.sub("", text.strip()))) is not None:
        return literal
    if JSON_START.match(text) or _YAML_QUESTIONS.search(text):
        suffix = ".json" if JSON_START.match(text) else ".yaml"
        return parse_document(text, path, suffix)
    if _MARKDOWN_RULE.search(text):
        rows = (
            line.strip().strip("|")
            for line in _MARKDOWN_RULE.sub("", text).split("\n")
            if "|" in line
        )
        return parse_table("sep=|\n" + "\n".join(rows), path, _COLUMNS)
    first = next((line for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
    heading = {column_key(cell) for cell in re.split("[\t,;|]", first)}
    if heading & {*CONCEPT_COLUMNS, "answer"} and heading <= set(map(column_key, _COLUMNS)):
        if len(heading) > 1:  # A spreadsheet's "Text (Tab delimited)".
            return parse_table(text, path, _COLUMNS)
        if heading <= set(HEADINGS):
            return ("\n" + text).replace(f"\n{first}", "", 1)
    return text


def _take_questions(content: Any, path: Path) -> list[Question]:
    """Return the questions, and remove them from a document."""
    if isinstance(content, Table):
        return questions_in_table(content) if len(content.header.cells) > 1 else []
    for key in content if isinstance(content, dict) else []:
        if column_key(key) == "questions" and not _holds_phrases(content[key]):
            return questions_in_document(content.pop(key), path)
    return []


def _holds_phrases(content: Any) -> bool:
    """Tell a class that is named "questions" from the questions."""
    if not isinstance(content, list):
        return not isinstance(content, dict)
    return all(
        "answers" not in entry and _field(entry, CONCEPT_COLUMNS)
        if isinstance(entry, dict)
        else not isinstance(entry, list)
        for entry in content
    )


def _class_test(classes: Sequence[str]) -> IsClass:
    keys = set(map(match_key, classes))
    return lambda name: bool(keys) and match_key(name) in keys


def _from_text(text: str, path: Path, classes: Sequence[str]) -> list[Concept]:
    is_class = _class_test(classes)
    found = concepts_in_text(text, path, is_class)
    headings = {heading for _, heading in found if heading}
    # With no classes to go by, a lone heading is a title.
    kept = set(filter(is_class, headings)) if classes or len(headings) < 2 else headings
    return [(phrase, heading if heading in kept else None) for phrase, heading in found]


def _mention_doubts(concepts: Sequence[Concept], path: Path) -> None:
    """Point out a phrase that was kept whole, though it does not look like one."""
    for phrase, _ in concepts:
        if doubt := doubt_about(phrase):
            note(
                f"{path}: {phrase[:80]!r} is one phrase, though it looks like {doubt}. "
                "If that is wrong, give each bare phrase a line of its own."
            )
            return


def _from_document(content: Any, path: Path, name: str | None) -> Iterator[Concept]:
    if isinstance(content, str):  # Where a list should be, as YAML with no dashes gives.
        lines = split_lines(content)
        yield from split_or_keep([(line, name) for line in lines], path, split=len(lines) == 1)
    elif isinstance(content, list):
        for entry in content:
            yield from _from_entry(entry, path, name)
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
    if isinstance(entry, list):
        raise WhytreeError(f"{path} holds a list within a list. Give each class one flat list.")
    if isinstance(entry, str):
        phrases = split_lines(entry) if "\n" in entry.strip() else [without_list_marker(entry)]
        for phrase in phrases:  # To YAML, curly quotes are letters.
            yield clean(phrase) if phrase.startswith("\u201c") else without_emphasis(phrase), name
    elif entry is None:
        return
    elif field := _field(entry, CONCEPT_COLUMNS):
        owner = entry.get(_field(entry, CLASS_COLUMNS))
        owner = owner[0] if isinstance(owner, list) and len(owner) == 1 else owner
        if not isinstance(owner, str | None):
            raise WhytreeError(f"{path}: an entry has several classes or none. Give it one.")
        # Under "concept" text is one phrase, and under "concepts" it may list several.
        is_one = isinstance(entry[field], str) and not field.endswith("s")
        yield from _from_document(
            [entry[field]] if is_one else entry[field], path, (owner or "").strip() or name
        )
    elif all(isinstance(value, list) for value in entry.values()):
        yield from _from_document(entry, path, name)
    else:
        raise WhytreeError(
            f"{path}: the entry with {next(iter(entry))!r} has no key 'concept'. Add one, or "
            "put a phrase that holds a colon in quotes."
        )


def _field(record: dict[str, Any], names: Sequence[str]) -> str | None:
    """Return the record's key for the first of these column names that it has."""
    keys = {column_key(key): key for key in record}
    return next((keys[name] for name in map(column_key, names) if name in keys), None)
