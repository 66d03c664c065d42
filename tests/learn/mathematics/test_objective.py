"""The default method's objective, its solver and its selection."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from whytree.arrays import softmax
from whytree.learn.tree.objective import Objective, Weights, solve
from whytree.learn.tree.selection import NecCounter, best_additions, pruned, within_budget
from whytree.model.tree import Tree

TREE = Tree.from_nested([[0, 1], 2])


def objective_on(counts, concepts=(0, 1, 2), tree=None, l2=1e-3, step_share=0.0):
    """Concept c is seen most in class c."""
    tree, random = tree or Tree.flat(len(counts)), np.random.default_rng(0)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    scores = (random.normal(size=(len(labels), 3)) + np.eye(3)[labels]).T[list(concepts)]
    seen = sparse.csr_array(scores * (scores > 0.5))
    l1 = np.zeros((len(tree.membership), len(concepts)))
    return Objective(seen, labels, tree, l1, l2, step_share)


def solved(objective, branches, concepts, **options):
    start = Weights.empty(objective.tree).adding(list(zip(branches, concepts, strict=True)))
    weights, converged = solve(objective, start, steps=100, **options)
    assert converged
    return weights


def test_the_gradient_matches_finite_differences():
    objective = objective_on([30, 10, 5], tree=TREE, l2=0, step_share=0.3)
    values = np.random.default_rng(1).normal(size=12)
    weights = Weights(*np.divmod(np.arange(12), 3), values, np.zeros(4))
    design, everywhere = objective.design(weights), np.ones((4, 3), dtype=bool)
    exact = -objective.negative_gradient(weights, objective.slopes(weights), everywhere)
    numeric = approx_fprime(values, lambda point: objective.loss(design, point, weights.biases)[0])
    assert exact.ravel() == pytest.approx(numeric, abs=1e-4)


def test_with_every_weight_free_it_is_balanced_logistic_regression():
    objective = objective_on([200, 100, 50], l2=1e-6)
    found = solved(objective, *np.divmod(np.arange(9), 3), signed=True)
    scores = objective.scores.toarray().T
    reference = LogisticRegression(C=1e6, class_weight="balanced").fit(scores, objective.targets)
    ours = softmax(scores @ found.values.reshape(3, 3).T + found.biases)
    assert ours == pytest.approx(reference.predict_proba(scores), abs=0.01)


def test_at_the_optimum_a_held_concept_has_no_gradient_left():
    objective = objective_on([30, 10, 5], tree=TREE, step_share=0.3)
    weights = solved(objective, [0, 1, 2, 3], [0, 2, 0, 1])
    left = objective.negative_gradient(weights, objective.slopes(weights), np.ones((4, 3), bool))
    assert len(weights.values) >= 3
    assert left[weights.branches, weights.concepts] == pytest.approx(0, abs=0.01)
    assert np.abs(left).max() > 0.05


def test_pruning_drops_a_heavy_concept_that_its_twin_can_stand_in_for():
    objective = objective_on([50, 50], [0, 0, 1])
    values = np.array([0.5, 0.45, 0.3], dtype=np.float32)
    weights = Weights(np.array([0, 0, 1]), np.arange(3), values, np.zeros(2, np.float32))
    assert pruned(objective, weights, limit=2).concepts.tolist() == [0, 2]


def test_of_two_equal_concepts_the_weight_goes_to_the_cheaper():
    objective = replace(objective_on([50, 50], [0, 0, 1]), l1=np.array([[0.1, 0, 0], [0, 0, 0]]))
    assert solved(objective, [0, 0, 1], [0, 1, 2]).concepts.tolist() == [1, 2]


def test_an_addition_is_credited_only_for_what_is_new():
    """Row 1 is steepest, but 0.9 of it is the held row 0: (1 - 0.9)² / (1 - 0.81) is left."""
    hessian = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    additions = best_additions(
        np.array([1, 1, 0.5]),
        hessian,
        costs=np.ones(3),
        synonyms=np.eye(3, dtype=bool),
        n_held=1,
        count=5,
    )
    assert additions == [(0.25, 2), (pytest.approx(0.01 / 0.19), 1)]


def test_a_concept_costs_each_class_once():
    counter = NecCounter(TREE, Weights(np.array([2]), np.array([0]), np.ones(1), np.zeros(4)))
    assert (counter.cost(0, 0), counter.cost(0, 1)) == (1, 2)
    assert not counter.add(0, 1, limit=2)
    assert counter.add(0, 0, limit=2)
    assert counter.total == 2


def test_a_budget_goes_to_concepts_that_serve_different_branches():
    gains = np.array([[5, 4.9, 0], [5, 4.9, 0], [0, 0, 1]])
    assert within_budget(np.arange(0), gains, 2).tolist() == [True, False, True]
