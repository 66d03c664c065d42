"""How phrases stand to one another: their synonyms and shared directions."""

from math import sqrt

import numpy as np
from scipy.linalg import eigh

from whytree.arrays import Floats, Ints, unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.tree import constants


def meanings(vectors: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """Unit vectors whose cosines show synonyms, without what all phrases share, such as a prompt.

    The mean of a handful of phrases holds much of each, so less of it is taken away.
    """
    return unit_rows(vectors[rows] - vectors.sum(axis=0) / (len(vectors) + 1))


class Synonyms:
    """Which candidates say nearly the same, so that a branch's list needs only one of them."""

    def __init__(self, candidates: Candidates, rows: Ints) -> None:
        """The concepts are these rows of the candidates, and then detections, which have none."""
        self._meanings = meanings(candidates.vectors, rows)
        self._words = [frozenset(candidates.texts[row].casefold().split()) for row in rows]

    def repeats(self, concepts: Ints, position: int, others: list[int]) -> bool:
        """Whether the concept at a position is a synonym of one at the other positions.

        A synonym is close, or fairly close and with words added or dropped.
        """
        if (phrase := concepts[position]) >= len(self._words):
            return False
        phrases = [other for other in concepts[others].tolist() if other < len(self._words)]
        cosines, ours = self._meanings[phrases] @ self._meanings[phrase], self._words[phrase]
        return any(
            cosine > constants.CLOSE_MEANING
            or ours <= self._words[other]
            or self._words[other] <= ours
            for other, cosine in zip(phrases, cosines.tolist(), strict=True)
            if cosine > constants.CLOSE_WITH_SHARED_WORDS
        )


def shared_directions(centred: Floats) -> tuple[Floats, Floats]:
    """The directions that many phrases share, (width, directions), and the spread along each.

    What a phrase has outside them is mostly peculiar to its wording, and matches images by luck.
    """
    by_size = int(constants.SHARED_DIRECTIONS_PER_ROOT * sqrt(len(centred)))
    wanted = max(by_size, constants.FEWEST_SHARED_DIRECTIONS)
    is_wide = len(centred) < centred.shape[1]  # The smaller Gram matrix has the same eigenvalues.
    variances, axes = eigh(centred @ centred.T if is_wide else centred.T @ centred, driver="evd")
    variances, axes = variances[-wanted:], np.ascontiguousarray(axes[:, -wanted:])
    directions = unit_rows(axes.T @ centred).T if is_wide else axes
    real = variances > 1e-5 * max(variances[-1], 1e-6)
    return directions[:, real], np.sqrt(variances[real])
