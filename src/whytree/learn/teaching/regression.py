"""Bayesian linear regression of marks, whose leave-one-out answers have a closed form."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from whytree.arrays import Floats, Ints

_USUAL_CURVE = (6.0, 0.0)
_CURVE_DOUBT = (2.0, 0.4)
"""The prior mean and standard deviation of the calibration curve's slope and intercept."""
_LEAST_SLOPE = 1.0
_CURVE_STEPS = 12
_LARGEST_SHARE, _LARGEST_GROUP = 0.25, 1000
"""Without a larger share of the marks, too little is left to check. A larger group is too slow."""


class Regression:
    """The fit of some concepts that were marked on the same images."""

    def __init__(self, inputs: Floats, targets: Floats, scales: Floats, groups: Ints) -> None:
        """`inputs` is (marks, inputs), and `targets` (marks, concepts).

        `scales` holds each weight's prior standard deviation, as a multiple of the noise's.
        """
        scaled = inputs * scales
        if len(scaled) < len(scales):
            influence = np.linalg.solve(scaled @ scaled.T + np.eye(len(scaled)), scaled)
        else:
            influence = np.linalg.solve(scaled.T @ scaled + np.eye(len(scales)), scaled.T).T
        influence = influence * scales  # What a unit of each mark adds to the weights.
        self.weights: Floats = influence.T @ targets
        self.groups = _left_out_together(groups)
        """Marks with one number are left out together, or copies would check each other."""

        # The inputs and the residuals, each as the fit without the mark's group has them.
        both = np.hstack([inputs, targets - inputs @ self.weights])
        left_out = both / (1 - np.einsum("ij,ij->i", inputs, influence))[:, None]
        for group in np.flatnonzero(np.bincount(self.groups) > 1):
            rows = np.flatnonzero(self.groups == group)
            leverage = inputs[rows] @ influence[rows].T
            left_out[rows] = np.linalg.solve(np.eye(len(rows)) - leverage, both[rows])
            influence[rows] = influence[rows].sum(axis=0)
        self._inputs, self._group_influence = left_out[:, : len(scales)], influence
        self.errors: Floats = left_out[:, len(scales) :]
        """(marks, concepts): each mark less what the other groups' marks predict for it."""

    def pair_gaps(self, concept: int, first: Ints, second: Ints) -> Floats:
        """(first, second): one mark's error less the other's, with both left out of the fit.

        Leaving out one at a time would favour the wrong order, as each mark pulls the rate away
        from itself. This is exact for single marks and copies, and near for other groups.
        """
        inputs, influence, errors = self._inputs, self._group_influence, self.errors[:, concept]
        are_apart = self.groups[first, None] != self.groups[second]
        pull = are_apart * (inputs[first] @ influence[second].T)
        pull_back = are_apart * (influence[first] @ inputs[second].T)
        gaps = (1 - pull_back) * errors[first, None] - (1 - pull) * errors[second]
        return np.asarray(gaps / (1 - pull * pull_back))


def _left_out_together(groups: Ints) -> Ints:
    """The groups, numbered from zero. The marks of one that is too large each stand alone."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    is_too_large = sizes[numbers] > min(_LARGEST_SHARE * len(groups), _LARGEST_GROUP)
    numbers = np.where(is_too_large, len(groups) + np.arange(len(groups)), numbers)
    return np.asarray(np.unique(numbers, return_inverse=True)[1])


def calibration(left_out: Floats, marks: Floats) -> tuple[Floats, Floats]:
    """For each column, the curve `sigmoid(slope * (prediction - 0.5) + intercept)` that fits it.

    This is Platt scaling with a prior, so that a handful of marks leave the usual curve. Both
    arrays hold NaN where there is no mark.
    """
    rows, columns = np.nonzero(~np.isnan(marks))
    terms = np.stack([left_out[rows, columns] - 0.5, np.ones(len(rows))], axis=1)
    products, targets = (terms[:, :, None] * terms[:, None]).reshape(-1, 4), marks[rows, columns]
    shape = marks.shape[1], len(rows)
    by_column = csr_array((np.ones(len(rows)), (columns, np.arange(len(rows)))), shape=shape)
    usual, stiffness = np.array(_USUAL_CURVE), np.array(_CURVE_DOUBT) ** -2
    curves = np.tile(usual, (marks.shape[1], 1))
    for _ in range(_CURVE_STEPS):
        chances = expit(terms[:, 0] * curves[columns, 0] + curves[columns, 1])
        downhill = by_column @ (terms * (targets - chances)[:, None]) - stiffness * (curves - usual)
        bends = np.maximum(chances * (1 - chances), 0.03)  # The floor keeps Newton's steps short.
        hessians = (by_column @ (products * bends[:, None])).reshape(-1, 2, 2) + np.diag(stiffness)
        curves += np.linalg.solve(hessians, downhill[..., None])[..., 0]
    return np.maximum(curves[:, 0], _LEAST_SLOPE), curves[:, 1]
