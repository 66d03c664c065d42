"""The best weights for the concepts that each branch holds."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Floats
from whytree.learn.solvers.lbfgs import minimise
from whytree.learn.tree import constants
from whytree.learn.tree.objective import Objective, Weights, curvatures


def solve(
    objective: Objective, start: Weights, steps: int, *, signed: bool = False
) -> tuple[Weights, bool]:
    """Take L-BFGS steps, drop the weights that end at zero, and say whether it converged.

    Unless `signed`, weights are zero or more. The steps go further with every variable scaled by
    its curvature.
    """
    design, n_pairs, l2 = objective.design(start), len(start.values), objective.l2
    l1 = objective.l1[start.branches, start.concepts]
    by_score = curvatures(objective.loss(design, start.values, start.biases)[1])
    scales = (np.r_[design @ by_score.ravel(), by_score.sum(axis=1)] + l2 + 1e-3) ** -0.5
    del by_score

    def weights_at(point: Floats) -> list[Floats]:
        return np.split((point * scales).astype(np.float32), [n_pairs])

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        values, biases = weights_at(point)
        loss, slopes = objective.loss(design, values, biases)
        gradient = np.r_[design @ slopes.ravel() + l1 + l2 * values, slopes.sum(axis=1)]
        return loss + float(values @ (l1 + l2 / 2 * values)), gradient.astype(float) * scales

    lowest = np.full(len(scales), -np.inf)
    lowest[:n_pairs] = -np.inf if signed else 0
    point, converged = minimise(
        value_and_gradient,
        np.maximum(np.r_[start.values, start.biases] / scales, lowest),
        steps=steps,
        tolerance=constants.TOLERANCE,
        lowest=lowest,
    )
    values, biases = weights_at(point)
    return replace(start, values=values, biases=biases).keeping(values != 0), converged
