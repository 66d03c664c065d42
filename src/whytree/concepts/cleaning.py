"""Removing phrases that give a class away, and phrases that say the same as another."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import (
    colours_in,
    plainest_first,
    plurals,
    singulars,
    without_article,
    words_of,
)
from whytree.errors import WhytreeError, warn
from whytree.names import listed, match_key, readable
from whytree.settings.sources import CleaningSettings

_BLOCK = 256
_FUNCTION_WORD = re.compile("an|and|at|by|in|no|not|of|off|on|or|other|the|to|up|with")


class Removal(NamedTuple):
    """A phrase that cleaning took out."""

    text: str
    reason: Literal["class name", "near duplicate"]
    match: str
    """The class that it names, or the phrase that stays in its place."""
    similarity: float | None = None

    @property
    def why(self) -> str:
        if self.reason == "class name":
            return f"names the class {self.match!r}"
        return f"is too like {self.match!r} (cosine {self.similarity:.2f})"


def clean(
    candidates: Candidates,
    classes: Sequence[str],
    settings: CleaningSettings,
    *,
    near_duplicates: bool = True,
) -> tuple[Candidates, list[Removal]]:
    """The candidates that stay, in their order, and what was removed."""
    named = _naming_a_class(candidates.texts, classes, settings) if settings.class_names else []
    kept = candidates.without(removal.text for removal in named)
    if not near_duplicates or settings.similarity is None or settings.similarity == 1:
        return kept, named
    duplicates = _near_duplicates(kept, settings.similarity, settings.keep_colours)
    return kept.merged({one.text: one.match for one in duplicates}), named + duplicates


class ClassNames:
    """Finds the names of classes in phrases, as whole words, singular or plural."""

    def __init__(self, classes: Sequence[str], allowed: Sequence[str] = ()) -> None:
        self._anywhere: dict[tuple[str, ...], str] = {}
        self._alone: dict[tuple[str, ...], str] = {}
        allowed_keys = set(map(match_key, allowed))
        for name in sorted(classes):
            words = words_of(readable(name))
            if _is_mere_label(words):
                self._alone[words] = name
            else:
                table = self._alone if match_key(name) in allowed_keys else self._anywhere
                table.update({form: name for form in _forms(words) if form not in table})
                table[words] = name
        self._lengths = sorted({len(form) for form in self._anywhere}, reverse=True)

    def named_in(self, phrase: str) -> str | None:
        """The class that the phrase names, if any; the one with the longest name."""
        words = words_of(phrase)
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                if name := self._anywhere.get(words[start : start + length]):
                    return name
        return self._alone.get(words_of(without_article(phrase))) if self._alone else None


def _is_mere_label(words: tuple[str, ...]) -> bool:
    """`a`, `1` or `no`: a phrase may well hold such a word without meaning the class."""
    text = "".join(words)
    is_letter = len(text) < 2 and text.isascii()
    return is_letter or text.isdigit() or bool(_FUNCTION_WORD.fullmatch(text))


def _forms(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    *start, last = words
    for ending in (last, *plurals(last), *(one for one in singulars(last) if len(one) > 1)):
        yield (*start, ending)
        yield ("".join((*start, ending)),)  # "tshirt" for "t-shirt"


def _naming_a_class(
    texts: Sequence[str], classes: Sequence[str], settings: CleaningSettings
) -> list[Removal]:
    names = ClassNames(classes, settings.allowed_names)
    found = [Removal(text, "class name", name) for text in texts if (name := names.named_in(text))]
    if 2 * len(found) > len(texts):
        examples = listed([repr(name) for name in sorted({one.match for one in found})])
        cause = f"{len(found):,} of the {len(texts):,} phrases name a class ({examples})"
        advice = "Describe what can be seen instead, or --set cleaning.class_names=false."
        if len(found) == len(texts):
            raise WhytreeError(f"No concept survives cleaning: {cause}. {advice}")
        warn(f"{cause} and are removed. {advice}")
    return found


def _near_duplicates(candidates: Candidates, threshold: float, keep_colours: bool) -> list[Removal]:
    texts, vectors, order = candidates.texts, candidates.vectors, plainest_first(candidates.texts)
    # The answers to a question are alike by design, and all the more so in their captions.
    order = order[~candidates.is_answer[order]]
    colours = np.array([colours_in(texts[row]) if keep_colours else 0 for row in order], dtype=int)
    survivors = order[_survivors(vectors[order], colours, threshold)]
    return [
        Removal(texts[row], "near duplicate", texts[kept], float(vectors[row] @ vectors[kept]))
        for kept, row in sorted(zip(survivors, order, strict=True), key=lambda pair: pair[0])
        if row != kept
    ]


def _survivors(vectors: Floats, colours: Ints, threshold: float) -> Ints:
    """For each row, the nearest earlier survivor with a cosine above the threshold, or itself.

    Cosines are taken a block at a time, so memory does not grow with the square of the rows.
    """
    survivors = np.arange(len(vectors))
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        for row, cosines in enumerate(block, start):
            near = np.flatnonzero(cosines[:row] > threshold)
            near = near[survivors[near] == near]
            if colours[row]:
                near = near[(colours[near] == 0) | (colours[near] & colours[row] != 0)]
            if len(near):
                survivors[row] = near[cosines[near].argmax()]
    return survivors
