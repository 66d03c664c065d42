"""Forward selection: add the concepts that help most, refit, and repeat until `nec` is spent."""

from dataclasses import replace
from math import ceil

import numpy as np

from whytree.errors import note
from whytree.learn.tree.allowance import Ledger, Rules, widen
from whytree.learn.tree.proposals import propose
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.progress import progress

_GROWING_ROUNDS = 8
_REFILLING_ROUNDS = 2
"""These replace the concepts whose weights fell to zero."""
_STEPS_PER_ROUND = 5
_NEARLY_ALL = 0.95


def select(objective: Objective, rules: Rules) -> tuple[Objective, Weights]:
    """Give each branch the concept that describes it best, then grow the lists in rounds.

    Returns the objective too, since its prices are halved whenever they leave `nec` unspent.
    """
    tree, n_candidates = objective.loss.tree, len(objective.directions)
    weights = _first_concepts(rules)
    weights = solve(objective, weights, objective.curvature(weights), _STEPS_PER_ROUND)
    allowed = rules.nec * tree.n_classes
    to_spend = allowed - Ledger(tree, weights, n_candidates).spent
    per_branch = ceil(2 * rules.nec / _GROWING_ROUNDS)
    n_rounds = _GROWING_ROUNDS + _REFILLING_ROUNDS
    with progress("Choosing concepts", n_rounds) as advance:
        for number in range(1, n_rounds + 1):
            share = min(number / _GROWING_ROUNDS, 1)
            limit = allowed - (1 - share) * to_spend
            curvature = objective.curvature(weights)
            ledger = Ledger(tree, weights, n_candidates)
            proposals = propose(objective, weights, curvature, ledger, rules.by(share), per_branch)
            taken = [pair for pair in proposals if ledger.add(*pair, limit)]
            if len(taken) == len(proposals) and ledger.spent < _NEARLY_ALL * limit:
                objective = replace(objective, prices=objective.prices / 2)
            weights = solve(objective, weights.adding(taken), curvature, _STEPS_PER_ROUND)
            advance(1)
    return objective, weights


def _first_concepts(rules: Rules) -> Weights:
    eligible = rules.description.eligible
    merits = np.exp(-rules.description.doubt) + eligible
    if (budget := rules.by(0).budget) is not None:
        merits *= widen(np.zeros(merits.shape[1], dtype=bool), merits, budget)
    branches, concepts = np.arange(len(merits)), merits.argmax(axis=1)
    if lacking := int((~eligible[branches, concepts]).sum()):
        advice = "Add phrases" if budget is None else "Add phrases or raise --budget"
        note(
            f"No concept describes {lacking} of the {len(branches)} branches, so they take the "
            f"nearest one. {advice} for better reasons."
        )
    zeros = np.zeros(len(branches), dtype=np.float32)
    return Weights(branches, concepts, zeros, zeros)
