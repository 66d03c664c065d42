"""What the weights minimise, before penalties, and its derivatives.

It is the cross-entropy over the classes, plus a share of each node's own cross-entropy, which
keeps a step's reasons in favour of the branch taken. Each branch's score is one linear function
of the embedding, so no matrix of images by candidates is ever built.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whytree.arrays import Floats, Ints
from whytree.learn.tree.images import Images
from whytree.model.tree import Tree

_STEP_SHARPNESS = 3
"""A step must only rank its branches rightly. Made as sure as a classifier of its own, it would
count again the evidence that the steps below it hold."""
_DRAWS = 192
_LOWEST_LOG_ODDS = -30.0  # Below this, float32 products turn subnormal and very slow.


@dataclass(frozen=True, eq=False)
class Slope:
    """The loss at a point, and its gradient for each branch's coefficients and bias."""

    loss: float
    by_coefficient: Floats
    by_bias: Floats


@dataclass(frozen=True, eq=False)
class Curvature:
    """The images that the model is unsure of, for each branch: only they bend the loss."""

    totals: Floats
    """(branches,): the second derivative for the bias."""
    samples: Ints
    """(branches, draws): rows of images, drawn in proportion to their part in that total."""
    centres: Floats
    """(branches, width): the mean of those images."""


class PathLoss:
    """The loss for branch scores `coefficients @ image + biases`."""

    def __init__(self, images: Images, tree: Tree, step_share: float) -> None:
        self.images, self.tree, self._step_share = images, tree, step_share
        self._to_branches = sparse.csr_array(tree.membership)
        self._to_classes = sparse.csr_array(tree.membership.T)
        # Among leaves alone, the best class is the best branch anyway.
        self._upper_nodes = [
            node
            for node, branches in enumerate(tree.branches)
            if any(branch.node is not None for branch in branches)
        ]

    def slope(self, coefficients: Floats, biases: Floats) -> Slope:
        loss, by_coefficient, by_bias = 0.0, np.zeros_like(coefficients), np.zeros_like(biases)
        for rows in self.images.chunks():
            vectors, labels = self.images.vectors[rows], self.images.labels[rows]
            weights = self.images.weights[rows]
            scores = coefficients @ vectors.T + biases[:, None]
            of_classes, by_class = _cross_entropy(self._to_classes @ scores, labels, weights)
            loss += of_classes
            by_score = self._to_branches @ by_class
            for node in self._upper_nodes:
                span, targets = self.tree.spans[node], self.tree.branch_of[node][labels]
                here = np.flatnonzero(targets >= 0)
                of_step, by_step = _cross_entropy(
                    _STEP_SHARPNESS * scores[span, here],
                    targets[here],
                    self._step_share * weights[here],
                )
                loss += of_step
                by_score[span, here] += _STEP_SHARPNESS * by_step
            by_coefficient += by_score @ vectors
            by_bias += by_score.sum(axis=1)
        return Slope(loss, by_coefficient, by_bias)

    def curvature(self, coefficients: Floats, biases: Floats) -> Curvature:
        """Of the classes' cross-entropy, each branch taken alone."""
        bends = np.empty((len(biases), len(self.images.labels)), dtype=np.float32)
        for rows in self.images.chunks():
            scores = coefficients @ self.images.vectors[rows].T + biases[:, None]
            odds = np.exp(_shifted(self._to_classes @ scores))
            chances = self._to_branches @ (odds / odds.sum(axis=0))
            bends[:, rows] = (np.abs(chances * (1 - chances)) + 1e-9) * self.images.weights[rows]
        running = np.cumsum(bends, axis=1, out=bends)
        marks = (np.arange(_DRAWS, dtype=np.float32) + 0.5) / _DRAWS
        samples = np.array([np.searchsorted(row, marks * row[-1]) for row in running])
        centres = np.array([self.images.vectors[rows].mean(axis=0) for rows in samples])
        return Curvature(running[:, -1].copy(), samples, centres)


def _cross_entropy(scores: Floats, targets: Ints, weights: Floats) -> tuple[float, Floats]:
    """The weighted loss of (choices, images) scores, and its gradient, written over them."""
    own = targets, np.arange(len(targets))
    margins = scores[own] - scores.max(axis=0)
    odds = np.exp(_shifted(scores), out=scores)
    totals = odds.sum(axis=0)
    odds *= weights / totals
    odds[own] -= weights
    return float((weights * (np.log(totals) - margins)).sum(dtype=np.float64)), odds


def _shifted(scores: Floats) -> Floats:
    scores -= scores.max(axis=0)
    return np.asarray(np.maximum(scores, _LOWEST_LOG_ODDS, out=scores))
