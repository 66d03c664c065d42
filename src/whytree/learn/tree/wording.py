"""How phrases stand to one another: their synonyms and shared directions."""

from math import sqrt

import numpy as np
from scipy.linalg import eigh

from whytree.arrays import Bools, Floats, Ints, unit_rows
from whytree.concepts.candidates import Candidates

SAME_MEANING = 0.9
"""Two phrases whose `meanings` have a higher cosine say the same."""

_CLOSE = 0.75
_FAIRLY_CLOSE = 0.4
_FEWEST_DIRECTIONS = 20
_DIRECTIONS_PER_ROOT = 1.2


def meanings(vectors: Floats) -> Floats:
    """Unit vectors whose cosines show synonyms, without what all phrases share, such as a prompt.

    The mean of a handful of phrases holds much of each, so less of it is taken away.
    """
    return unit_rows(vectors - vectors.sum(axis=0) / (len(vectors) + 1))


class Synonyms:
    """Which candidates say nearly the same, so that a branch's list needs only one of them."""

    def __init__(self, candidates: Candidates) -> None:
        self._meanings = meanings(candidates.vectors)
        self._words = [frozenset(text.casefold().split()) for text in candidates.texts]

    def among(self, concepts: Ints, position: int) -> Bools:
        """Those close to `concepts[position]`, or fairly close with words added or dropped."""
        cosines = self._meanings[concepts] @ self._meanings[concepts[position]]
        found, ours = cosines > _CLOSE, self._words[concepts[position]]
        for other in np.flatnonzero(cosines > _FAIRLY_CLOSE):
            theirs = self._words[concepts[other]]
            found[other] |= ours <= theirs or theirs <= ours
        return np.asarray(found)


def shared_directions(centred: Floats) -> tuple[Floats, Floats]:
    """The directions that many phrases share, (width, directions), and the spread along each.

    What a phrase has outside them is mostly peculiar to its wording, and matches images by luck.
    """
    wanted = max(int(_DIRECTIONS_PER_ROOT * sqrt(len(centred))), _FEWEST_DIRECTIONS)
    variances, directions = leading_axes(centred.T @ centred, wanted)
    real = variances > 1e-5 * max(variances[-1], 1e-6)
    return directions[:, real], np.sqrt(variances[real])


def leading_axes(covariance: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` largest eigenvalues, rising, and their eigenvectors as columns."""
    variances, axes = eigh(covariance, driver="evd")
    return variances[-count:], np.ascontiguousarray(axes[:, -count:])


def standardised(scores: Floats, axis: int | None = None) -> Floats:
    """Scores of centred phrases, which average zero already, in units of their spread."""
    return np.asarray(scores / (scores.std(axis=axis, keepdims=True) + 1e-12))
