"""Dense linear layers with a convex loss, in float32 and bounded memory.

The objective is `sum of the images' losses + penalty / 2 * |weights|^2`, on features that are
centred and scaled, all by one factor, to a mean squared length of one. So a penalty means the
same for any encoder. Whitening the features first takes L-BFGS there in a few dozen steps.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import optimize

from whytree.arrays import Floats, Targets
from whytree.learn.losses import balanced_weights, cross_entropy

Loss: TypeAlias = Callable[[Floats, slice], tuple[float, Floats]]
"""From the scores of some rows, and which rows they are, to their summed loss and its gradient."""

DEFAULT_PENALTY = 0.03

_OUT_OF_STEPS = 1
_ROWS_AT_ONCE = 4096
_MAX_STEPS = 100
_TYPICAL_ERROR = 0.2
"""Roughly the share of probability that a fitted model leaves to wrong classes."""
_QUICK_ERROR, _QUICK_TOLERANCE = 0.04, 1e-3
"""A probe all but separates its images. With these it takes half the steps, and ends within 1% of
the least loss. That suits the overall look, but not a method that others are measured against."""


class Layer(NamedTuple):
    """A fitted linear layer."""

    weights: Floats
    """(features, outputs)"""
    bias: Floats
    converged: bool
    l1: float = 0.0
    """The L1 penalty that it was fitted under."""


def fit_logistic(
    features: Floats,
    labels: Targets,
    n_classes: int,
    penalty: float = DEFAULT_PENALTY,
    quick: bool = True,
) -> Layer:
    """Multinomial logistic regression, or a binary one at even odds for each of several labels."""
    weights = None if labels.ndim == 1 else balanced_weights(labels) * (len(labels) / 2)

    def loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
        return cross_entropy(scores, labels[rows], None if weights is None else weights[rows])

    if labels.ndim == 2:
        return fit_linear(features, n_classes, loss, penalty, curvature=_TYPICAL_ERROR / 2)
    pace = (_QUICK_ERROR / n_classes, _QUICK_TOLERANCE) if quick else ()
    return fit_linear(features, n_classes, loss, penalty, *pace)


def fit_linear(
    features: Floats,
    n_outputs: int,
    loss: Loss,
    penalty: float,
    curvature: float | None = None,
    tolerance: float = 1e-4,
) -> Layer:
    """A layer to apply to the features as they were given.

    `curvature` is a guess at the loss's second derivative in one score. It affects only speed.
    """
    curvature = curvature or _TYPICAL_ERROR / n_outputs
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

    start = np.zeros(len(ridge) * n_outputs)
    found, converged = minimise(objective, start, steps=_MAX_STEPS, tolerance=tolerance, memory=5)
    solution = found.reshape(-1, n_outputs).astype(np.float32)
    weights = basis @ solution[:-1]
    return Layer(weights, solution[-1] * constant - centre @ weights, converged)


def minimise(
    value_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    *,
    steps: int,
    tolerance: float,
    lowest: Floats | None = None,
    memory: int = 10,
) -> tuple[Floats, bool]:
    """Bounded L-BFGS: the point reached, and whether a step gained under the share `tolerance`."""
    result = optimize.minimize(
        value_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=None if lowest is None else optimize.Bounds(lowest, np.inf),
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": tolerance, "maxcor": memory},
    )
    # A line search that finds nothing lower has reached the precision of float32, which will do.
    return result.x, bool(result.status != _OUT_OF_STEPS)
