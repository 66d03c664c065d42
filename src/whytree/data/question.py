"""A question about a picture, whose answers exclude one another."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from whytree.names import folded


@dataclass(frozen=True)
class Question:
    """At most one answer holds for any picture."""

    answers: tuple[str, ...]
    about: str | None = None
    """What a picture must show for the question to apply, such as "a garment with sleeves"."""
    others: tuple[str, ...] = ()
    """Rivals that are never cited: the ways to answer "none of these"."""
    caption: str | None = None
    """The words that the encoder reads, with {} for an answer: "a photo of a bird with {}"."""
    wordings: tuple[tuple[str, str], ...] = ()
    """(answer, words) pairs, for answers that the caption words otherwise, in one way or more."""
    odds: float = 1.0
    """The odds of each answer before the picture is seen. Something rare needs more proof."""
    first_words: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """(answer, words) pairs, for answers that were reworded. The encoder reads the old words."""

    @property
    def names_whole_things(self) -> bool:
        """Whether its captions read like "a long-sleeved shirt", whose rival is just "a shirt"."""
        return bool(self.about and self.wordings)

    def reworded(self, answers: tuple[str, ...]) -> Self:
        """With other words for its answers, which are scored as before."""
        words = (dict(self.first_words).get(answer, answer) for answer in self.answers)
        return replace(self, answers=answers, first_words=tuple(zip(answers, words, strict=True)))


def answers_in(questions: Iterable[Question]) -> list[str]:
    return [answer for question in questions for answer in question.answers]


def citing_only(phrases: Iterable[str], questions: Iterable[Question]) -> list[Question]:
    """The questions, with each phrase an answer to the first of them that lists it.

    Any other answer moves to its question's `others`. A question with none left is dropped.
    """
    unclaimed, kept = set(map(folded, phrases)), []
    for question in questions:
        if answers := tuple(answer for answer in question.answers if folded(answer) in unclaimed):
            unclaimed -= set(map(folded, answers))
            others = (*question.others, *(one for one in question.answers if one not in answers))
            kept.append(replace(question, answers=answers, others=others))
    return kept
