"""Candidates that form a table of attributes: every colour for every part, and the like.

Plain cosines judge such a list badly. The encoder sees "yellow" and barely cares where, and it
reacts far more to a rare "purple" than to an everyday "brown". But the table itself says what
each phrase's alternatives are, and a phrase can be measured against those.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.learn.tree.synonyms import shared_directions

# These were chosen by truth on the even-numbered bird species of CUB.
_SMALLEST_FAMILY, _FEWEST_USES_OF_A_VALUE = 5, 3
"""A phrase is a cell of a table if this many share its last word, and this many the rest."""
_VISIBLE_WEIGHT, _CROWDED_WEIGHT, _UNUSUAL_WEIGHT = 3.0, 1.0, 3.5
"""The weights of three guesses at how often a phrase holds, in standard deviations of contrast."""


def tabularity(texts: Sequence[str]) -> float:
    """0 where under a quarter of the phrases are cells of a table, rising to 1 at three quarters.

    "Red throat" is a cell if there are several other throats and several other red things.
    """
    values = [text.casefold().rpartition(" ")[0] for text in texts]
    uses = Counter(value for value in values if value)
    cells = sum(
        uses[values[row]] >= _FEWEST_USES_OF_A_VALUE for rows in _families(texts) for row in rows
    )
    return float(np.clip(2 * cells / len(texts) - 0.5, 0, 1))


def contrast(offsets: Floats, candidates: Candidates) -> Floats:
    """(classes, candidates): how far a class leans toward a phrase rather than its alternatives.

    `offsets` are the centred class centroids. A phrase without a family is measured against all.
    """
    families = _families(candidates.texts)
    centred = candidates.vectors - candidates.vectors.mean(axis=0)
    for rows in families:
        centred[rows] -= centred[rows].mean(axis=0)
    shared, spreads = shared_directions(centred)
    contrasts = (offsets @ shared / spreads) @ (centred @ shared).T
    contrasts /= contrasts.std() + 1e-12
    return np.asarray(contrasts + _usualness(contrasts, centred, families))


def _families(texts: Sequence[str]) -> list[Ints]:
    """Rows of phrases that end in the same word."""
    by_last_word = defaultdict(list)
    for row, text in enumerate(texts):
        by_last_word[text.casefold().rpartition(" ")[2]].append(row)
    return [np.array(rows) for rows in by_last_word.values() if len(rows) >= _SMALLEST_FAMILY]


def _usualness(contrasts: Floats, centred: Floats, families: list[Ints]) -> Floats:
    """A guess at how often each phrase holds. It averages zero, so a family is no advantage.

    A phrase holds more often if the classes differ visibly in its family, if it has few
    alternatives, and if it lies near its family's mean, as the everyday values do.
    """
    guess = np.zeros(len(centred), dtype=np.float32)
    for rows in families:
        distances = np.linalg.norm(centred[rows], axis=1) + 1e-9
        guess[rows] = (
            _VISIBLE_WEIGHT * np.log(contrasts[:, rows].std() + 1e-3)
            - _CROWDED_WEIGHT * np.log(len(rows))
            - _UNUSUAL_WEIGHT * distances / distances.mean()
        )
    members = np.concatenate(families)
    guess[members] -= guess[members].mean()
    return guess
