import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from whytree.arrays import softmax
from whytree.learn.task import Task
from whytree.learn.tree import images as images_module
from whytree.learn.tree.allowance import Ledger, widen
from whytree.learn.tree.images import Images
from whytree.learn.tree.loss import PathLoss
from whytree.learn.tree.proposals import best_additions
from whytree.learn.tree.selection import _pruned
from whytree.learn.tree.solver import Objective, Weights, solve
from whytree.model.tree import Tree

TREE = Tree.from_nested([[0, 1], 2])


def blobs(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    vectors = np.random.default_rng(0).normal(size=(len(labels), 3)) + np.eye(3)[labels]
    return Images.of(Task(vectors.astype(np.float32), labels, ("",) * len(counts), None, None))


def test_the_gradient_matches_finite_differences_across_chunks(monkeypatch):
    monkeypatch.setattr(images_module, "_ROWS_AT_ONCE", 16)
    loss = PathLoss(blobs([30, 10, 5]), TREE, step_share=0.3)

    def slope_at(point):
        return loss.slope(point[:12].reshape(4, 3), point[12:])

    point = np.random.default_rng(1).normal(size=16)
    exact = np.r_[slope_at(point).by_coefficient.ravel(), slope_at(point).by_bias]
    assert exact == pytest.approx(approx_fprime(point, lambda p: slope_at(p).loss), abs=1e-5)


def test_with_every_axis_both_ways_it_is_balanced_logistic_regression():
    images = blobs([200, 100, 50])
    axes = np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32)
    objective = Objective(PathLoss(images, Tree.flat(3), 0), axes, np.zeros((3, 6)), ridge=1e-6)
    branches, concepts = np.divmod(np.arange(18), 6)
    start = Weights(branches, concepts, np.zeros(18, np.float32), np.zeros(3, np.float32))
    found = solve(objective, start, objective.curvature(start), steps=100)

    reference = LogisticRegression(C=1e6, class_weight="balanced").fit(
        images.vectors, images.labels
    )
    ours = softmax(images.vectors @ found.coefficients(axes).T + found.biases)
    assert ours == pytest.approx(reference.predict_proba(images.vectors), abs=0.01)


def test_pruning_drops_a_heavy_concept_that_its_twin_can_stand_in_for():
    directions = np.eye(3, dtype=np.float32)[[0, 0, 2, 1]]
    loss = PathLoss(blobs([50, 50]), Tree.flat(2), 0)
    objective = Objective(loss, directions, np.zeros((2, 4)), 1e-3)
    values = np.array([1, 0.9, 0.5, 0.01], dtype=np.float32)
    weights = Weights(np.array([0, 0, 0, 1]), np.arange(4), values, np.zeros(2, np.float32))
    kept = _pruned(objective, weights, objective.curvature(weights), limit=3)
    assert kept.concepts.tolist() == [0, 2, 3]  # the last is its branch's only one


def test_of_two_equal_concepts_the_weight_goes_to_the_cheaper():
    directions = np.eye(3, dtype=np.float32)[[0, 0, 1]]
    prices = np.array([[0.1, 0, 0], [0, 0, 0]])
    objective = Objective(PathLoss(blobs([50, 50]), Tree.flat(2), 0), directions, prices, 1e-3)
    values = np.array([0, 0.1, 0.1], dtype=np.float32)
    start = Weights(np.array([0, 0, 1]), np.arange(3), values, np.zeros(2, np.float32))
    assert solve(objective, start, objective.curvature(start), 50).concepts.tolist() == [1, 2]


def test_an_addition_is_credited_only_for_what_is_new():
    """Row 1 is steepest, but 0.9 of it is the held row 0: (1 - 0.9)² / (1 - 0.81) is left."""
    hessian = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    additions = best_additions(
        np.array([1, 1, 0.5]),
        hessian,
        costs=np.ones(3),
        synonyms=lambda row: np.arange(3) == row,
        n_held=1,
        count=5,
    )
    assert additions == [(0.25, 2), (pytest.approx(0.01 / 0.19), 1)]


def test_a_concept_costs_each_class_once():
    on_the_first_leaf = Weights(np.array([2]), np.array([0]), np.ones(1), np.zeros(4))
    ledger = Ledger(TREE, on_the_first_leaf, n_candidates=2)
    assert ledger.costs(0, np.array([0, 1])).tolist() == [1, 2]
    assert not ledger.add(0, 1, limit=2)
    assert ledger.add(0, 0, limit=2)
    assert ledger.spent == 2


def test_a_budget_goes_to_concepts_that_serve_different_branches():
    gains = np.array([[5, 4.9, 0], [5, 4.9, 0], [0, 0, 1]])
    assert widen(np.zeros(3, dtype=bool), gains, 2).tolist() == [True, False, True]


def test_a_sketch_keeps_small_classes_whole():
    sketch = blobs([30, 10, 2]).sketch(5, np.eye(3)[:, :2], seed=0)
    assert sketch.counts.tolist() == [5, 5, 2]
    assert sketch.vectors.shape == (12, 2)
