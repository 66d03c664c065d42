"""Read the questions of a concept file: sets of answers that exclude one another."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from whytree.data.examples import tidy
from whytree.data.parsing.phrases import split_lines
from whytree.data.question import Question
from whytree.data.tables import Table
from whytree.errors import WhytreeError
from whytree.names import folded

QUESTION_COLUMNS = ("question", "answer", "about")
# A question's own wording is for the file's reader. The encoder never sees it.
_KEYS = ("answers", "about", "others", "caption", "wordings", "odds", "question", "name")
_EXAMPLE = "Write it as '- answers: [long sleeves, short sleeves]'."
_LEAST_ODDS = 0.0001


def questions_in_document(content: Any, path: Path) -> list[Question]:
    """Read what stands under the key `questions`."""
    entries = content if isinstance(content, list) else [content]
    places = (f"{path}, question {number}" for number in range(1, len(entries) + 1))
    return _without_repeats(map(_from_entry, entries, places), path)


def questions_in_table(table: Table) -> list[Question]:
    """Read a row for each answer. A row with no question goes on with the one above."""
    question, answer, about = (table.column([name]) for name in QUESTION_COLUMNS)
    if answer is None:
        return []
    if question is None:
        raise table.error(table.header, "no column is named 'question'. Add one.")
    answers: dict[str, list[str]] = {}
    subjects: dict[str, str] = {}
    name = ""
    for row in table.body():
        name = row.get(question) or name
        if not row.get(answer):
            continue
        if not name:
            raise table.error(row, "the answer has no question. Fill it in.")
        answers.setdefault(name, []).append(row.get(answer))
        if row.get(about) and subjects.setdefault(name, row.get(about)) != row.get(about):
            raise table.error(row, f"{name!r} is already about {subjects[name]!r}. Keep one.")
    found = (
        Question(_distinct(phrases), tidy(subjects.get(name, "")) or None)
        for name, phrases in answers.items()
    )
    return _without_repeats(found, table.path)


def _from_entry(entry: Any, place: str) -> Question:
    if isinstance(entry, list):
        entry = {"answers": entry}
    if not isinstance(entry, dict):
        raise WhytreeError(f"{place}: has no answers. {_EXAMPLE}")
    fields = {folded(key): value for key, value in entry.items()}
    if unknown := [key for key in fields if key not in _KEYS]:
        raise WhytreeError(
            f"{place}: has the key {unknown[0]!r}. A question has 'answers', and may have "
            "'about', 'others', 'caption', 'wordings' and 'odds'."
        )
    answers, others = fields.get("answers"), fields.get("others") or []
    about, caption = fields.get("about") or "", fields.get("caption") or ""
    if not isinstance(answers, list):
        raise WhytreeError(f"{place}: has no list of answers. {_EXAMPLE}")
    others = others if isinstance(others, list) else [others]
    if not all(isinstance(text, str | None) for text in (*answers, *others, about, caption)):
        raise WhytreeError(
            f"{place}: 'about', 'caption' and each answer must be one phrase. "
            "Put a phrase that holds a colon or braces in quotes."
        )
    if caption and (caption.count("{}") != 1 or {"{", "}"} & set(caption.replace("{}", ""))):
        raise WhytreeError(
            f"{place}: the caption needs one {{}} for the answer, and no other braces. "
            "Write it as 'a photo of a bird with {}'."
        )
    if not _distinct(answers):
        raise WhytreeError(f"{place}: its answers are blank. {_EXAMPLE}")
    odds = fields.get("odds", 1)
    return Question(
        _distinct(answers),
        tidy(about) or None,
        _distinct(others),
        caption or None,
        _wordings(fields.get("wordings") or {}, _distinct([*answers, *others]), place),
        1.0 if odds is None else _odds(odds, place),
    )


def _wordings(content: Any, options: tuple[str, ...], place: str) -> tuple[tuple[str, str], ...]:
    example = "Write it as 'wordings: {long sleeves: [a long-sleeved shirt]}'."
    if not isinstance(content, dict):
        raise WhytreeError(f"{place}: 'wordings' must give words for each answer. {example}")
    spelling = {folded(option): option for option in options}
    pairs = []
    for answer, given in content.items():
        ways = given if isinstance(given, list) else [given]
        if folded(answer) not in spelling:
            raise WhytreeError(
                f"{place}: 'wordings' has {answer!r}, which is no answer. Remove it."
            )
        if not all(isinstance(words, str | None) for words in ways):
            raise WhytreeError(f"{place}: each wording must be one phrase. {example}")
        pairs += [(spelling[folded(answer)], words) for words in _distinct(ways)]
    return tuple(pairs)


def _odds(content: Any, place: str) -> float:
    with suppress(TypeError, ValueError):
        if _LEAST_ODDS <= float(content) <= 1 / _LEAST_ODDS:
            return float(content)
    raise WhytreeError(
        f"{place}: 'odds' must be a number from {_LEAST_ODDS} to {1 / _LEAST_ODDS:.0f}. "
        "Write 'odds: 0.05' for answers that are rare."
    )


def _distinct(entries: Iterable[str | None]) -> tuple[str, ...]:
    spellings: dict[str, str] = {}
    for entry in entries:
        for phrase in split_lines(entry or ""):
            spellings.setdefault(folded(phrase), tidy(phrase))
    return tuple(spellings.values())


def _without_repeats(questions: Iterable[Question], path: Path) -> list[Question]:
    distinct = list(dict.fromkeys(questions))
    owners: dict[str, int] = {}
    for number, question in enumerate(distinct, start=1):
        for answer in question.answers:
            if (first := owners.setdefault(folded(answer), number)) != number:
                raise WhytreeError(
                    f"{path}: {answer!r} answers both question {first} and question {number}. "
                    "Word each answer so that it stands alone, such as 'red wings' for 'red'."
                )
    return distinct
