"""The default method: a summed tree whose branches weigh a few concepts that describe them."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.parts.fit import fit_parts
from whytree.learn.recipes import CANDIDATE_SETTINGS, TREE_SHAPE_SETTINGS, Recipe
from whytree.learn.task import Task
from whytree.learn.teaching.concepts import teaching_record
from whytree.learn.tree.candidates import answer_candidates, part_candidates, taught_candidates
from whytree.learn.tree.look import with_look
from whytree.learn.tree.objective import Objective, Weights, branch_scores, solve
from whytree.learn.tree.pool import Pool
from whytree.learn.tree.problem import Problem
from whytree.learn.tree.selection import select
from whytree.learn.tree.shape import mean_depth
from whytree.learn.tree.table import CandidateTable
from whytree.model.kinds.base import Concepts
from whytree.model.kinds.taught_format2 import Format2Taught
from whytree.model.model import Model
from whytree.names import folded
from whytree.settings import Settings

_L1_STRENGTH = 0.006
"""The L1 penalty on a weight at a factor of one, for each class under its branch."""
_L2_STRENGTH = 0.5
"""Set against the cross-entropy summed over a class's images, so that it fades as they grow."""
_STEP_LOSS_SHARE = 0.2
"""The weight of each node's own cross-entropy. Without it only half of the steps agree with their
own reasons. With more, reasons go to the upper steps, which costs accuracy."""
_NORMAL_LEAD = 0.01
"""Where no sign is seen, the normal class scores at least this much above every other."""
_FINAL_STEPS = 150
"""Enough for the last solve to converge."""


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
        """Words come first. Parts are sought only where those fall short, and then all compete."""
        problem = Problem(task, settings)
        taught, answers = taught_candidates(problem), answer_candidates(problem)
        table = CandidateTable(problem, [*taught, *answers])
        model, scores = _selected(problem, table)
        parts, unfound = fit_parts(task, model, settings)
        if parts:
            table = CandidateTable(problem, [*taught, *part_candidates(problem, parts), *answers])
            model, scores = _selected(problem, table)
        if task.candidates.classes and settings.tree.keep_to_classes:
            table.note_what_is_left_out(model)
        return _completed(model.with_card(unfound=unfound), scores, problem)

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        return _refitted(model, Problem(task, settings, model.tree))

    def refit_for_control(self, model: Model, task: Task, settings: Settings) -> Model:
        problem = Problem(replace(task, marks=None), settings, model.tree)
        return _refitted(model, problem, signed=True)

    def reads(self, key: str, settings: Settings) -> bool:
        if key.startswith(("selection.", "allocation.")):
            return settings.selection.selector != "lasso"
        # Of two near duplicates, the describing test keeps the one that suits each branch.
        is_of_duplicates = key in ("cleaning.similarity", "cleaning.keep_colours")
        return not is_of_duplicates and super().reads(key, settings)

    def detector(self, name: str, model: Model, task: Task, settings: Settings) -> Concepts | None:
        problem = Problem(task, settings, model.tree)
        for concepts, *_ in [*taught_candidates(problem), *answer_candidates(problem)]:
            if name in concepts.names:
                return concepts.keeping(np.array([concepts.names.index(name)]))
        return None

    def may_add(self, model: Model, task: Task, settings: Settings) -> Bools:
        problem = Problem(task, settings, model.tree)
        table = CandidateTable(problem, [*taught_candidates(problem), *answer_candidates(problem)])
        column_of = {folded(name): column for column, name in enumerate(table.pool.names)}
        columns = [column_of.get(folded(text), -1) for text in task.candidates.texts]
        return np.pad(table.eligible, ((0, 0), (0, 1)))[:, columns]

    def dense_nodes(self, model: Model) -> list[bool]:
        return [False] * len(model.nodes)

    def branch_costs(self, model: Model) -> Floats:
        """A branch's concept adds to the NEC of every class under it."""
        return np.asarray(model.tree.membership.sum(axis=1))


