"""Bayesian linear regression of marks, whose leave-one-out answers have a closed form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from whytree.arrays import Floats, Ints

_USUAL_CURVE = (6.0, 0.0)
_CURVE_DOUBT = (2.0, 0.4)
"""The prior mean and standard deviation of the calibration curve's slope and intercept."""
_LEAST_SLOPE = 1.0
_CURVE_STEPS = 12


@dataclass(frozen=True, eq=False)
class Regression:
    """The fit of some concepts that were marked on the same images."""

    inputs: Floats
    """(marks, inputs)"""
    influence: Floats
    """(marks, inputs): what a unit of each mark adds to the weights."""
    weights: Floats
    """(inputs, concepts)"""
    residuals: Floats
    """(marks, concepts)"""

    @classmethod
    def fit(cls, inputs: Floats, targets: Floats, scales: Floats) -> Self:
        """`scales` holds each weight's prior standard deviation, as a multiple of the noise's."""
        scaled = inputs * scales
        if len(scaled) < len(scales):
            influence = np.linalg.solve(scaled @ scaled.T + np.eye(len(scaled)), scaled)
        else:
            influence = np.linalg.solve(scaled.T @ scaled + np.eye(len(scales)), scaled.T).T
        influence = influence * scales
        weights = influence.T @ targets
        return cls(inputs, influence, weights, targets - inputs @ weights)

    @cached_property
    def freedom(self) -> Floats:
        """(marks,): one less each mark's leverage."""
        return np.asarray(1 - np.einsum("ij,ij->i", self.inputs, self.influence))

    @cached_property
    def errors(self) -> Floats:
        """(marks, concepts): each mark less what the other marks predict for it."""
        return np.asarray(self.residuals / self.freedom[:, None])

    def pair_gaps(self, concept: int, first: Ints, second: Ints) -> Floats:
        """(first, second): one mark's error less the other's, with both left out of the fit.

        Leaving out one at a time would favour the wrong order, as each mark pulls the rate away
        from itself.
        """
        one, other = self.residuals[first, concept, None], self.residuals[second, concept]
        shared = self.inputs[first] @ self.influence[second].T
        free, other_free = self.freedom[first], self.freedom[second]
        gaps = (other_free - shared) * one - (free[:, None] - shared) * other
        return np.asarray(gaps / (free[:, None] * other_free - shared**2))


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
