"""What the default method's reasons minimise, its derivatives, and its minimum.

Let `z[i, c]` be concept c's score on image i, or zero where it is not present. Branch b scores
`z[i] @ w[b] + bias[b]`, and a class scores the sum over the branches on its path. Over weights
`w >= 0`, minimise

      sum over classes of the mean, over the class's images, of
          the cross-entropy over the classes
          + step_share * the cross-entropy over the branches of each upper node on the true path
    + sum over b and c of l1[b, c] * w[b, c]
    + l2 / 2 * sum of w ** 2

with at most `nec` concepts on a class's path, on average. The first term weighs every class alike.
The second keeps a step's reasons in favour of the branch taken. The L1 penalty is adaptive:
`l1[b, c]` grows with the concept's *penalty factor*, which says how poorly it describes the branch.

Where an image may have several labels, the first term is each label's own cross-entropy: its mean
over the images with the label, plus its mean over those without.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from whytree.arrays import Bools, Floats, Ints, Targets
from whytree.learn.logistic import minimise
from whytree.learn.losses import balanced_weights, cross_entropy
from whytree.model.tree import Tree

_STEP_SHARPNESS = 3
"""Multiplies a node's scores in its own cross-entropy. A step must only rank its branches rightly:
made as sure as a classifier of its own, it would count again the evidence of the steps below."""
_CURVATURE_DRAWS = 192
"""The images that stand for a branch's Hessian: four for each concept that it is estimated for."""
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Weights:
    """A sparse matrix of branches by concepts, as a list of pairs, and a bias for each branch."""

    branches: Ints
    concepts: Ints
    values: Floats
    biases: Floats

    @classmethod
    def empty(cls, tree: Tree) -> Self:
        biases = np.zeros(len(tree.membership), dtype=np.float32)
        return cls(np.arange(0), np.arange(0), biases[:0], biases)

    def adding(self, pairs: list[tuple[int, int]]) -> Self:
        """With these further (branch, concept) pairs, at weight zero."""
        branches, concepts = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return replace(
            self,
            branches=np.concatenate([self.branches, branches]),
            concepts=np.concatenate([self.concepts, concepts]),
            values=np.concatenate([self.values, np.zeros(len(branches), dtype=np.float32)]),
        )

    def keeping(self, pairs: Bools | Ints) -> Self:
        return type(self)(
            self.branches[pairs], self.concepts[pairs], self.values[pairs], self.biases
        )


def branch_scores(design: sparse.csr_array, values: Floats, biases: Floats) -> Floats:
    """(branches, images), from `Objective.design`."""
    scores = (design.T @ values).reshape(len(biases), -1)
    scores += biases[:, None]
    return np.asarray(scores)


def curvatures(slopes: Floats) -> Floats:
    """A probability p has the curvature p (1 - p), which is half its expected error."""
    return np.asarray(np.abs(slopes) / 2)


@dataclass(frozen=True, eq=False)
class Objective:
    """The objective above."""

    scores: sparse.csr_array
    """(concepts, images). Most concepts are absent from most images."""
    targets: Targets
    tree: Tree
    l1: Floats
    """(branches, concepts)"""
    l2: float
    step_share: float

    def design(self, weights: Weights) -> sparse.csr_array:
        """(pairs, branches * images): what each weight adds to each branch's score on an image."""
        rows, n_images = self.scores[weights.concepts], len(self.targets)
        columns = rows.indices + np.repeat(weights.branches * n_images, np.diff(rows.indptr))
        shape = len(weights.concepts), len(weights.biases) * n_images
        return sparse.csr_array((rows.data, columns.astype(np.int32), rows.indptr), shape=shape)

    def loss(
        self, design: sparse.csr_array, values: Floats, biases: Floats
    ) -> tuple[float, Floats]:
        """Without the penalties, and its slope by each branch's score on each image."""
        scores = branch_scores(design, values, biases)
        value, by_class = cross_entropy(
            (self._on_path.T @ scores).T, self.targets, self._image_weights
        )
        slopes = self._on_path @ by_class.T
        for span, here, taken in self._upper_steps:
            sharpened, shares = _STEP_SHARPNESS * scores[span, here].T, self._image_weights[here]
            of_step, by_branch = cross_entropy(sharpened, taken, self.step_share * shares)
            value += of_step
            slopes[span, here] += _STEP_SHARPNESS * by_branch.T
        return value, slopes

    def slopes(self, weights: Weights) -> Floats:
        """(branches, images)"""
        return self.loss(self.design(weights), weights.values, weights.biases)[1]

    def negative_gradient(self, weights: Weights, slopes: Floats, wanted: Bools) -> Floats:
        """(branches, concepts): of the whole objective, for the wanted and the held pairs."""
        negative = np.zeros(wanted.shape, dtype=np.float32)
        for branch, is_wanted in enumerate(wanted):
            own = np.union1d(
                np.flatnonzero(is_wanted), weights.concepts[weights.branches == branch]
            )
            negative[branch, own] = -(self.scores[own] @ slopes[branch]) - self.l1[branch, own]
        negative[weights.branches, weights.concepts] -= self.l2 * weights.values
        return negative

    def hessian(self, concepts: Ints, slopes: Floats) -> Floats:
        """An estimate for one branch's weights on these concepts, with its bias free to follow.

        Images are drawn in proportion to their part in the curvature. One more is imagined for
        each concept, so that a concept which the draws miss does not look free.
        """
        running, draws = np.cumsum(curvatures(slopes)), _CURVATURE_DRAWS
        unsure = np.searchsorted(running, (np.arange(draws) + 0.5) / draws * running[-1])
        scores = self.scores[concepts].toarray()[:, unsure]
        scores -= scores.mean(axis=1, keepdims=True)
        identity = np.eye(len(concepts))
        return np.asarray(running[-1] / draws * (scores @ scores.T + identity) + self.l2 * identity)

    @cached_property
    def _image_weights(self) -> Floats:
        return balanced_weights(self.targets)

    @cached_property
    def _on_path(self) -> sparse.csr_array:
        return sparse.csr_array(self.tree.membership)

    @cached_property
    def _upper_steps(self) -> list[tuple[slice, Ints | slice, Ints]]:
        """Each upper node's branches, images and targets. Among leaves, steps always agree."""
        steps: list[tuple[slice, Ints | slice, Ints]] = []
        for node, branches in enumerate(self.tree.branches):
            if any(branch.node for branch in branches):
                targets = self.tree.branch_of[node][self.targets]
                here = np.flatnonzero(targets >= 0) if node else slice(None)
                steps.append((self.tree.spans[node], here, targets[here]))
        return steps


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
        tolerance=_TOLERANCE,
        lowest=lowest,
    )
    values, biases = weights_at(point)
    return replace(start, values=values, biases=biases).keeping(values != 0), converged