def _selected(problem: Problem, table: CandidateTable) -> tuple[Model, Floats]:
    """As `_solved`, for the concepts that selection takes from the table."""
    task, tree, pool = problem.task, problem.tree, table.pool
    objective = _objective(problem, pool, _base_l1(problem) * table.penalty_factor)
    start = select(objective, table, problem.nec, problem.settings.budget)
    no_bias = np.zeros(task.n_classes, np.float32)
    model = Model(task.classes, tree, pool.bank, (), task.combine, no_bias, normal=task.normal)
    return _solved(model, pool, objective, start)


def _refitted(model: Model, problem: Problem, *, signed: bool = False) -> Model:
    """From zero, under the stored penalties. An ungated model's were on another scale."""
    detectors = [block for block in model.bank.blocks if block.basis != "phrase"]
    pool = Pool(model.bank, problem.balanced, [problem.scores(block) for block in detectors])
    row_of = {name: row for row, name in enumerate(pool.names)}
    l1 = np.repeat(_base_l1(problem), len(row_of), axis=1)
    pairs: list[tuple[int, int]] = []
    for node, span in zip(model.nodes, model.tree.spans, strict=True):
        rows = [row_of[name] for name in node.concepts]
        pairs += [(span.start + b, rows[row]) for row, b in np.argwhere(node.concept_weights)]
        if model.is_gated:
            l1[span, rows] = node.penalties[: len(rows)].T
    without_signs = model.tree.branches_over(model.normal)
    start = Weights.empty(model.tree).adding([p for p in pairs if p[0] not in without_signs])
    objective = _objective(problem, pool, l1 * (not signed))
    return _completed(*_solved(model, pool, objective, start, signed=signed), problem)


def _base_l1(problem: Problem) -> Floats:
    """(branches, 1)"""
    sizes = problem.tree.membership.sum(axis=1, keepdims=True)
    return np.asarray(_L1_STRENGTH * problem.settings.tree.caution * sizes)


def _objective(problem: Problem, pool: Pool, l1: Floats) -> Objective:
    task, step_share = problem.balanced, problem.settings.training.hierarchical_loss
    if step_share is None:  # Each further level of steps is another chance to overrule one above.
        step_share = _STEP_LOSS_SHARE * max(mean_depth(problem.tree) - 1, 1)
    l2 = _L2_STRENGTH * task.n_classes / len(task.labels)
    return Objective(pool.scores, task.targets, problem.tree, l1, l2, step_share)


def _solved(
    model: Model, pool: Pool, objective: Objective, start: Weights, *, signed: bool = False
) -> tuple[Model, Floats]:
    """The model with only these reasons, at their best weights, and its class scores in the fit."""
    weights, converged = solve(objective, start, _FINAL_STEPS, signed=signed)
    weights = replace(weights, biases=_normal_by_default(weights.biases, model))
    model = replace(
        model,
        bank=model.bank.keeping(pool.names, unnamed=()),
        class_bias=np.zeros_like(model.class_bias),
        converged=converged,
        temperature=1.0,
        reasons_temperature=None,
    )
    nodes = [pool.node(weights, objective.l1, span) for span in model.tree.spans]
    scores = branch_scores(objective.design(weights), weights.values, weights.biases)
    return model.with_nodes(nodes), scores.T @ model.tree.membership


def _completed(model: Model, scores: Floats, problem: Problem) -> Model:
    """With the record of its teaching, and the overall look."""
    # A refit leaves format 2's taught concepts as they were, so their record still holds.
    if not any(isinstance(block, Format2Taught) for block in model.bank.blocks):
        model = model.with_card(teaching=teaching_record(model, problem.task, problem.taught))
    return with_look(model, scores, problem) if problem.settings.tree.overall_look else model


def _normal_by_default(biases: Floats, model: Model) -> Floats:
    """Where no sign is seen, the reasons must give the normal class."""
    if model.normal is None:
        return biases
    if model.is_multilabel:
        return np.append(np.minimum(biases[:-1], -_NORMAL_LEAD), biases[-1:])
    of_classes, raised = biases @ model.tree.membership, biases.copy()
    lead = of_classes[model.normal] - np.delete(of_classes, model.normal).max()
    raised[model.tree.branches_over(model.normal)[-1]] += max(_NORMAL_LEAD - lead, 0)
    return raised


RECIPE = TreeRecipe()
