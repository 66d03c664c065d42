"""Selection: add the concepts that help most until there are too many, then drop the idlest."""

from math import ceil

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.tree.objective import Objective, Weights, curvatures, solve
from whytree.learn.tree.table import CandidateTable
from whytree.model.tree import Tree
from whytree.progress import progress

_GROWING_ROUNDS, _OVERSHOOT = 5, 1.4
"""The lists grow to this share of `nec`, since later concepts make some early ones needless."""
_SETTLING_SHARES = (1.15, 1, 1.15, 1, 1)
"""The shares of `nec` in the rounds after that. Growing and pruning again swaps poor concepts for
better ones, and the last round replaces weights that fell to zero."""
_REPEAT_COST = 0.5
"""A concept that is on the path already adds nothing to NEC. It is still charged this share of a
new one, since a list is no clearer for repeating it."""

# These trade time against precision, and barely change a result.
_STEPS_PER_ROUND = 5
"""L-BFGS need only rank the candidates here."""
_SCREENED = 48
"""A branch looks closely at this many candidates: those with the steepest gradient."""
_BUDGET_CONTENDERS = 2000
"""Under a budget, this many candidates contend for its places."""
_ROUNDING = 1e-5


class NecCounter:
    """Which concepts lie on which class's path. A concept met twice on a path counts once."""

    def __init__(self, tree: Tree, weights: Weights) -> None:
        # Sets of classes are the bits of an integer.
        self._under = [sum(1 << c for c in b.classes) for node in tree.branches for b in node]
        self._served: dict[int, int] = {}
        self.total = 0
        """The number of distinct concepts on a path, summed over the classes."""
        for branch, concept in zip(weights.branches, weights.concepts, strict=True):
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


def select(objective: Objective, table: CandidateTable, nec: float, budget: int | None) -> Weights:
    """Grow and prune in rounds. A branch that no concept helps is left without any."""
    tree = objective.tree
    weights, per_branch = Weights.empty(tree), ceil(2 * nec * _OVERSHOOT / _GROWING_ROUNDS)
    shares = (*np.linspace(0, _OVERSHOOT, _GROWING_ROUNDS + 1)[1:], *_SETTLING_SHARES)
    with progress("Choosing concepts", len(shares)) as advance:
        for number, share in enumerate(shares, 1):
            limit, counter = share * nec * tree.n_classes, NecCounter(tree, weights)
            if counter.total > limit:
                weights = pruned(objective, weights, limit)
            else:
                # Half of a budget is open at first, and all of it by the end of the growing rounds.
                so_far = budget and ceil(budget * (1 + min(number / _GROWING_ROUNDS, 1)) / 2)
                proposals = _proposals(objective, weights, table, counter, so_far, per_branch)
                weights = weights.adding([pair for pair in proposals if counter.add(*pair, limit)])
            weights, _ = solve(objective, weights, _STEPS_PER_ROUND)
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


def _proposals(
    objective: Objective,
    weights: Weights,
    table: CandidateTable,
    counter: NecCounter,
    budget: int | None,
    per_branch: int,
) -> list[tuple[int, int]]:
    """(branch, concept) pairs, those first that gain the most for what they add to NEC."""
    slopes = objective.slopes(weights)
    downhill = objective.negative_gradient(weights, slopes, table.eligible)
    is_hopeful = downhill > 0
    is_hopeful[weights.branches, weights.concepts] = False
    if budget is not None:
        gains = is_hopeful * downhill**2 / (curvatures(slopes).sum(axis=1)[:, None] + objective.l2)
        is_hopeful &= within_budget(weights.concepts, gains, budget)

    offers = []
    for branch, size in enumerate(objective.tree.membership.sum(axis=1)):
        if not len(hopeful := np.flatnonzero(is_hopeful[branch])):
            continue
        steepest = hopeful[np.argsort(-downhill[branch, hopeful], kind="stable")[:_SCREENED]]
        held = weights.concepts[weights.branches == branch]
        concepts = np.concatenate([held, steepest])
        costs = [counter.cost(branch, concept) for concept in concepts.tolist()]
        additions = best_additions(
            downhill[branch, concepts],
            objective.hessian(concepts, slopes[branch]),
            costs=np.maximum(costs, size * _REPEAT_COST),
            synonyms=table.synonyms.among(concepts),
            n_held=len(held),
            count=per_branch,
        )
        offers += [(worth, branch, int(concepts[row])) for worth, row in additions]
    offers.sort(key=lambda offer: -offer[0])
    return [(branch, concept) for _, branch, concept in offers]


def best_additions(
    downhill: Floats, hessian: Floats, *, costs: Floats, synonyms: Bools, n_held: int, count: int
) -> list[tuple[float, int]]:
    """Up to `count` (worth, row) pairs by a quadratic model, each given those before it.

    The rows are concepts, the `n_held` that the branch has coming first. `downhill` is minus the
    gradient. A concept is credited only for what the others cannot do by changing their weights,
    and never with more than the one before it. A row shuts out its `synonyms`, itself among them.
    """
    # The rows of a Cholesky factor take the part of each concept that is taken out of the others.
    factor = np.zeros((n_held + count, len(downhill)))
    whitening = np.linalg.inv(np.linalg.cholesky(hessian[:n_held, :n_held]))
    factor[:n_held] = whitening @ hessian[:n_held]
    downhill = downhill - whitening @ downhill[:n_held] @ factor[:n_held]
    left = hessian.diagonal() - np.square(factor).sum(axis=0)
    is_open, worth = ~synonyms[:n_held].any(axis=0), np.inf
    additions = []
    for rank in range(n_held, n_held + count):
        left = np.maximum(left, _ROUNDING * hessian.diagonal())
        worths = is_open * np.maximum(downhill, 0) ** 2 / (left * costs)
        if not worths[row := int(worths.argmax())]:
            break
        worth, pivot = min(worth, float(worths[row])), np.sqrt(left[row])
        factor[rank] = (hessian[row] - factor[:, row] @ factor) / pivot
        downhill -= factor[rank] * (downhill[row] / pivot)
        left -= factor[rank] ** 2
        is_open &= ~synonyms[row]
        additions.append((worth, row))
    return additions


def within_budget(in_use: Ints, gains: Floats, budget: int) -> Bools:
    """The concepts in use and, up to the budget, those that serve the most branches best.

    `gains` is (branches, concepts), zero or more. Each branch will take one concept, so a
    newcomer is worth only what it offers over the best that the branch can already have.
    """
    chosen = np.isin(np.arange(gains.shape[1]), in_use)
    best = gains[:, chosen].max(axis=1, initial=0)
    contenders = np.argsort(-gains.sum(axis=0), kind="stable")[:_BUDGET_CONTENDERS]
    offers = gains[:, contenders]
    for _ in range(budget - int(chosen.sum())):
        worth = np.maximum(offers - best[:, None], 0).sum(axis=0)
        if worth.max() <= 0:
            break
        chosen[contenders[worth.argmax()]] = True
        best = np.maximum(best, offers[:, worth.argmax()])
    return chosen
