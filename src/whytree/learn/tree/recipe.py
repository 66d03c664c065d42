"""The default method: a summed tree whose branches weigh a few concepts that describe them.

`learn/tree/objective.py` states what it minimises.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.editing import weights_in_use
from whytree.learn.recipes import CANDIDATE_SETTINGS, TREE_SHAPE_SETTINGS, Recipe
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.candidates import (
    describes,
    detector_candidates,
    filled_out,
    gather_pool,
    pool_of_model,
)
from whytree.learn.tree.objective import Objective, Weights
from whytree.learn.tree.pool import Pool
from whytree.learn.tree.selection import select
from whytree.learn.tree.shape import choose_tree, mean_depth
from whytree.learn.tree.solver import Solver
from whytree.model.kinds.base import Concepts
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.settings import Settings

_SELECTOR_SETTINGS = ("selection.", "allocation.")
_NEAR_DUPLICATE_SETTINGS = ("cleaning.similarity", "cleaning.keep_colours")
_WORST_FACTOR = 5


class TreeRecipe(Recipe):
    """Chooses the tree, lets the concepts that describe each branch compete, and weighs them."""

    settings = (
        *CANDIDATE_SETTINGS,
        *TREE_SHAPE_SETTINGS,
        *("tree", "marks", "training.hierarchical_loss"),
    )
    calibrated = teaches_on_patches = True
    drawn_control = Recipe.swapped_control

    def fit(self, task: Task, settings: Settings) -> Model:
        tree = choose_tree(task, settings, settings.nec or constants.DEFAULT_NEC)
        bank, pool, constraints = gather_pool(task, tree, settings)
        l1 = _base_l1(tree, settings) * constraints.strictness * constraints.penalty_factor
        solver = select(_objective(pool, tree, l1, settings), constraints)
        np.divide(solver.objective.l1, constraints.strictness, out=solver.objective.l1)
        unweighted = Model(
            task.classes, tree, bank, (), "summed", np.zeros(task.n_classes, np.float32)
        )
        return _solved(unweighted, pool, solver)

    def refit(self, model: Model, free: Sequence[Bools], task: Task, settings: Settings) -> Model:
        pool = pool_of_model(model, task, settings)
        weights, l1 = _weights_and_penalties(model, free, pool)
        solver = Solver(_objective(pool, model.tree, np.maximum(l1, 0), settings), weights)
        if (l1 < 0).any():
            # At the optimum a penalty balances the gradient, which recovers those of format 1.
            balance = solver.objective.negative_gradient(solver.weights, solver.derivatives())
            most = _WORST_FACTOR * _base_l1(model.tree, settings)
            recovered = np.where(l1 < 0, np.clip(balance, 0, most), l1)
            solver.objective = replace(solver.objective, l1=recovered)
        return _solved(model, pool, solver)

    def refit_for_control(self, model: Model, task: Task, settings: Settings) -> Model:
        pool = pool_of_model(model, task, settings)
        weights, l1 = _weights_and_penalties(model, weights_in_use(model), pool)
        start = replace(weights, values=0 * weights.values, biases=0 * weights.biases)
        objective = _objective(pool, model.tree, 0 * l1, settings)
        return _solved(model, pool, Solver(objective, start), signed=True)

    def reads(self, key: str, settings: Settings) -> bool:
        if key.startswith(_SELECTOR_SETTINGS):
            return settings.selection.selector != "lasso"
        # Of two near duplicates, the describing test keeps the one that suits each branch.
        return key not in _NEAR_DUPLICATE_SETTINGS and super().reads(key, settings)

    def detector(self, name: str, model: Model, task: Task, settings: Settings) -> Concepts | None:
        for block in detector_candidates(
            filled_out(task, model.tree, settings), model.tree, settings
        ):
            if name in block.concepts.names:
                return block.concepts.keeping(np.array([block.concepts.names.index(name)]))
        return None

    def may_add(self, model: Model, task: Task, settings: Settings) -> Bools:
        return describes(task, model.tree, settings)

    def dense_nodes(self, model: Model) -> list[bool]:
        return [False] * len(model.nodes)

    def branch_costs(self, model: Model) -> Floats:
        """A branch's concept adds to the NEC of every class under it."""
        return np.asarray(model.tree.membership.sum(axis=1))


def _base_l1(tree: Tree, settings: Settings) -> Floats:
    """(branches, 1)"""
    sizes = tree.membership.sum(axis=1, keepdims=True)
    return np.asarray(constants.L1_STRENGTH * settings.tree.caution * sizes)


def _objective(pool: Pool, tree: Tree, l1: Floats, settings: Settings) -> Objective:
    step_share = settings.training.hierarchical_loss
    if step_share is None:  # Each further level of steps is another chance to overrule one above.
        step_share = constants.STEP_LOSS_SHARE * max(mean_depth(tree) - 1, 1)
    l2 = constants.L2_STRENGTH / float(pool.images.counts.mean())
    return Objective(pool.images, tree, pool.directions, pool.noise, l1, l2, step_share)


def _solved(model: Model, pool: Pool, solver: Solver, *, signed: bool = False) -> Model:
    converged = solver.solve(solver.derivatives(), constants.FINAL_STEPS, signed=signed)
    nodes = [pool.node(solver.objective, solver.weights, index) for index in range(len(model.tree))]
    no_bias = np.zeros_like(model.class_bias)
    solved = replace(model, class_bias=no_bias, converged=converged, temperature=1.0)
    return solved.with_nodes(nodes)


def _weights_and_penalties(
    model: Model, free: Sequence[Bools], pool: Pool
) -> tuple[Weights, Floats]:
    """The model's free weights as the solver had them, before tempering, and their L1 penalties."""
    row_of = {name: row for row, name in enumerate(pool.names)}
    shape = len(model.tree.membership), len(pool.names)
    values, l1 = np.zeros((2, *shape), dtype=np.float32)
    is_free, biases = np.zeros(shape, dtype=bool), []
    means = pool.directions @ pool.images.mean * pool.spreads
    for node, span, own in zip(model.nodes, model.tree.spans, free, strict=True):
        rows = [row_of[name] for name in node.concepts]
        values[span, rows] = node.weights.T * (pool.spreads[rows] / node.spread)
        l1[span, rows], is_free[span, rows] = node.penalties.T * (node.weights.T != 0), own.T
        biases.append(node.weighed(node.scaled(means[None, rows]))[0])
    branches, concepts = np.nonzero(is_free)
    scale = np.float32(model.temperature)
    return Weights(branches, concepts, scale * values[is_free], scale * np.hstack(biases)), l1


RECIPE = TreeRecipe()
