"""Forward selection: add the concepts that help most, refit, and repeat until `nec` is spent."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from whytree.arrays import Floats
from whytree.learn.tree.allowance import Ledger, widen
from whytree.learn.tree.describing import Description
from whytree.learn.tree.loss import Curvature
from whytree.learn.tree.proposals import Proposal, best_additions
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.progress import progress

_GROWING_ROUNDS = 8
_REFILLING_ROUNDS = 2
_STEPS_PER_ROUND = 5
_DRAWS = 192
_SCREENED = 96
_SYNONYMS = 0.8
_RELAX = 0.5


@dataclass(frozen=True, eq=False)
class Rules:
    """What selection may choose, and how much."""

    description: Description
    meanings: Floats
    """Unit vectors of the candidates, for telling synonyms."""
    nec: float
    budget: int | None


def select(objective: Objective, rules: Rules) -> tuple[Objective, Weights, Curvature]:
    """Give each branch the concept that describes it best, then grow the lists in rounds.

    Returns the objective too, since prices are cut while they keep `nec` from being spent.
    """
    n_classes, n_rounds = objective.loss.tree.n_classes, _GROWING_ROUNDS + _REFILLING_ROUNDS
    weights = _first_concepts(objective, rules)
    curvature = _curvature(objective, weights)
    weights = solve(objective, weights, curvature, _STEPS_PER_ROUND)
    at_first = Ledger(objective.loss.tree, weights, len(rules.meanings)).spent
    with progress("Choosing concepts", n_rounds) as advance:
        for number in range(1, n_rounds + 1):
            share = min(number / _GROWING_ROUNDS, 1)
            limit = rules.nec * n_classes - (1 - share) * (rules.nec * n_classes - at_first)
            curvature = _curvature(objective, weights)
            ledger = Ledger(objective.loss.tree, weights, len(rules.meanings))
            proposals = _proposals(objective, rules, weights, curvature, ledger, share)
            taken = [
                (branch, concept)
                for _, branch, concept in sorted(proposals, reverse=True)
                if ledger.add(branch, concept, limit)
            ]
            if len(taken) == len(proposals) and ledger.spent < 0.95 * limit:
                objective = replace(objective, prices=objective.prices * _RELAX)
            weights = weights.adding(*np.array(taken, dtype=np.intp).reshape(-1, 2).T)
            weights = solve(objective, weights, curvature, _STEPS_PER_ROUND)
            weights = weights.keeping(weights.values > 0)
            advance(1)
    return objective, weights, curvature


def _first_concepts(objective: Objective, rules: Rules) -> Weights:
    eligible, doubt = rules.description.eligible, rules.description.doubt
    merits = np.exp(-doubt) + eligible
    if rules.budget is not None:
        merits *= widen(np.zeros(merits.shape[1], dtype=bool), merits, ceil(rules.budget / 2))
    zeros = np.zeros(len(merits), dtype=np.float32)
    return Weights(np.arange(len(merits)), merits.argmax(axis=1), zeros, zeros)


def _curvature(objective: Objective, weights: Weights) -> Curvature:
    coefficients = weights.coefficients(objective.directions)
    return objective.loss.curvature(coefficients, weights.biases, _DRAWS)


def _proposals(
    objective: Objective,
    rules: Rules,
    weights: Weights,
    curvature: Curvature,
    ledger: Ledger,
    share: float,
) -> list[Proposal]:
    """Each branch's best few additions. `share` is how much of the budget may be in use by now."""
    descents = _descents(objective, weights, curvature)
    promise = np.maximum(descents, 0) * rules.description.eligible
    promise[weights.branches, weights.concepts] = 0
    if rules.budget is not None:
        stock = np.isin(np.arange(promise.shape[1]), weights.concepts)
        gains = promise**2 / (curvature.totals[:, None] + objective.ridge)
        promise *= widen(stock, gains, ceil(rules.budget * (1 + share) / 2))

    sizes = objective.loss.tree.membership.sum(axis=1)
    count = ceil(2 * rules.nec / _GROWING_ROUNDS)
    proposals = []
    for branch, rows in enumerate(curvature.samples):
        held = weights.concepts[weights.branches == branch]
        others = np.flatnonzero(promise[branch])
        steepest = others[np.argsort(-promise[branch, others], kind="stable")[:_SCREENED]]
        concepts = np.concatenate([held, steepest])
        scores = objective.directions[concepts] @ objective.loss.images.vectors[rows].T
        scores = scores.astype(float) - scores.mean(axis=1, keepdims=True)
        hessian = scores @ scores.T * (curvature.totals[branch] / len(rows))
        hessian += objective.ridge * np.eye(len(concepts))
        # A concept already on the path is free, but a list is no clearer for repeating it.
        costs = np.maximum(ledger.costs(branch, concepts), sizes[branch] / 2)
        synonyms = rules.meanings[concepts] @ rules.meanings[concepts].T > _SYNONYMS
        additions = best_additions(
            descents[branch, concepts], hessian, len(held), costs, synonyms, count
        )
        worth = np.inf
        for its_worth, row in additions:
            worth = min(worth * 0.999, its_worth)
            proposals.append(Proposal(worth, branch, int(concepts[row])))
    return proposals


def _descents(objective: Objective, weights: Weights, curvature: Curvature) -> Floats:
    """(branches, candidates): minus the objective's gradient, with each bias free to follow."""
    slope = objective.loss.slope(weights.coefficients(objective.directions), weights.biases)
    descents = (
        slope.by_bias[:, None] * curvature.centres - slope.by_coefficient
    ) @ objective.directions.T
    descents -= objective.prices
    descents[weights.branches, weights.concepts] -= objective.ridge * weights.values
    return np.asarray(descents)
