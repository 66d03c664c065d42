"""Keeping count of concepts: per class for `nec`, and in the whole model for `budget`."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.tree.constants import BUDGET_CONTENDERS
from whytree.learn.tree.objective import Weights
from whytree.learn.tree.wording import Synonyms
from whytree.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Constraints:
    """What selection may choose, and how much."""

    eligible: Bools
    """(branches, concepts)"""
    synonyms: Synonyms
    nec: float
    budget: int | None

    def at_progress(self, share: float) -> Self:
        """The constraints partway through selection: half the budget at first, and all at 1."""
        if self.budget is None:
            return self
        return replace(self, budget=ceil(self.budget * (1 + share) / 2))


class NecCounter:
    """Which concepts lie on which class's path. A concept met twice on a path counts once."""

    def __init__(self, tree: Tree, weights: Weights) -> None:
        # Sets of classes are the bits of an integer.
        self._under = [sum(1 << c for c in b.classes) for node in tree.branches for b in node]
        self._served: dict[int, int] = {}
        self.total = 0
        """The number of distinct concepts on a path, summed over the classes."""
        for branch, concept in zip(
            weights.branches.tolist(), weights.concepts.tolist(), strict=True
        ):
            self.add(branch, concept)

    def cost(self, branch: int, concept: int) -> int:
        """What the concept would add to `total` if this branch took it."""
        return (self._under[branch] & ~self._served.get(concept, 0)).bit_count()

    def add(self, branch: int, concept: int, limit: float = np.inf) -> bool:
        """Give a branch a concept, unless that would take `total` past the limit."""
        cost = self.cost(branch, concept)
        if cost and self.total + cost > limit:
            return False
        self._served[concept] = self._served.get(concept, 0) | self._under[branch]
        self.total += cost
        return True


def fill_budget(in_use: Bools, gains: Floats, budget: int) -> Bools:
    """Add to the concepts in use, up to the budget, those that serve the most branches best.

    `gains` is (branches, candidates), zero or more. Each branch will take one concept, so a
    newcomer is worth only what it offers over the best that the branch can already have.
    """
    in_use = in_use.copy()
    best = gains[:, in_use].max(axis=1, initial=0)
    contenders = np.argsort(-gains.sum(axis=0), kind="stable")[:BUDGET_CONTENDERS]
    offers = gains[:, contenders]
    for _ in range(budget - int(in_use.sum())):
        worth = np.maximum(offers - best[:, None], 0).sum(axis=0)
        if worth.max() <= 0:
            break
        in_use[contenders[worth.argmax()]] = True
        best = np.maximum(best, offers[:, worth.argmax()])
    return in_use
