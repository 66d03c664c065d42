"""How phrases stand to one another: which say the same, and the directions that they share."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from whytree.arrays import Bools, Floats, Ints, principal_axes, unit_rows

# These three are cosines of `meanings`, and were set by reading pairs of phrases.
SAME_MEANING = 0.9
"""Two phrases say the same, and only the plainer one stays a candidate."""
_CLOSE_MEANING = 0.75
"""Two phrases do not share a branch's list."""
_CLOSE_WITH_SHARED_WORDS = 0.4
"""The same, for a phrase whose words are all in the other."""
_FEWEST_SHARED_DIRECTIONS, _SHARED_DIRECTIONS_PER_ROOT = 20, 1.2
"""How many directions count as shared: that many times the root of the number of phrases."""


def meanings(vectors: Floats, among: Floats) -> Floats:
    """Unit vectors whose cosines show synonyms, without what a whole list shares, such as a prompt.

    The mean of a handful of phrases holds much of each, so less of it is taken away.
    """
    return unit_rows(vectors - among.sum(axis=0) / (len(among) + 1))


class Synonyms:
    """Which concepts say nearly the same, so that a branch's list needs only one of them."""

    def __init__(self, phrases: Sequence[str], their_meanings: Floats) -> None:
        """The concepts are these phrases, and then detectors, which have no synonyms."""
        self._meanings = their_meanings
        self._words = [frozenset(text.casefold().split()) for text in phrases]

    def among(self, concepts: Ints) -> Bools:
        """(concepts, concepts): which are close, or fairly close with words added or dropped."""
        is_phrase = concepts < len(self._words)
        vectors, words = self._meanings[concepts[is_phrase]], self._words
        cosines = np.eye(len(concepts))
        cosines[np.ix_(is_phrase, is_phrase)] = vectors @ vectors.T
        are_close = cosines > _CLOSE_MEANING
        doubtful = np.argwhere(np.triu(cosines > _CLOSE_WITH_SHARED_WORDS) & ~are_close)
        pairs = ((words[one], words[other]) for one, other in concepts[doubtful].tolist())
        are_close[*doubtful.T] = [ours <= theirs or theirs <= ours for ours, theirs in pairs]
        return np.asarray(are_close | are_close.T | np.eye(len(concepts), dtype=bool))


def shared_directions(centred: Floats) -> tuple[Floats, Floats]:
    """The directions that many phrases share, (width, directions), and the spread along each.

    What a phrase has outside them is mostly peculiar to its wording, and matches images by luck.
    """
    by_size = int(_SHARED_DIRECTIONS_PER_ROOT * sqrt(len(centred)))
    axes, squares = principal_axes(centred, max(by_size, _FEWEST_SHARED_DIRECTIONS))
    return axes.T, np.sqrt(squares)
