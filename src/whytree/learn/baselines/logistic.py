"""Dense linear layers with a convex loss, in float32 and bounded memory.

The objective is `sum of the images' losses + penalty / 2 * |weights|^2`, on features that are
centred and scaled, all by one factor, to a mean squared length of one. So a penalty means the
same for any encoder. Whitening the features first takes L-BFGS there in a few dozen steps.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from whytree.arrays import Floats, Ints, log_softmax

Loss: TypeAlias = Callable[[Floats, slice], tuple[float, Floats]]
"""From the scores of some rows, and which rows they are, to their summed loss and its gradient."""

DEFAULT_PENALTY = 0.03

_ROWS_AT_ONCE = 4096
_MAX_STEPS = 100
_TOLERANCE = 1e-4
_TYPICAL_DOUBT = 0.2
"""Roughly the share of probability that a fitted model leaves to wrong classes."""


def fit_logistic(
    features: Floats, labels: Ints, n_classes: int, penalty: float = DEFAULT_PENALTY
) -> tuple[Floats, Floats]:
    """Multinomial logistic regression: weights (features, classes) and bias."""
    return fit_linear(
        features, n_classes, lambda scores, rows: cross_entropy(scores, labels[rows]), penalty
    )


def cross_entropy(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """The summed loss, and its gradient with respect to the scores."""
    logs = log_softmax(scores)
    truth = np.arange(len(labels)), labels
    errors = np.exp(np.maximum(logs, -30))  # denormal numbers would slow the next product
    errors[truth] -= 1
    return -float(logs[truth].sum(dtype=np.float64)), errors


def fit_linear(
    features: Floats, n_outputs: int, loss: Loss, penalty: float, *, curvature: float | None = None
) -> tuple[Floats, Floats]:
    """Weights (features, outputs) and bias, to apply to the features as they were given.

    `curvature` is a guess at the loss's second derivative in one score. It affects only speed.
    """
    curvature = curvature or _TYPICAL_DOUBT / n_outputs
    parts = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(features), _ROWS_AT_ONCE)]
    centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    scatter = sum(part.T @ part for part in (features[rows] - centre for rows in parts))
    strength = penalty * (float(np.trace(scatter)) / len(features) or 1.0)
    variances, axes = np.linalg.eigh(scatter)
    # Each axis is stretched so that the objective curves about equally along all of them.
    stretch = (np.maximum(variances, 0) * curvature + strength) ** -0.5
    basis = (axes * stretch).astype(np.float32)
    constant = (len(features) * curvature) ** -0.5
    design = np.full((len(features), len(basis) + 1), constant, dtype=np.float32)
    for rows in parts:
        design[rows, :-1] = (features[rows] - centre) @ basis
    ridge = np.append(strength * stretch**2, 0).astype(np.float32)[:, None]

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, n_outputs).astype(np.float32)
        gradient = ridge * weights
        total = 0.5 * float((gradient * weights).sum())
        for rows in parts:
            value, by_score = loss(design[rows] @ weights, rows)
            total += value
            gradient += design[rows].T @ by_score
        return total, gradient.ravel().astype(np.float64)

    options = {"maxiter": _MAX_STEPS, "ftol": _TOLERANCE, "maxcor": 5}
    start = np.zeros(len(ridge) * n_outputs)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    solution = found.reshape(-1, n_outputs).astype(np.float32)
    weights = basis @ solution[:-1]
    return weights, solution[-1] * constant - centre @ weights
