"""The best weights, zero or more, for the concepts that each branch holds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.tree.loss import Curvature, PathLoss

_LEAST_MAIN_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Weights:
    """A sparse matrix of branches by candidates, and a bias for each branch."""

    branches: Ints
    concepts: Ints
    values: Floats
    biases: Floats

    def adding(self, pairs: list[tuple[int, int]]) -> Self:
        """With these further (branch, concept) pairs, at weight zero."""
        branches, concepts = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return replace(
            self,
            branches=np.concatenate([self.branches, branches]),
            concepts=np.concatenate([self.concepts, concepts]),
            values=np.concatenate([self.values, np.zeros(len(branches), dtype=np.float32)]),
        )

    def keeping(self, pairs: Bools) -> Self:
        return type(self)(
            self.branches[pairs], self.concepts[pairs], self.values[pairs], self.biases
        )

    def heaviest(self) -> Bools:
        """Marks the main pair of each branch."""
        heaviest_first = np.argsort(-self.values, kind="stable")
        _, firsts = np.unique(self.branches[heaviest_first], return_index=True)
        return np.isin(np.arange(len(heaviest_first)), heaviest_first[firsts])

    def coefficients(self, directions: Floats) -> Floats:
        """(branches, width): each branch's weighted sum of its concepts' directions."""
        shape = len(self.biases), len(directions)
        matrix = sparse.csr_array((self.values, (self.branches, self.concepts)), shape=shape)
        return np.asarray(matrix @ directions)


@dataclass(frozen=True, eq=False)
class Objective:
    """`loss + sum(prices * weights) + ridge / 2 * sum(weights ** 2)`"""

    loss: PathLoss
    directions: Floats
    """(candidates, width), scaled so that their scores have unit variance."""
    prices: Floats
    """(branches, candidates)"""
    ridge: float

    def curvature(self, weights: Weights) -> Curvature:
        return self.loss.curvature(weights.coefficients(self.directions), weights.biases)

    def descents(self, weights: Weights, curvature: Curvature) -> Floats:
        """(branches, candidates): minus the gradient, with each bias free to follow."""
        slope = self.loss.slope(weights.coefficients(self.directions), weights.biases)
        downhill = slope.by_bias[:, None] * curvature.centres - slope.by_coefficient
        descents = downhill @ self.directions.T - self.prices
        descents[weights.branches, weights.concepts] -= self.ridge * weights.values
        return np.asarray(descents)

    def hessian(self, branch: int, concepts: Ints, curvature: Curvature) -> Floats:
        """An estimate for one branch's weights on these concepts, with its bias free to follow."""
        unsure = self.loss.images.vectors[curvature.samples[branch]] - curvature.centres[branch]
        scores = (self.directions[concepts] @ unsure.T).astype(float)
        bends = scores @ scores.T * (curvature.totals[branch] / len(unsure))
        return np.asarray(bends + self.ridge * np.eye(len(concepts)))


def solve(objective: Objective, start: Weights, curvature: Curvature, steps: int) -> Weights:
    """A few steps of bounded L-BFGS from `start`. Pairs that end at zero are dropped.

    Each branch's main concept is held above zero. The steps go further with a branch's scores
    centred on the images that it is unsure of, which frees the weights from the bias, and with
    every variable scaled by its curvature.
    """
    branches, n_pairs, n_branches = start.branches, len(start.branches), len(start.biases)
    directions = objective.directions[start.concepts]
    prices = objective.prices[branches, start.concepts]
    offsets = np.einsum("ij,ij->i", directions, curvature.centres[branches])
    scales = (np.r_[curvature.totals[branches], curvature.totals] + objective.ridge) ** -0.5

    def weights_at(point: Floats) -> Weights:
        values, levels = np.split(point * scales, [n_pairs])
        biases = levels - np.bincount(branches, values * offsets, n_branches)
        return replace(start, values=values.astype(np.float32), biases=biases.astype(np.float32))

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights = weights_at(point)
        slope = objective.loss.slope(weights.coefficients(objective.directions), weights.biases)
        penalty = weights.values @ (prices + 0.5 * objective.ridge * weights.values)
        by_value = np.einsum("ij,ij->i", directions, slope.by_coefficient[branches])
        by_value += prices + objective.ridge * weights.values - slope.by_bias[branches] * offsets
        return slope.loss + float(penalty), np.r_[by_value, slope.by_bias].astype(float) * scales

    levels = start.biases + np.bincount(branches, start.values * offsets, n_branches)
    lowest = np.r_[_LEAST_MAIN_WEIGHT * start.heaviest(), np.full(n_branches, -np.inf)]
    result = minimize(
        value_and_gradient,
        np.maximum(np.r_[start.values, levels], lowest) / scales,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest / scales, np.inf),
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5},
    )
    solved = weights_at(result.x)
    return solved.keeping(solved.values > 0)
