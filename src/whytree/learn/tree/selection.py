"""Selection: add the concepts that help most until there are too many, then drop the idlest."""

from dataclasses import replace
from math import ceil

import numpy as np

from whytree.errors import note
from whytree.learn.tree import constants
from whytree.learn.tree.counting import Constraints, NecCounter, fill_budget
from whytree.learn.tree.objective import Derivatives, Objective, Weights
from whytree.learn.tree.proposals import propose
from whytree.learn.tree.solver import Solver
from whytree.progress import progress


def select(objective: Objective, constraints: Constraints) -> Solver:
    """Give each branch the concept that describes it best, then grow and prune in rounds.

    The solver's objective may differ from the given one, since the L1 penalties are halved
    whenever they leave `nec` unused.
    """
    tree, rounds, overshoot = objective.tree, constants.GROWING_ROUNDS, constants.OVERSHOOT
    solver = Solver(objective, _first_concepts(constraints))
    solver.solve(solver.derivatives(), constants.STEPS_PER_ROUND)
    allowed = constraints.nec * tree.n_classes
    room = allowed - NecCounter(tree, solver.weights).total
    per_branch = ceil(2 * constraints.nec * overshoot / rounds)
    shares = (*np.linspace(0, overshoot, rounds + 1)[1:], *constants.SETTLING_SHARES)
    with progress("Choosing concepts", len(shares)) as advance:
        for number, share in enumerate(shares, 1):
            limit = allowed - (1 - share) * room
            objective, weights, derivatives = solver.objective, solver.weights, solver.derivatives()
            counter = NecCounter(tree, weights)
            if counter.total > limit:
                solver.hold(_pruned(objective, weights, derivatives, limit))
            else:
                so_far = constraints.at_progress(min(number / rounds, 1))
                proposals = propose(objective, weights, derivatives, counter, so_far, per_branch)
                taken = [pair for pair in proposals if counter.add(*pair, limit)]
                is_short = counter.total < constants.NEARLY_ALL * min(limit, allowed)
                if is_short and len(taken) == len(proposals):
                    solver.objective = replace(objective, l1=objective.l1 / 2)
                solver.hold(weights.adding(taken))
            solver.solve(derivatives, constants.STEPS_PER_ROUND)
            advance(1)
    return solver


def _pruned(
    objective: Objective, weights: Weights, derivatives: Derivatives, limit: float
) -> Weights:
    """Keep each branch's main concept, then those that the others can least make up for.

    That is the saliency of Optimal Brain Surgeon, for each class that the concept counts for.
    """
    tree, saliencies = objective.tree, np.empty(len(weights.values))
    for branch, size in enumerate(tree.membership.sum(axis=1)):
        pairs = np.flatnonzero(weights.branches == branch)
        inverse = np.linalg.inv(objective.hessian(branch, weights.concepts[pairs], derivatives))
        saliencies[pairs] = weights.values[pairs] ** 2 / inverse.diagonal() / size
    kept = weights.heaviest()
    counter = NecCounter(tree, weights.keeping(kept))
    for pair in np.argsort(-saliencies, kind="stable"):
        kept[pair] = counter.add(weights.branches[pair], weights.concepts[pair], limit)
    return weights.keeping(kept)


def _first_concepts(constraints: Constraints) -> Weights:
    merits = np.exp(-constraints.penalty_factor, dtype=np.float32)
    merits += constraints.eligible
    merits *= constraints.allowed
    if (budget := constraints.at_progress(0).budget) is not None:
        merits *= fill_budget(np.zeros(merits.shape[1], dtype=bool), merits, budget)
    branches = np.flatnonzero(merits.any(axis=1))
    concepts = merits.argmax(axis=1)[branches]
    if lacking := int((~constraints.eligible[branches, concepts]).sum()):
        advice = "Add phrases" if budget is None else "Add phrases or raise --budget"
        note(
            f"No concept describes {lacking} of the {len(merits)} branches, so they take the "
            f"nearest one. {advice} for better reasons."
        )
    zeros = np.zeros(len(merits), dtype=np.float32)
    return Weights(branches, concepts, zeros[branches], zeros)
