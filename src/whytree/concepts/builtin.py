"""The built-in vocabulary: questions about what can be seen, in a text file for each field.

After editing the files, `python -m whytree.concepts.builtin` updates the shipped vectors.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions
from whytree.concepts.groups import group_members, keyed_lines, thing_captions
from whytree.concepts.merging import candidates_from, source_of
from whytree.concepts.shipped import SHIPPED, ship
from whytree.data.question import Question
from whytree.encode.encoder import Encoder
from whytree.encode.regions import NEUTRAL_PHRASES

_FOLDER = Path(__file__).with_name("vocabulary")
_RESERVES = Path(__file__).with_name("resemblances.txt")


@cache
def builtin_questions() -> tuple[Question, ...]:
    """Every question. No two of them share an answer."""
    return tuple(
        question for path in sorted(_FOLDER.glob("*.txt")) for question in _questions_in(path)
    )


def builtin_candidates(encoder: Encoder) -> Candidates:
    """The whole vocabulary. With the default encoder nothing has to be encoded."""
    source = source_of(((text, None) for text in _reserves()), questions=builtin_questions())
    candidates = candidates_from(source, (), encoder, "builtin")
    return replace(candidates, reserves=frozenset(source.texts), origins=())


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


def shipped_texts() -> set[str]:
    """All that the vocabulary, the naming of nodes and heat maps would otherwise have to encode."""
    texts = {*_reserves(), *thing_captions().values(), *NEUTRAL_PHRASES}
    for question in builtin_questions():
        texts.update(question.answers, all_captions(question))
    return texts


def _reserves() -> list[str]:
    return [text for _, text in keyed_lines(_RESERVES)]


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


if __name__ == "__main__":
    ship(sorted(shipped_texts()), Encoder())
    print(f"Wrote {SHIPPED}")
