"""The default method: a summed tree whose branches weigh a few concepts that describe them.

`objective.py` states what the reasons minimise, and `look.py` adds the overall look.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.detectors import DetectorCandidates
from whytree.learn.editing import weights_in_use
from whytree.learn.parts.candidates import offered_parts
from whytree.learn.recipes import CANDIDATE_SETTINGS, TREE_SHAPE_SETTINGS, Recipe
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.augmentation import AugmentedTask
from whytree.learn.tree.candidates import detector_candidates, gather_pool, pool_of_bank
from whytree.learn.tree.left_out import note_what_is_left_out
from whytree.learn.tree.look import with_look
from whytree.learn.tree.objective import Objective, Weights
from whytree.learn.tree.pool import Pool
from whytree.learn.tree.selection import select
from whytree.learn.tree.shape import choose_tree, mean_depth
from whytree.learn.tree.solver import solve
from whytree.model.kinds.base import Concepts
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import Settings

_SELECTOR_SETTINGS = ("selection.", "allocation.")
_NEAR_DUPLICATE_SETTINGS = ("cleaning.similarity", "cleaning.keep_colours")


class TreeRecipe(Recipe):
    """Chooses the tree, lets the concepts that describe each branch compete, and weighs them."""

    settings = (
        *CANDIDATE_SETTINGS,
        *TREE_SHAPE_SETTINGS,
        *("tree", "parts", "marks", "normal", "training.hierarchical_loss"),
    )
    calibrated = teaches_on_patches = takes_label_sets = True
    drawn_control = Recipe.swapped_control

    def fit(self, task: Task, settings: Settings) -> Model:
        tree = choose_tree(task, settings, settings.nec or constants.DEFAULT_NEC)
        both = AugmentedTask.of(task, tree, settings)
        offers = detector_candidates(both, tree, settings)
        model, pool, eligible = _chosen(both, tree, settings, offers)
        parts, unfound = offered_parts(task, model, settings)
        if parts:
            offers += [offer.on(both.sources) for offer in parts]
            model, pool, eligible = _chosen(both, tree, settings, offers)
        note_what_is_left_out(model, task.candidates, pool, eligible, settings)
        return model.with_card(unfound=unfound)

    def refit(self, model: Model, free: Sequence[Bools], task: Task, settings: Settings) -> Model:
        return _refitted(model, free, task, settings)

    def refit_for_control(self, model: Model, task: Task, settings: Settings) -> Model:
        return _refitted(model, weights_in_use(model), task, settings, signed=True)

    def reads(self, key: str, settings: Settings) -> bool:
        if key.startswith(_SELECTOR_SETTINGS):
            return settings.selection.selector != "lasso"
        # Of two near duplicates, the describing test keeps the one that suits each branch.
        return key not in _NEAR_DUPLICATE_SETTINGS and super().reads(key, settings)

    def detector(self, name: str, model: Model, task: Task, settings: Settings) -> Concepts | None:
        both = AugmentedTask.of(task, model.tree, settings)
        for block in detector_candidates(both, model.tree, settings):
            if name in block.concepts.names:
                return block.concepts.keeping(np.array([block.concepts.names.index(name)]))
        return None

    def may_add(self, model: Model, task: Task, settings: Settings) -> Bools:
        both, tree = AugmentedTask.of(task, model.tree, settings), model.tree
        found = gather_pool(both, tree, settings, detector_candidates(both, tree, settings))
        column_of = {folded(name): column for column, name in enumerate(found.pool.names)}
        columns = [column_of.get(folded(text), -1) for text in task.candidates.texts]
        return np.pad(found.constraints.eligible, ((0, 0), (0, 1)))[:, columns]

    def dense_nodes(self, model: Model) -> list[bool]:
        return [False] * len(model.nodes)

    def branch_costs(self, model: Model) -> Floats:
        """A branch's concept adds to the NEC of every class under it."""
        return np.asarray(model.tree.membership.sum(axis=1))


