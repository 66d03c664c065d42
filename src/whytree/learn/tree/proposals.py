"""The concepts that would help each branch most, by a quadratic model of the objective."""

from collections.abc import Callable
from functools import partial

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.tree import constants
from whytree.learn.tree.counting import Constraints, NecCounter, fill_budget
from whytree.learn.tree.objective import Objective, Weights, curvatures

_ROUNDING = 1e-5


def propose(
    objective: Objective,
    weights: Weights,
    counter: NecCounter,
    constraints: Constraints,
    per_branch: int,
) -> list[tuple[int, int]]:
    """(branch, concept) pairs, those first that gain the most for what they add to NEC."""
    slopes = objective.slopes(weights)
    downhill = objective.negative_gradient(weights, slopes, constraints.eligible)
    is_hopeful = downhill > 0
    is_hopeful[weights.branches, weights.concepts] = False
    if constraints.budget is not None:
        in_use = np.isin(np.arange(downhill.shape[1]), weights.concepts)
        gains = is_hopeful * downhill**2 / (curvatures(slopes).sum(axis=1)[:, None] + objective.l2)
        is_hopeful &= fill_budget(in_use, gains, constraints.budget)

    offers = []
    for branch, size in enumerate(objective.tree.membership.sum(axis=1)):
        if not is_hopeful[branch].any():
            continue
        held = weights.concepts[weights.branches == branch]
        concepts = np.concatenate([held, _steepest(downhill[branch], is_hopeful[branch])])
        additions = best_additions(
            downhill[branch, concepts],
            objective.hessian(concepts, slopes[branch]),
            costs=np.maximum(
                [counter.cost(branch, c) for c in concepts.tolist()], size * constants.REPEAT_COST
            ),
            repeats=partial(constraints.synonyms.repeats, concepts),
            n_held=len(held),
            count=per_branch,
        )
        offers += [(worth, branch, int(concepts[row])) for worth, row in additions]
    offers.sort(key=lambda offer: -offer[0])
    return [(branch, concept) for _, branch, concept in offers]


def _steepest(downhill: Floats, is_hopeful: Bools) -> Ints:
    hopeful = np.flatnonzero(is_hopeful)
    return hopeful[np.argsort(-downhill[hopeful], kind="stable")[: constants.SCREENED]]


def best_additions(
    downhill: Floats,
    hessian: Floats,
    *,
    costs: Floats,
    repeats: Callable[[int, list[int]], bool],
    n_held: int,
    count: int,
) -> list[tuple[float, int]]:
    """Up to `count` (worth, row) pairs, each chosen as if those before it had been added.

    The rows are concepts, the `n_held` that the branch has coming first. `downhill` is minus the
    gradient. A concept is credited only for what the others cannot do by changing their weights,
    and never with more than the one before it. It is passed over if it `repeats` a row taken.
    """
    # The rows of a Cholesky factor take the part of each concept that is taken out of the others.
    factor = np.zeros((n_held + count, len(downhill)))
    whitening = np.linalg.inv(np.linalg.cholesky(hessian[:n_held, :n_held]))
    factor[:n_held] = whitening @ hessian[:n_held]
    downhill = downhill - whitening @ downhill[:n_held] @ factor[:n_held]
    left = hessian.diagonal() - np.square(factor).sum(axis=0)
    least = _ROUNDING * hessian.diagonal()
    is_open, taken = np.arange(len(downhill)) >= n_held, list(range(n_held))
    additions: list[tuple[float, int]] = []
    worth = np.inf
    while len(additions) < count:
        left = np.maximum(left, least)
        worths = is_open * np.maximum(downhill, 0) ** 2 / (left * costs)
        while worths.any() and repeats(row := int(worths.argmax()), taken):
            is_open[row], worths[row] = False, 0
        if not worths.any():
            break
        worth, pivot = min(worth, float(worths[row])), np.sqrt(left[row])
        factor[len(taken)] = its_part = (hessian[row] - factor[:, row] @ factor) / pivot
        downhill -= its_part * (downhill[row] / pivot)
        left -= its_part**2
        is_open[row] = False
        taken.append(row)
        additions.append((worth, row))
    return additions
