"""Choosing each node's concepts: the five selectors of the Concept Flow paper (A.5)."""

import numpy as np

from whytree.arrays import Ints, class_means, unit_rows
from whytree.errors import WhytreeError
from whytree.learn.sampling import stratified_sample
from whytree.learn.task import Task
from whytree.model.tree import Tree
from whytree.progress import progress
from whytree.research.flow.lasso import lasso_ranking
from whytree.research.flow.submodular import facility_location, labo_choice
from whytree.settings import Settings
from whytree.settings.paper import AllocationSettings, SelectionSettings


def select_concepts(task: Task, tree: Tree, budget: int, settings: Settings) -> list[Ints]:
    """For each node its concepts, best first, as rows of `task.candidates`."""
    if not len(task.candidates):
        raise WhytreeError("There are no candidate concepts. Give some with --concepts.")
    # A node takes the candidates of its classes. If none of them has a list, everyone's.
    masks = (task.candidates.open_to(tree.classes_at(node)) for node in range(len(tree)))
    pools = [np.flatnonzero(mask if mask.any() else ~mask) for mask in masks]
    counts = allocate(tree, budget, np.array([len(pool) for pool in pools]), settings.allocation)
    per_class = sample_sizes(np.bincount(task.labels), settings.selection)
    # The same sample whatever the seed, so that seeds share their rankings.
    sample = task.take(stratified_sample(task.labels, per_class, seed=0))
    chosen: list[Ints] = []
    with progress("Choosing concepts", len(tree)) as advance:
        for node, (pool, count) in enumerate(zip(pools, counts, strict=True)):
            chosen.append(pool[_ranking(sample, tree, node, pool, count, settings)[:count]])
            advance(1)
    return chosen


def sample_sizes(counts: Ints, settings: SelectionSettings) -> Ints:
    """How many of each class's images the selectors see: its share, with a floor."""
    shares = counts * settings.images // counts.sum()
    return np.asarray(np.maximum(shares, settings.images_per_class).clip(max=counts))


def allocate(tree: Tree, budget: int, available: Ints, settings: AllocationSettings) -> Ints:
    """How many concepts each node gets, given how many candidates it has (Eq. 4, as shares).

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


def _ranking(task: Task, tree: Tree, node: int, pool: Ints, count: int, settings: Settings) -> Ints:
    """At least `count` places in the pool, best first."""
    selector = settings.selection.selector
    if selector == "random":
        return np.random.default_rng([settings.seed, node]).permutation(len(pool))
    candidates = task.candidates.take(pool)
    if selector == "orthogonality":
        return facility_location(candidates.vectors, count)

    branches = tree.branch_of[node][task.labels]
    images, branches = unit_rows(task.vectors[branches >= 0]), branches[branches >= 0]
    if selector == "similarity":
        return np.argsort(-(candidates.vectors @ images.mean(axis=0)), kind="stable")
    if selector == "lasso":
        return lasso_ranking(images, branches, candidates.vectors, settings.selection)
    groups = [branch.classes for branch in tree.branches[node]]
    means = class_means(images, branches, len(groups))
    return labo_choice(candidates, groups, means, count, settings.selection.coverage)[0]
