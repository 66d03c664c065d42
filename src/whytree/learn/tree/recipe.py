"""The `tree` method, step by step."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.errors import WhytreeError
from whytree.learn.task import Task
from whytree.learn.tree.describing import Description, describe
from whytree.learn.tree.images import Images
from whytree.learn.tree.loss import PathLoss
from whytree.learn.tree.selection import Rules, select
from whytree.learn.tree.shape import choose_tree
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.learn.tree.wording import meanings, plainest_first
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.settings import Settings

DEFAULT_NEC = 10

_PRICE = 0.045
_RIDGE = 0.5
_STEP_SHARE = 0.3
_FINAL_STEPS = 25
_MOST_PER_CLASS = 500
_MOST_SCORES = 2**26


def fit_tree(task: Task, settings: Settings) -> Model:
    """A summed tree in which each branch weighs a few concepts that describe it."""
    if not task.candidates:
        raise WhytreeError("There are no candidate concepts. Give some with --concepts.")
    nec = settings.nec or DEFAULT_NEC
    tree = choose_tree(task, settings, nec)
    images = Images.of(task)
    candidates = task.candidates.take(plainest_first(task.candidates.texts))
    candidates = replace(candidates, vectors=candidates.vectors.astype(np.float32, copy=False))
    spreads = images.spread_along(candidates.vectors)
    directions = candidates.vectors / spreads[:, None]

    if settings.tree.describe:
        description = describe(task, images, tree, candidates, settings.tree)
        caution = settings.tree.caution
    else:
        lift = tree.membership @ (task.centroids - images.mean) @ directions.T
        lift /= tree.membership.sum(axis=1, keepdims=True)
        description = Description(np.ones(lift.shape, dtype=bool), lift.max() - lift)
        caution = 0

    per_class = min(_MOST_PER_CLASS, max(_MOST_SCORES // tree.membership.size, 1))
    sample = images.at_most(per_class, settings.seed)
    prices = _PRICE * caution * description.doubt * tree.membership.sum(axis=1, keepdims=True)
    ridge = _RIDGE / float(sample.counts.mean())
    objective = Objective(PathLoss(sample, tree, _STEP_SHARE), directions, prices, ridge)
    rules = Rules(description, meanings(candidates.vectors), nec, settings.budget)
    objective, weights, curvature = select(objective, rules)

    objective = replace(objective, loss=PathLoss(images, tree, _STEP_SHARE))
    weights = solve(objective, weights, curvature, _FINAL_STEPS)
    weights = weights.keeping(weights.values > 0)
    nodes = [_node(span, weights, candidates, images.mean, spreads) for span in tree.spans]
    return Model.build(task.classes, tree, nodes)


def _node(
    span: slice, weights: Weights, candidates: Candidates, mean: Floats, spreads: Floats
) -> Node:
    """The node whose branches are this span of all branches."""
    own = weights.keeping((weights.branches >= span.start) & (weights.branches < span.stop))
    concepts, rows = np.unique(own.concepts, return_inverse=True)
    matrix = np.zeros((len(concepts), span.stop - span.start))
    matrix[rows, own.branches - span.start] = own.values
    vectors = candidates.vectors[concepts]
    return Node.build(
        [candidates.texts[row] for row in concepts],
        vectors,
        matrix,
        bias=weights.biases[span],
        centre=vectors @ mean,
        spread=spreads[concepts],
    )