def _chosen(
    both: AugmentedTask, tree: Tree, settings: Settings, offers: Sequence[DetectorCandidates]
) -> tuple[Model, Pool, Bools]:
    """The model, the pool that it chose from, and what each branch could have chosen."""
    bank, pool, constraints, factor = gather_pool(both, tree, settings, offers)
    objective = _objective(pool, tree, _base_l1(tree, settings) * factor, settings)
    del factor
    task, no_bias = both.real, np.zeros(tree.n_classes, np.float32)
    unweighted = Model(task.classes, tree, bank, (), task.combine, no_bias, normal=task.normal)
    model = _solved(unweighted, both, pool, objective, select(objective, constraints), settings)
    return model, pool, constraints.eligible


def _base_l1(tree: Tree, settings: Settings) -> Floats:
    """(branches, 1)"""
    sizes = tree.membership.sum(axis=1, keepdims=True)
    return np.asarray(constants.L1_STRENGTH * settings.tree.caution * sizes)


def _objective(pool: Pool, tree: Tree, l1: Floats, settings: Settings) -> Objective:
    step_share = settings.training.hierarchical_loss
    if step_share is None:  # Each further level of steps is another chance to overrule one above.
        step_share = constants.STEP_LOSS_SHARE * max(mean_depth(tree) - 1, 1)
    task = pool.task
    l2 = constants.L2_STRENGTH * tree.n_classes / len(task.labels)
    return Objective(pool.scores, task.labels, tree, l1, l2, step_share, task.label_sets)


def _refitted(
    model: Model, free: Sequence[Bools], task: Task, settings: Settings, *, signed: bool = False
) -> Model:
    """From zero, under the stored penalties. An ungated model's were on another scale."""
    tree, both = model.tree, AugmentedTask.of(task, model.tree, settings)
    pool = pool_of_bank(model.bank, both, tree, settings)
    row_of = {name: row for row, name in enumerate(pool.names)}
    l1 = np.repeat(_base_l1(tree, settings), len(row_of), axis=1)
    pairs: list[tuple[int, int]] = []
    for node, span, own in zip(model.nodes, tree.spans, free, strict=True):
        rows = [row_of[name] for name in node.concepts]
        pairs += [(span.start + b, rows[row]) for row, b in np.argwhere(own[: len(rows)])]
        if model.is_gated:
            l1[span, rows] = node.penalties[: len(rows)].T
    objective = _objective(pool, tree, l1 * (not signed), settings)
    without_signs = tree.branches_over(model.normal)
    start = Weights.empty(tree).adding([pair for pair in pairs if pair[0] not in without_signs])
    return _solved(model, both, pool, objective, start, settings, signed=signed)


def _solved(
    model: Model,
    both: AugmentedTask,
    pool: Pool,
    objective: Objective,
    start: Weights,
    settings: Settings,
    *,
    signed: bool = False,
) -> Model:
    weights, converged = solve(objective, start, constants.FINAL_STEPS, signed=signed)
    weights = replace(weights, biases=_normal_by_default(weights.biases, model))
    bank, no_bias = model.bank.keeping(pool.names, unnamed=()), np.zeros_like(model.class_bias)
    model = replace(model, bank=bank, class_bias=no_bias, converged=converged)
    model = replace(model, temperature=1.0, reasons_temperature=None)
    model = model.with_nodes([pool.node(objective, weights, span) for span in model.tree.spans])
    if not settings.tree.overall_look:
        return model
    reasons = (objective.design(weights).T @ weights.values).reshape(len(weights.biases), -1)
    reasons = (reasons.T + weights.biases) @ model.tree.membership
    return with_look(model, reasons, both, settings.probe.penalty)


def _normal_by_default(biases: Floats, model: Model) -> Floats:
    """Where no sign is seen, the reasons must give the normal class."""
    if model.normal is None:
        return biases
    if model.is_multilabel:
        return np.append(np.minimum(biases[:-1], -constants.NORMAL_LEAD), biases[-1:])
    of_classes, raised = biases @ model.tree.membership, biases.copy()
    lead = of_classes[model.normal] - np.delete(of_classes, model.normal).max()
    raised[model.tree.branches_over(model.normal)[-1]] += max(constants.NORMAL_LEAD - lead, 0)
    return raised


RECIPE = TreeRecipe()
