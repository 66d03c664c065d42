"""Dense multinomial logistic regression, in float32 and bounded memory.

It minimises `sum of cross-entropies + penalty / 2 * |weights|^2` on features that are centred
and scaled, all by one factor, to a mean squared length of one. So a penalty means the same for
any encoder. Whitening the features first takes L-BFGS there in a few dozen steps; scikit-learn
needs hundreds, and a float64 copy of every image's scores.
"""

import numpy as np
from scipy.optimize import minimize

from whytree.arrays import Floats, Ints, log_softmax

DEFAULT_PENALTY = 0.03

_ROWS_AT_ONCE = 4096
_MAX_STEPS = 100
_TOLERANCE = 1e-4
_TYPICAL_DOUBT = 0.2
"""Roughly the share of probability that a fitted model leaves to wrong classes."""


def fit_logistic(
    features: Floats, labels: Ints, n_classes: int, penalty: float = DEFAULT_PENALTY
) -> tuple[Floats, Floats]:
    """Weights (features, classes) and bias, to apply to the features as they were given."""
    centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    scatter = sum(rows.T @ rows for rows in (part - centre for part in _parts(features)))
    scale = float(np.trace(scatter)) / len(features) or 1.0
    variances, axes = np.linalg.eigh(scatter)
    # Each axis is stretched so that the objective curves about equally along all of them.
    doubt = _TYPICAL_DOUBT / n_classes
    stretch = (np.maximum(variances, 0) * doubt + penalty * scale) ** -0.5
    basis = (axes * stretch).astype(np.float32)
    design = np.full((len(features), len(basis) + 1), (len(features) * doubt) ** -0.5, np.float32)
    for part, target in zip(_parts(features), _parts(design), strict=True):
        target[:, :-1] = (part - centre) @ basis
    ridge = np.append(penalty * scale * stretch**2, 0).astype(np.float32)[:, None]

    solution = _minimise(design, labels, n_classes, ridge)
    weights = basis @ solution[:-1]
    return weights, solution[-1] * design[0, -1] - centre @ weights


def _minimise(design: Floats, labels: Ints, n_classes: int, ridge: Floats) -> Floats:
    shape = (design.shape[1], n_classes)

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape).astype(np.float32)
        gradient = ridge * weights
        loss = 0.5 * float((gradient * weights).sum())
        for start in range(0, len(design), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            logs = log_softmax(design[rows] @ weights)
            truth = np.arange(len(logs)), labels[rows]
            loss -= float(logs[truth].sum(dtype=np.float64))
            errors = np.exp(np.maximum(logs, -30))  # denormal numbers would slow the product
            errors[truth] -= 1
            gradient += design[rows].T @ errors
        return loss, gradient.ravel().astype(np.float64)

    options = {"maxiter": _MAX_STEPS, "ftol": _TOLERANCE, "maxcor": 5}
    start = np.zeros(np.prod(shape))
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(result.x.reshape(shape), dtype=np.float32)


def _parts(rows: Floats) -> list[Floats]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
