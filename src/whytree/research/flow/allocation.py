"""Sharing a budget of concepts among the nodes (Eq. 4 of the Concept Flow paper, as shares)."""

import numpy as np

from whytree.arrays import Ints
from whytree.errors import WhytreeError
from whytree.model.tree import Tree
from whytree.settings.paper import AllocationSettings


def allocate(tree: Tree, budget: int, available: Ints, settings: AllocationSettings) -> Ints:
    """How many concepts each node gets, given how many candidates it has.

    The counts add up to the budget, unless the candidates run out.
    """
    if budget < settings.least * len(tree):
        raise WhytreeError(
            f"A budget of {budget} is too small for {len(tree)} nodes. "
            f"Raise it to {settings.least * len(tree)} or more, or ask for fewer nodes."
        )
    branches = np.array([len(node) for node in tree.branches])
    shares = settings.alpha * branches / branches.sum() + (1 - settings.alpha) / len(tree)
    counts = np.minimum(settings.least, available)
    # Each concept goes to the node furthest below its share, which rounds by largest remainder.
    for _ in range(min(budget, int(available.sum())) - int(counts.sum())):
        counts[np.where(counts < available, budget * shares - counts, -np.inf).argmax()] += 1
    return np.asarray(counts)
