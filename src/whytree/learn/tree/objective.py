"""What the default method minimises, and its derivatives.

Let `z[i, c]` be concept c's standardised score on image i. Branch b scores `z[i] @ w[b] + bias[b]`,
and a class scores the sum over the branches on its path. Over weights `w >= 0`, minimise

      sum over classes of the mean, over the class's images, of
          the cross-entropy over the classes
          + step_share * the cross-entropy over the branches of each upper node on the true path
    + sum over b and c of l1[b, c] * w[b, c]
    + l2 / 2 * sum of w ** 2

with at most `nec` concepts on a class's path, on average. The first term weighs every class alike.
The second keeps a step's reasons in favour of the branch taken. The L1 penalty is adaptive:
`l1[b, c]` grows with the concept's *penalty factor*, which says how poorly it describes the branch.

Each cross-entropy is taken as if Gaussian noise were added to the images (`priors.py`). No noise
is drawn: raising each wrong choice's score by half the variance of its margin gives a convex upper
bound on the expected loss. This is implicit data augmentation (Wang et al., 2019).

Every score is linear in the image's features, `z[i, c] = features[i] @ directions[c]`. Gradients
pass through the features, so no matrix of images by candidates is ever built.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.losses import cross_entropy
from whytree.learn.tree import constants
from whytree.learn.tree.images import Images
from whytree.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Weights:
    """A sparse matrix of branches by concepts, as a list of pairs, and a bias for each branch."""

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

    def keeping(self, pairs: Bools | Ints) -> Self:
        return type(self)(
            self.branches[pairs], self.concepts[pairs], self.values[pairs], self.biases
        )

    def heaviest(self) -> Bools:
        """Marks the main pair of each branch."""
        heaviest_first = np.argsort(-self.values, kind="stable")
        _, firsts = np.unique(self.branches[heaviest_first], return_index=True)
        return np.isin(np.arange(len(heaviest_first)), heaviest_first[firsts])


class Loss(NamedTuple):
    """Cross-entropies of some scores, and their gradients."""

    value: float
    by_score: Floats
    """(choices, images)"""
    by_covariance: Floats
    """(choices, choices): for the covariance that the noise gives the scores."""


@dataclass(frozen=True, eq=False)
class Derivatives:
    """The loss's gradient at some weights, and a sample of each branch's Hessian there."""

    by_coefficient: Floats
    """(branches, features), with each bias free to follow."""
    curvatures: Floats
    """(branches,): the second derivative for the bias."""
    unsure: Ints
    """(branches, draws): images, drawn in proportion to their part in that curvature."""
    centres: Floats
    """(branches, features): the mean of those images."""


@dataclass(frozen=True, eq=False)
class Objective:
    """The objective above."""

    images: Images
    tree: Tree
    directions: Floats
    """(concepts, features)"""
    noise: Floats
    """(concepts, features): the directions times the covariance of the noise."""
    l1: Floats
    """(branches, concepts)"""
    l2: float
    step_share: float

    def loss(self, scores: Floats, covariance: Floats) -> Loss:
        """Without the penalties, from the branches' scores and their covariance under the noise."""
        labels, importance = self.images.labels, self.images.weights
        on_path = self._on_path
        of_classes = _noisy_cross_entropy(
            on_path.T @ scores, on_path.T @ (on_path.T @ covariance).T, labels, importance
        )
        value, by_score = of_classes.value, on_path @ of_classes.by_score
        by_covariance = on_path @ (on_path @ of_classes.by_covariance).T
        sharpness = constants.STEP_SHARPNESS
        for span, here, targets in self._upper_steps:
            of_step = _noisy_cross_entropy(
                sharpness * scores[span, here],
                sharpness**2 * covariance[span, span],
                targets,
                self.step_share * importance[here],
            )
            value += of_step.value
            by_score[span, here] += sharpness * of_step.by_score
            by_covariance[span, span] += sharpness**2 * of_step.by_covariance
        return Loss(value, by_score, by_covariance)

    def derivatives(self, loss: Loss, by_noise: Floats) -> Derivatives:
        """`by_noise` is the noise's part in the gradient, (branches, features)."""
        features = self.images.vectors
        # A probability p has the curvature p (1 - p), which is half its expected error.
        running = np.abs(loss.by_score) / 2 + 1e-9 * self.images.weights
        np.cumsum(running, axis=1, out=running)
        draws = constants.CURVATURE_DRAWS
        quantiles = (np.arange(draws, dtype=np.float32) + 0.5) / draws
        unsure = np.array([np.searchsorted(row, quantiles * row[-1]) for row in running])
        centres = np.array([features[rows].mean(axis=0) for rows in unsure])
        gradient = loss.by_score @ features + by_noise
        gradient -= loss.by_score.sum(axis=1, keepdims=True) * centres
        return Derivatives(gradient, running[:, -1].copy(), unsure, centres)

    def negative_gradient(self, weights: Weights, derivatives: Derivatives) -> Floats:
        """(branches, concepts): of the whole objective."""
        negative = -derivatives.by_coefficient @ self.directions.T
        negative -= self.l1
        negative[weights.branches, weights.concepts] -= self.l2 * weights.values
        return np.asarray(negative)

    def hessian(self, branch: int, concepts: Ints, derivatives: Derivatives) -> Floats:
        """An estimate for one branch's weights on these concepts, with its bias free to follow."""
        directions = self.directions[concepts]
        scores = directions @ self.images.vectors[derivatives.unsure[branch]].T
        scores -= scores.mean(axis=1, keepdims=True)
        covariance = scores @ scores.T / scores.shape[1] + self.noise[concepts] @ directions.T
        return np.asarray(
            derivatives.curvatures[branch] * covariance + self.l2 * np.eye(len(concepts))
        )

    @cached_property
    def _on_path(self) -> sparse.csr_array:
        return sparse.csr_array(self.tree.membership)

    @cached_property
    def _upper_steps(self) -> list[tuple[slice, Ints | slice, Ints]]:
        """Each upper node's branches, images and targets. Among leaves, steps always agree."""
        steps: list[tuple[slice, Ints | slice, Ints]] = []
        for node, branches in enumerate(self.tree.branches):
            if any(branch.node for branch in branches):
                targets = self.tree.branch_of[node][self.images.labels]
                here = np.flatnonzero(targets >= 0) if node else slice(None)
                steps.append((self.tree.spans[node], here, targets[here]))
        return steps


def _noisy_cross_entropy(
    scores: Floats, covariance: Floats, targets: Ints, importance: Floats
) -> Loss:
    """`scores` is (choices, images), and is overwritten. Equal targets should stand together."""
    own = covariance.diagonal()
    scores += ((own[:, None] + own) / 2 - covariance).take(targets, axis=1)
    value, by_score = cross_entropy(scores.T, targets, importance)
    starts = np.flatnonzero(np.diff(targets, prepend=-1))
    runs = sparse.csr_array(
        (np.ones(len(starts), dtype=scores.dtype), (targets[starts], np.arange(len(starts)))),
        shape=(len(own), len(starts)),
    )
    confusions = runs @ np.add.reduceat(by_score.T, starts, axis=1).T
    confusions = confusions + confusions.T
    return Loss(value, by_score.T, (np.diag(confusions.sum(axis=1)) - confusions) / 2)
