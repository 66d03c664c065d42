"""The Concept Flow Model as published: a Ward tree, lasso-ranked concepts, routed training."""

import numpy as np

from whytree.learn.baselines.unused import warn_if_set
from whytree.learn.hierarchy import build_tree
from whytree.learn.selection import select_concepts
from whytree.learn.task import Task
from whytree.learn.training import train
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.settings import Settings

_SMALLEST_BUDGET = 60
"""The paper's budgets are two concepts a class, and this for its ten classes."""


def fit_cfm(task: Task, settings: Settings) -> Model:
    """Build the tree, give each node its concepts, and train all nodes together."""
    warn_if_set(settings, "tree")
    tree = build_tree(task, settings)
    if not settings.training.concept_matrix:
        return _without_concepts(task, tree, settings)
    least = settings.allocation.least * len(tree)
    budget = settings.budget or max(_SMALLEST_BUDGET, 2 * task.n_classes, least)
    chosen = select_concepts(task, tree, budget, settings)

    # A concept that several nodes chose is one feature, so that NEC counts it once.
    used = np.unique(np.concatenate(chosen))
    columns = [np.searchsorted(used, rows) for rows in chosen]
    mask = np.zeros((len(used), tree.spans[-1].stop), dtype=bool)
    for own, span in zip(columns, tree.spans, strict=True):
        mask[own, span] = True
    scores = task.vectors @ task.candidates.vectors[used].T
    trained = train(scores, task.labels, tree, settings, mask=mask)

    nodes = []
    for node, (allowed, span) in enumerate(zip(columns, tree.spans, strict=True)):
        own = allowed[trained.weights[allowed, span].any(axis=1)]
        weights, concepts = trained.weights[own, span], task.candidates.take(used[own])
        # Centring changes no prediction, but a contribution then says "more than is usual here".
        centre = scores[tree.branch_of[node][task.labels] >= 0].mean(axis=0)[own]
        bias = centre @ weights
        nodes.append(
            Node.build(concepts.texts, concepts.vectors, weights, bias=bias, centre=centre)
        )
    return Model.build(task.classes, tree, nodes, "routed", class_bias=trained.class_bias)


def _without_concepts(task: Task, tree: Tree, settings: Settings) -> Model:
    """Each branch gets one unnamed direction: its weights over the whole embedding."""
    trained = train(task.vectors, task.labels, tree, settings.model_copy(update={"nec": None}))
    directions = [trained.weights[:, span].T for span in tree.spans]
    nodes = [Node.build((), rows, np.eye(len(rows))) for rows in directions]
    return Model.build(task.classes, tree, nodes, "routed", class_bias=trained.class_bias)
