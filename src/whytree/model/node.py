"""One decision: score a few directions, scale the scores, and weigh them for each branch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Floats, Ints

Scaler: TypeAlias = Literal["linear", "per_image", "sigmoid"]

PER_IMAGE_EPSILON = 1e-8


@dataclass(frozen=True, eq=False)
class Node:
    """A linear layer over `(directions @ image - centre) / spread`.

    The `linear` scaler leaves it at that: raw scores with centre 0 and spread 1, or scores
    standardised by the training set. `per_image` then standardises each image's scores across
    the directions, and `sigmoid` turns each into a probability.
    """

    concepts: tuple[str, ...]
    """Names of the leading directions. Any further directions are unnamed."""
    directions: Floats
    """(directions, width)"""
    weights: Floats
    """(directions, branches)"""
    bias: Floats
    centre: Floats
    spread: Floats
    absent: Floats
    """The scaled score of each concept in an image that lacks it."""
    present: Floats
    """The scaled score of each concept in an image that shows it."""
    scaler: Scaler = "linear"

    @classmethod
    def build(
        cls,
        concepts: Sequence[str],
        directions: ArrayLike,
        weights: ArrayLike,
        *,
        bias: ArrayLike = 0,
        centre: ArrayLike = 0,
        spread: ArrayLike = 1,
        scaler: Scaler = "linear",
    ) -> Self:
        """A node in float32. `landmarks.with_landmarks` measures `absent` and `present` later."""

        def filled(values: ArrayLike, length: int) -> Floats:
            return np.broadcast_to(values, (length,)).astype(np.float32)

        weights = np.array(weights, dtype=np.float32, order="C")
        n_directions, n_branches = weights.shape
        return cls(
            concepts=tuple(concepts),
            directions=np.array(directions, dtype=np.float32, order="C"),
            weights=weights,
            bias=filled(bias, n_branches),
            centre=filled(centre, n_directions),
            spread=filled(spread, n_directions),
            absent=filled(0, len(concepts)),
            present=filled(1, len(concepts)),
            scaler=scaler,
        )

    def keeping(self, rows: Ints) -> Self:
        """The node with these directions alone, given in rising order."""
        named = rows[rows < len(self.concepts)]
        return replace(
            self,
            concepts=tuple(self.concepts[row] for row in named),
            directions=self.directions[rows],
            weights=self.weights[rows],
            centre=self.centre[rows],
            spread=self.spread[rows],
            absent=self.absent[named],
            present=self.present[named],
        )

    def scores(self, vectors: Floats, assume: Mapping[str, bool] | None = None) -> Floats:
        """Scaled scores, (images, directions).

        A concept assumed present scores at least its `present` level, and one assumed absent
        at most its `absent` level.
        """
        scores: Floats = (vectors @ self.directions.T - self.centre) / self.spread
        if self.scaler == "per_image":
            deviation = scores.std(axis=1, ddof=1, keepdims=True) + PER_IMAGE_EPSILON
            scores = (scores - scores.mean(axis=1, keepdims=True)) / deviation
        elif self.scaler == "sigmoid":
            scores = 0.5 + 0.5 * np.tanh(0.5 * scores)  # the logistic function, without overflow
        for concept, is_present in (assume or {}).items():
            if concept in self.concepts:
                column = self.concepts.index(concept)
                bound, levels = (
                    (np.maximum, self.present) if is_present else (np.minimum, self.absent)
                )
                scores[:, column] = bound(scores[:, column], levels[column])
        return scores

    def branch_scores(self, vectors: Floats, assume: Mapping[str, bool] | None = None) -> Floats:
        """(images, branches)"""
        return np.asarray(self.scores(vectors, assume) @ self.weights + self.bias)

    @property
    def concept_weights(self) -> Floats:
        """The weights of the named directions alone, (concepts, branches)."""
        return self.weights[: len(self.concepts)]
