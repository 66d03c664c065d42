"""The dense solvers, against scikit-learn and NumPy."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.linear_model import LogisticRegression

from whytree.arrays import principal_axes, softmax
from whytree.learn.logistic import fit_logistic, minimise


def overlapping_classes(n_images=300):
    random = np.random.default_rng(0)
    labels = np.arange(n_images) % 4
    features = random.normal(size=(4, 12))[labels] * 0.6 + random.normal(size=(n_images, 12))
    return features.astype(np.float32), labels


@pytest.mark.parametrize("n_images", [300, 5000])
def test_dense_fit_matches_scikit_learn(n_images):
    features, labels = overlapping_classes(n_images)
    weights, bias, *_ = fit_logistic(features, labels, 4, penalty=0.5)
    reference = LogisticRegression(C=1 / (0.5 * features.var(axis=0).sum()), tol=1e-8)
    expected = reference.fit(features, labels).predict_proba(features)
    assert np.abs(softmax(features @ weights + bias) - expected).mean() < 0.003


def test_the_penalty_means_the_same_at_any_scale():
    features, labels = overlapping_classes()
    fits = [(x, *fit_logistic(x, labels, 4)) for x in (features, features / 100 + 0.3)]
    first, second = (softmax(x @ weights + bias) for x, weights, bias, *_ in fits)
    np.testing.assert_allclose(first, second, atol=0.01)


def test_features_that_never_vary_give_the_class_shares():
    weights, bias, *_ = fit_logistic(np.ones((4, 3), np.float32), np.array([0, 0, 0, 1]), 2)
    np.testing.assert_allclose(softmax(weights.sum(axis=0) + bias), [0.75, 0.25], atol=0.01)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_principal_axes_match_the_singular_vectors(shape):
    rows = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    (axes, squares), (_, values, vectors) = principal_axes(rows, 4), np.linalg.svd(rows)
    assert squares == pytest.approx(values[:4] ** 2, rel=1e-4)
    assert np.abs(axes @ vectors[:4].T) == pytest.approx(np.eye(4), abs=1e-3)
    assert len(principal_axes(rows[:, :1] * np.ones(shape, np.float32), 4)[0]) == 1


def test_a_solver_says_whether_it_converged():
    def rosenbrock(point):
        return rosen(point), rosen_der(point)

    found = [minimise(rosenbrock, np.zeros(2), steps=steps, tolerance=1e-9) for steps in (3, 100)]
    assert [converged for _, converged in found] == [False, True]
    assert found[1][0] == pytest.approx(1, abs=1e-3)
