"""How phrases stand to one another: their shared directions, families and synonyms."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy.linalg import eigh

from whytree.arrays import Floats, Ints, unit_rows

_SMALLEST_FAMILY = 5
_FEWEST_DIRECTIONS = 20
_DIRECTIONS_PER_ROOT = 1.2


def plainest_first(texts: Sequence[str]) -> Ints:
    """An order that depends on the phrases alone: fewest words, fewest letters, the alphabet."""
    keys = [(len(text.split()), len(text), text) for text in texts]
    return np.array(sorted(range(len(texts)), key=keys.__getitem__), dtype=np.intp)


def meanings(vectors: Floats) -> Floats:
    """Unit vectors whose cosines show synonyms, without what all phrases share, such as a prompt.

    The mean of a handful of phrases holds much of each, so less of it is taken away.
    """
    return unit_rows(vectors - vectors.sum(axis=0) / (len(vectors) + 1))


def families(texts: Sequence[str]) -> list[Ints]:
    """Rows of phrases that end in the same word, as "red throat" and "white throat" do."""
    by_last_word = defaultdict(list)
    for row, text in enumerate(texts):
        by_last_word[text.rpartition(" ")[2].casefold()].append(row)
    return [np.array(rows) for rows in by_last_word.values() if len(rows) >= _SMALLEST_FAMILY]


def leading_directions(centred: Floats) -> tuple[Floats, Floats]:
    """The directions that many phrases share, (width, directions), and the spread along each.

    What a phrase has outside them is mostly peculiar to its wording, and matches images by luck.
    """
    count, width = centred.shape
    wanted = min(max(int(_DIRECTIONS_PER_ROOT * sqrt(count)), _FEWEST_DIRECTIONS), width)
    variances, directions = eigh(centred.T @ centred, subset_by_index=(width - wanted, width - 1))
    real = variances > 1e-5 * max(variances[-1], 1e-6)
    return directions[:, real], np.sqrt(variances[real])
