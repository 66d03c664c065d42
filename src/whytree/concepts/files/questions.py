"""Read and write the questions of a concept file: sets of answers that exclude one another."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from whytree.concepts.files.typed_lists import split_lines
from whytree.data.question import Question
from whytree.data.tables import Table
from whytree.errors import WhytreeError
from whytree.names import folded, tidy

QUESTION_COLUMNS = ("question", "answer", "about")
_Phrases = Annotated[
    list[str | None], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
_FORMS = {
    "answers": "a list of phrases, as in 'answers: [long sleeves, short sleeves]'",
    "caption": "words with one {} for the answer, as in 'a photo of a bird with {}'",
    "wordings": "words for each answer, as in 'wordings: {long sleeves: [a long-sleeved shirt]}'",
    "odds": "a number from 0.0001 to 10000",
    "others": "a list of phrases",
    # A question's own wording is for the file's reader. The encoder never sees it.
    **dict.fromkeys(("about", "question", "name"), "one phrase"),
}


class _Entry(BaseModel):
    about: str = ""
    answers: list[str | None] = Field(min_length=1)
    others: _Phrases = []
    caption: str | None = Field(None, pattern=r"^[^{}]*\{\}[^{}]*$")
    wordings: dict[str, _Phrases] = {}
    odds: float = Field(1, ge=1e-4, le=1e4)


def questions_in_document(content: Any, path: Path) -> list[Question]:
    """Read what stands under the key `questions`."""
    questions: dict[Question, None] = {}
    owners: dict[str, int] = {}
    for number, entry in enumerate(content if isinstance(content, list) else [content], start=1):
        question = _question(entry, f"{path}, question {number}")
        for answer in () if question in questions else question.answers:
            if (first := owners.setdefault(folded(answer), number)) != number:
                raise WhytreeError(
                    f"{path}: {answer!r} answers both question {first} and question {number}. "
                    "Word each answer so that it stands alone, such as 'red wings' for 'red'."
                )
        questions[question] = None
    return list(questions)


def questions_in_table(table: Table) -> list[Question]:
    """Read a row for each answer. A row with no question goes on with the one above."""
    question, answer, about = (table.column([name]) for name in QUESTION_COLUMNS)
    entries: dict[str, dict[str, Any]] = {}
    name = ""
    for row in () if answer is None or len(table.header.cells) == 1 else table.body():
        name = row.get(question) or name
        if not row.get(answer):
            continue
        if not name:
            raise table.error(row, "the answer has nothing in a column 'question'. Fill it in.")
        entry = entries.setdefault(name, {"answers": []})
        entry["answers"].append(row.get(answer))
        if row.get(about) and entry.setdefault("about", row.get(about)) != row.get(about):
            raise table.error(row, f"{name!r} is already about {entry['about']!r}. Keep one.")
    return questions_in_document(list(entries.values()), table.path)


def as_written(question: Question) -> dict[str, object]:
    """A question's entry in a document, without what is left at its default."""
    wordings: dict[str, list[str]] = {}
    for answer, words in question.wordings:
        wordings.setdefault(answer, []).append(words)
    fields = {key: value for key, value in asdict(question).items() if value}
    return _Entry(**fields | {"wordings": wordings}).model_dump(exclude_defaults=True)


def _question(content: Any, place: str) -> Question:
    fields = content if isinstance(content, dict) else {"answers": content}
    fields = {folded(key): value for key, value in fields.items() if value}
    if unknown := sorted(fields.keys() - _FORMS.keys()):
        raise WhytreeError(f"{place}: has the key {unknown[0]!r}. Use {', '.join(_FORMS)}.")
    try:
        entry = _Entry.model_validate(fields)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise WhytreeError(
            f"{place}: {key!r} must be {_FORMS[key]}. Put text with a colon or braces in quotes."
        ) from None
    if not (answers := _distinct(entry.answers)):
        raise WhytreeError(f"{place}: its answers are blank. Fill them in.")
    spelling = {folded(option): option for option in _distinct([*answers, *entry.others])}
    if strays := [answer for answer in entry.wordings if folded(answer) not in spelling]:
        raise WhytreeError(f"{place}: 'wordings' has {strays[0]!r}, which is no answer. Remove it.")
    wordings = tuple(
        (spelling[folded(answer)], words)
        for answer, ways in entry.wordings.items()
        for words in _distinct(ways)
    )
    about, others = tidy(entry.about) or None, _distinct(entry.others)
    return Question(answers, about, others, entry.caption, wordings, entry.odds)


def _distinct(entries: Iterable[str | None]) -> tuple[str, ...]:
    spellings: dict[str, str] = {}
    for phrase in (phrase for entry in entries for phrase in split_lines(entry or "")):
        spellings.setdefault(folded(phrase), tidy(phrase))
    return tuple(spellings.values())
