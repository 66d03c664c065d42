"""The `tree` method, step by step."""

from dataclasses import replace
from math import ceil

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import plainest_first
from whytree.errors import WhytreeError
from whytree.learn.task import Task
from whytree.learn.tree.allowance import Rules
from whytree.learn.tree.describing import Description, describe, untested
from whytree.learn.tree.images import Images
from whytree.learn.tree.loss import PathLoss
from whytree.learn.tree.selection import select
from whytree.learn.tree.shape import choose_tree, mean_depth
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.learn.tree.wording import Synonyms, leading_axes
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.settings import Settings
from whytree.settings.paper import SelectionSettings, TrainingSettings

DEFAULT_NEC = 10

_PRICE = 0.03
"""Of a unit of weight at a unit of doubt, against one class's mean cross-entropy."""
_RIDGE = 0.8
"""Against the cross-entropy summed over images, so it fades as they grow in number."""
_STEP_SHARE = 0.115
_FINAL_STEPS = 20

# Concepts are chosen on a sketch of the data. The last weights are fitted on all of it.
_SKETCH_AXES = 256
_SKETCH_PER_CLASS = 500
_SKETCH_SCORES = 2**26

_PAPER_ONLY = ("penalty", "concept_matrix", "leaf_bias", "temperature")


def fit_tree(task: Task, settings: Settings) -> Model:
    """A summed tree in which each branch weighs a few concepts that describe it."""
    _check(task, settings)
    nec = settings.nec or DEFAULT_NEC
    tree = choose_tree(task, settings, nec)
    candidates = task.candidates.take(plainest_first(task.candidates.texts))
    images = Images.of(task)
    description = _description(replace(task, candidates=candidates), images, tree, settings)
    rules = Rules(description, Synonyms(candidates), nec, settings.budget)
    spreads = images.spreads(candidates.vectors)
    weights = _learn(images, tree, candidates.vectors / spreads[:, None], rules, settings)
    nodes = [_node(task, tree, node, weights, candidates, spreads) for node in range(len(tree))]
    return Model.build(task.classes, tree, nodes)


def _check(task: Task, settings: Settings) -> None:
    if not task.candidates:
        raise WhytreeError("There are no candidate concepts. Give some with --concepts.")
    for name in _PAPER_ONLY:
        if getattr(settings.training, name) != TrainingSettings.model_fields[name].default:
            raise WhytreeError(
                f"training.{name} changes a part of the paper's model that the tree method does "
                "not have. Leave it out, or use --method cfm."
            )


def _description(task: Task, images: Images, tree: Tree, settings: Settings) -> Description:
    if settings.selection.selector != SelectionSettings().selector:
        eligible = _left_by_selector(task, tree, settings)
        return replace(untested(images, tree, task.candidates), eligible=eligible)
    if not settings.tree.describe:
        return untested(images, tree, task.candidates)
    return describe(images, tree, task.candidates, settings.tree)


def _left_by_selector(task: Task, tree: Tree, settings: Settings) -> Bools:
    """One of the paper's selectors, in the place of the describing test, stocks each node."""
    from whytree.learn.selection import select_concepts

    budget = settings.budget or ceil(settings.nec or DEFAULT_NEC) * len(tree.membership)
    eligible = np.zeros((len(tree.membership), len(task.candidates)), dtype=bool)
    for span, rows in zip(tree.spans, select_concepts(task, tree, budget, settings), strict=True):
        eligible[span, rows] = True
    return eligible


def _learn(
    images: Images, tree: Tree, directions: Floats, rules: Rules, settings: Settings
) -> Weights:
    _, axes = leading_axes(images.covariance, _SKETCH_AXES)
    per_class = min(_SKETCH_PER_CLASS, max(_SKETCH_SCORES // tree.membership.size, 1))
    sketch = images.sketch(per_class, axes, settings.seed)
    # Each further level of steps is another chance to overrule the one above.
    step_share = settings.training.hierarchical_loss or _STEP_SHARE * max(mean_depth(tree) - 1, 1)
    sizes = tree.membership.sum(axis=1, keepdims=True)
    prices = _PRICE * settings.tree.caution * rules.description.doubt * sizes
    ridge = _RIDGE / float(sketch.counts.mean())

    rough = Objective(PathLoss(sketch, tree, step_share), directions @ axes, prices, ridge)
    rough, weights = select(rough, rules)
    curvature = rough.curvature(weights)
    curvature = replace(curvature, centres=curvature.centres @ axes.T)
    exact = Objective(PathLoss(images, tree, step_share), directions, rough.prices, ridge)
    return solve(exact, weights, curvature, _FINAL_STEPS)


def _node(
    task: Task, tree: Tree, node: int, weights: Weights, candidates: Candidates, spreads: Floats
) -> Node:
    """Scores are centred on the node's classes, so a reason means "more than others here"."""
    span = tree.spans[node]
    own = weights.keeping((weights.branches >= span.start) & (weights.branches < span.stop))
    concepts, rows = np.unique(own.concepts, return_inverse=True)
    matrix = np.zeros((len(concepts), span.stop - span.start))
    matrix[rows, own.branches - span.start] = own.values

    vectors, spread = candidates.vectors[concepts], spreads[concepts]
    centre = vectors @ task.centroids[list(tree.classes_at(node))].mean(axis=0)
    shift = (centre - vectors @ task.centroids.mean(axis=0)) / spread
    texts = [candidates.texts[row] for row in concepts]
    bias = weights.biases[span] + shift @ matrix
    return Node.build(texts, vectors, matrix, bias=bias, centre=centre, spread=spread)
