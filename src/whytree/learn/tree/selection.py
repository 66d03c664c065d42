"""Selection: add the concepts that help most until there are too many, then drop the idlest."""

from math import ceil

import numpy as np

from whytree.learn.tree import constants
from whytree.learn.tree.counting import Constraints, NecCounter
from whytree.learn.tree.objective import Objective, Weights
from whytree.learn.tree.proposals import propose
from whytree.learn.tree.solver import solve
from whytree.progress import progress


def select(objective: Objective, constraints: Constraints) -> Weights:
    """Grow and prune in rounds. A branch that no concept helps is left without any."""
    tree, rounds, overshoot = objective.tree, constants.GROWING_ROUNDS, constants.OVERSHOOT
    weights, per_branch = Weights.empty(tree), ceil(2 * constraints.nec * overshoot / rounds)
    shares = (*np.linspace(0, overshoot, rounds + 1)[1:], *constants.SETTLING_SHARES)
    with progress("Choosing concepts", len(shares)) as advance:
        for number, share in enumerate(shares, 1):
            limit, counter = share * constraints.nec * tree.n_classes, NecCounter(tree, weights)
            if counter.total > limit:
                weights = pruned(objective, weights, limit)
            else:
                so_far = constraints.at_progress(min(number / rounds, 1))
                proposals = propose(objective, weights, counter, so_far, per_branch)
                weights = weights.adding([pair for pair in proposals if counter.add(*pair, limit)])
            weights, _ = solve(objective, weights, constants.STEPS_PER_ROUND)
            advance(1)
    return weights


def pruned(objective: Objective, weights: Weights, limit: float) -> Weights:
    """Keep the concepts that the others can least make up for.

    That is the saliency of Optimal Brain Surgeon, for each class that the concept counts for.
    """
    tree, slopes = objective.tree, objective.slopes(weights)
    saliencies, kept = np.empty(len(weights.values)), np.zeros(len(weights.values), dtype=bool)
    for branch, size in enumerate(tree.membership.sum(axis=1)):
        pairs = np.flatnonzero(weights.branches == branch)
        inverse = np.linalg.inv(objective.hessian(weights.concepts[pairs], slopes[branch]))
        saliencies[pairs] = weights.values[pairs] ** 2 / inverse.diagonal() / size
    counter = NecCounter(tree, Weights.empty(tree))
    for pair in np.argsort(-saliencies, kind="stable"):
        kept[pair] = counter.add(weights.branches[pair], weights.concepts[pair], limit)
    return weights.keeping(kept)
