"""Selection: add the concepts that help most until there are too many, then drop the idlest."""

from dataclasses import replace
from math import ceil

import numpy as np

from whytree.errors import note
from whytree.learn.tree.allowance import Ledger, Rules, widen
from whytree.learn.tree.loss import Curvature
from whytree.learn.tree.proposals import propose
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.progress import progress

_GROWING_ROUNDS = 8
_OVERSHOOT = 1.3
"""Later concepts make some early ones needless, so the lists first grow past `nec`."""
_SETTLING = (1.15, 1, 1)
"""Shares of `nec`. The last round replaces the concepts whose weights fell to zero."""
_STEPS_PER_ROUND = 5
_NEARLY_ALL = 0.95


def select(objective: Objective, rules: Rules) -> tuple[Objective, Weights]:
    """Give each branch the concept that describes it best, then grow and prune in rounds.

    Returns the objective too, since its prices are halved whenever they leave `nec` unspent.
    """
    tree, n_candidates = objective.loss.tree, len(objective.directions)
    weights = _first_concepts(rules)
    weights = solve(objective, weights, objective.curvature(weights), _STEPS_PER_ROUND)
    allowed = rules.nec * tree.n_classes
    to_spend = allowed - Ledger(tree, weights, n_candidates).spent
    per_branch = ceil(2 * rules.nec * _OVERSHOOT / _GROWING_ROUNDS)
    shares = (*np.linspace(0, _OVERSHOOT, _GROWING_ROUNDS + 1)[1:], *_SETTLING)
    with progress("Choosing concepts", len(shares)) as advance:
        for number, share in enumerate(shares, 1):
            limit = allowed - (1 - share) * to_spend
            curvature = objective.curvature(weights)
            ledger = Ledger(tree, weights, n_candidates)
            if ledger.spent > limit:
                weights = _pruned(objective, weights, curvature, limit)
            else:
                so_far = rules.by(min(number / _GROWING_ROUNDS, 1))
                proposals = propose(objective, weights, curvature, ledger, so_far, per_branch)
                taken = [pair for pair in proposals if ledger.add(*pair, limit)]
                is_short = ledger.spent < _NEARLY_ALL * min(limit, allowed)
                if is_short and len(taken) == len(proposals):
                    objective = replace(objective, prices=objective.prices / 2)
                weights = weights.adding(taken)
            weights = solve(objective, weights, curvature, _STEPS_PER_ROUND)
            advance(1)
    return objective, weights


def _pruned(objective: Objective, weights: Weights, curvature: Curvature, limit: float) -> Weights:
    """Keep each branch's main concept, then those that the others can least make up for."""
    tree, worths = objective.loss.tree, np.empty(len(weights.values))
    for branch, size in enumerate(tree.membership.sum(axis=1)):
        pairs = np.flatnonzero(weights.branches == branch)
        slack = np.linalg.inv(objective.hessian(branch, weights.concepts[pairs], curvature))
        worths[pairs] = weights.values[pairs] ** 2 / slack.diagonal() / size
    kept = weights.heaviest()
    ledger = Ledger(tree, weights.keeping(kept), len(objective.directions))
    for pair in np.argsort(-worths, kind="stable"):
        kept[pair] = ledger.add(weights.branches[pair], weights.concepts[pair], limit)
    return weights.keeping(kept)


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
