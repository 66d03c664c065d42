"""The concepts that would help each branch most, by a quadratic model of the objective."""

from collections.abc import Callable
from functools import partial

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.tree.allowance import Ledger, Rules, widen
from whytree.learn.tree.loss import Curvature
from whytree.learn.tree.solver import Objective, Weights

_SCREENED = 96
"""A branch looks closely at this many candidates: those with the steepest gradient."""


def propose(
    objective: Objective,
    weights: Weights,
    curvature: Curvature,
    ledger: Ledger,
    rules: Rules,
    per_branch: int,
) -> list[tuple[int, int]]:
    """(branch, concept) pairs, those first that gain the most for what they add to NEC."""
    descents = objective.descents(weights, curvature)
    promise = np.maximum(descents, 0) * rules.description.eligible
    promise[weights.branches, weights.concepts] = 0
    if rules.budget is not None:
        stock = np.isin(np.arange(promise.shape[1]), weights.concepts)
        gains = promise**2 / (curvature.totals[:, None] + objective.ridge)
        promise *= widen(stock, gains, rules.budget)

    offers = []
    for branch, size in enumerate(objective.loss.tree.membership.sum(axis=1)):
        held = weights.concepts[weights.branches == branch]
        concepts = np.concatenate([held, _steepest(promise[branch])])
        additions = best_additions(
            descents[branch, concepts],
            objective.hessian(branch, concepts, curvature),
            # A concept already on the path is free, but a list is no clearer for repeating it.
            costs=np.maximum(ledger.costs(branch, concepts), size / 2),
            synonyms=partial(rules.synonyms.among, concepts),
            n_held=len(held),
            count=per_branch,
        )
        offers += [(worth, branch, int(concepts[row])) for worth, row in additions]
    offers.sort(key=lambda offer: -offer[0])
    return [(branch, concept) for _, branch, concept in offers]


def _steepest(promise: Floats) -> Ints:
    hopeful = np.flatnonzero(promise)
    return hopeful[np.argsort(-promise[hopeful], kind="stable")[:_SCREENED]]


def best_additions(
    descents: Floats,
    hessian: Floats,
    *,
    costs: Floats,
    synonyms: Callable[[int], Bools],
    n_held: int,
    count: int,
) -> list[tuple[float, int]]:
    """Up to `count` (worth, row) pairs, each chosen as if those before it had been added.

    The rows are concepts, the `n_held` that the branch has coming first. `descents` is minus the
    gradient. A concept is credited only for what the others cannot do by changing their weights,
    and never with more than the one before it.
    """
    descents, hessian = descents.astype(float), hessian.astype(float)
    is_open = np.ones(len(descents), dtype=bool)

    def absorb(row: int) -> None:
        shares = hessian[row] / hessian[row, row]
        descents[:] -= shares * descents[row]
        hessian[:] -= np.outer(shares, hessian[row])
        is_open[synonyms(row)] = is_open[row] = False

    for row in range(n_held):
        absorb(row)
    additions: list[tuple[float, int]] = []
    worth = np.inf
    while len(additions) < count and (rows := np.flatnonzero(is_open & (descents > 0))).size:
        worths = descents[rows] ** 2 / hessian[rows, rows] / costs[rows]
        worth, row = min(worth, float(worths.max())), int(rows[worths.argmax()])
        additions.append((worth, row))
        absorb(row)
    return additions
