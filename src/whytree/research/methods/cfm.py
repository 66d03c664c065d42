"""The Concept Flow Model as published: a Ward tree, lasso-ranked concepts, routed training."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Ints
from whytree.concepts.candidates import Candidates
from whytree.learn.editing import without_unused
from whytree.learn.hierarchy import build_tree
from whytree.learn.recipes import CANDIDATE_SETTINGS, TREE_SHAPE_SETTINGS, Recipe
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node, unnamed_nodes
from whytree.model.tree import Tree
from whytree.research.flow.selection import select_concepts
from whytree.research.flow.training import train
from whytree.settings import Settings
from whytree.settings.parsing import updated

_SMALLEST_BUDGET = 60
"""The paper's budgets are two concepts a class, and this for its ten classes."""


class ConceptFlow(Recipe):
    """Builds the tree, gives each node its concepts, and trains all nodes together."""

    settings = (*CANDIDATE_SETTINGS, *TREE_SHAPE_SETTINGS, "allocation", "selection", "training")

    def shortlists(self, task: Task, tree: Tree, budget: int, settings: Settings) -> list[Ints]:
        return select_concepts(task, tree, budget, settings)

    def fit(self, task: Task, settings: Settings) -> Model:
        tree = build_tree(task, settings)
        if not settings.training.concept_matrix:
            return _without_concepts(task, tree, settings)
        least = settings.allocation.least * len(tree)
        budget = settings.budget or max(_SMALLEST_BUDGET, 2 * task.n_classes, least)
        chosen = select_concepts(task, tree, budget, settings)
        used = task.candidates.take(np.unique(np.concatenate(chosen)))
        nodes = [
            Node.build(task.candidates.take(rows).texts, np.ones((len(rows), len(branches))))
            for rows, branches in zip(chosen, tree.branches, strict=True)
        ]
        bank = Bank.of_phrases(used.texts, used.vectors)
        untrained = Model.build(task.classes, tree, bank, nodes, "routed")
        return without_unused(_trained(untrained, task, settings))

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        if not model.concepts:
            return super().refit(model, task, settings)
        return _trained(model, task, settings.model_copy(update={"nec": None}))

    def drawn_control(
        self, model: Model, random: Candidates, task: Task, settings: Settings
    ) -> Model:
        blindly = updated(settings, {"selection.selector": "random"})
        return self.fit(replace(task, candidates=random), blindly)


def _trained(model: Model, task: Task, settings: Settings) -> Model:
    # A concept that several nodes chose is one feature, so that NEC counts it once.
    tree, scores = model.tree, model.bank.scores(task.features)
    mask = np.zeros((scores.shape[1], len(tree.membership)), dtype=bool)
    for columns, span, node in zip(model.columns, tree.spans, model.nodes, strict=True):
        mask[columns, span] = node.weights != 0
    trained = train(scores, task.labels, tree, settings, mask=mask)
    nodes = []
    for index, (columns, span) in enumerate(zip(model.columns, tree.spans, strict=True)):
        # Centring changes no prediction, but a contribution then says "more than is usual here".
        centre = scores[tree.branch_of[index][task.labels] >= 0].mean(axis=0)[columns]
        weights, names = trained.weights[columns, span], model.nodes[index].concepts
        nodes.append(Node.build(names, weights, bias=centre @ weights, centre=centre))
    return replace(model, nodes=tuple(nodes), class_bias=trained.bias, converged=trained.converged)


def _without_concepts(task: Task, tree: Tree, settings: Settings) -> Model:
    """Each branch gets one unnamed direction: its weights over the whole embedding."""
    trained = train(task.vectors, task.labels, tree, settings.model_copy(update={"nec": None}))
    bank, nodes = Bank.of_unnamed(trained.weights.T), unnamed_nodes(tree, 0 * trained.weights[0])
    model = Model.build(task.classes, tree, bank, nodes, "routed", class_bias=trained.bias)
    return replace(model, converged=trained.converged)


RECIPE = ConceptFlow()
