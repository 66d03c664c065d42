"""The built-in vocabulary: questions about what can be seen, in a text file for each field.

After editing the files, `make vocabulary` updates the shipped vectors.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from whytree.arrays import Floats
from whytree.concepts.groups import group_members, keyed_lines
from whytree.concepts.shipped import text_vectors
from whytree.data.question import Question, answers_in
from whytree.encode.encoder import Encoder
from whytree.model.sources import Source

BUILTIN = "builtin"

_FOLDER = Path(__file__).with_name("vocabulary")
_RESERVES = Path(__file__).with_name("resemblances.txt")


@cache
def builtin_source() -> Source:
    """Its questions share no answer. Its plain phrases are the `reserves` of `Candidates`."""
    questions = (one for path in sorted(_FOLDER.glob("*.txt")) for one in _questions_in(path))
    reserves = ((text, None) for _, text in keyed_lines(_RESERVES))
    return Source.of(reserves, BUILTIN, questions=tuple(questions))


def builtin_vectors(encoder: Encoder) -> Floats:
    """Of every phrase. With the default encoder nothing has to be encoded."""
    source = builtin_source()
    return text_vectors(sorted([*source.texts, *answers_in(source.questions)]), encoder)


@cache
def subject_things() -> dict[str, frozenset[str]]:
    """For each `about` in the vocabulary, the things of groups.txt that it covers."""
    groups, things, about = group_members(), {}, ""
    for path in sorted(_FOLDER.glob("*.txt")):
        for key, text in keyed_lines(path):
            if key == "about":
                about = text
            elif key == "covers":
                members = (groups.get(name, [name]) for name in text.split(", "))
                things[about] = frozenset().union(*members)
    return things


def _questions_in(path: Path) -> Iterator[Question]:
    """A line with a key holds for the questions below it, as far as the next `about`."""
    shared = Question(())
    for key, text in keyed_lines(path):
        if key == "about":
            shared = Question((), about=text)
        elif key == "caption":
            shared = replace(shared, caption=text)
        elif key == "odds":
            shared = replace(shared, odds=float(text))
        elif not key:
            yield _with_options(shared, text.split(" | "))


def _with_options(question: Question, options: list[str]) -> Question:
    """Each is "answer", "answer = one wording / another" or "(a rival that is never cited)"."""
    cited = [option.partition(" = ") for option in options if not option.startswith("(")]
    return replace(
        question,
        answers=tuple(answer for answer, *_ in cited),
        others=tuple(option[1:-1] for option in options if option.startswith("(")),
        wordings=tuple((one, way) for one, _, ways in cited if ways for way in ways.split(" / ")),
    )
