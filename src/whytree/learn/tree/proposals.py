"""The concepts that would help one branch most, by a quadratic model of the objective."""

from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats


class Proposal(NamedTuple):
    """A concept for a branch, and the fall in the objective for each unit of NEC it costs."""

    worth: float
    branch: int
    concept: int


def best_additions(
    descents: Floats, hessian: Floats, n_held: int, costs: Floats, synonyms: Bools, count: int
) -> list[tuple[float, int]]:
    """Up to `count` (worth, row) pairs, each chosen as if those before it had been added.

    The rows are concepts, the `n_held` that the branch has coming first. `descents` is minus the
    gradient. A concept is credited only for what the others cannot do by changing their weights.
    """
    descents, hessian = descents.astype(float), hessian.astype(float)
    is_open = np.ones(len(descents), dtype=bool)

    def absorb(row: int) -> None:
        shares = hessian[row] / hessian[row, row]
        descents[:] -= shares * descents[row]
        hessian[:] -= np.outer(shares, hessian[row])
        is_open[synonyms[row]] = is_open[row] = False

    for row in range(n_held):
        absorb(row)
    additions: list[tuple[float, int]] = []
    while len(additions) < count and (rows := np.flatnonzero(is_open & (descents > 0))).size:
        worths = descents[rows] ** 2 / hessian[rows, rows] / costs[rows]
        additions.append((float(worths.max()), int(rows[worths.argmax()])))
        absorb(additions[-1][1])
    return additions
