"""One decision: scale a few of the bank's scores, and weigh them for each branch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Floats, Ints, sigmoid
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.tree import Tree

Scaler: TypeAlias = Literal["linear", "per_image", "sigmoid", "gated"]

PER_IMAGE_EPSILON = 1e-8


@dataclass(frozen=True, eq=False)
class Node:
    """A linear layer over `(scores - centre) / spread`. It does not know where scores come from.

    The `linear` scaler leaves it at that. `per_image` then standardises each image's scores
    across the inputs, and `sigmoid` turns each into a probability. `gated` sets a concept to zero
    unless it is above one half: a detector has centre 0 and spread 1, and a phrase's put its bar
    there.
    """

    concepts: tuple[str, ...]
    """The leading inputs, by their names in the bank."""
    unnamed: tuple[int, ...]
    """The further inputs, as rows of the bank's unnamed directions."""
    weights: Floats
    """(inputs, branches)"""
    penalties: Floats
    """(inputs, branches): the L1 penalty that each weight was fitted under, kept for refits.

    It is negative where it is unknown, as in a model of format 1.
    """
    bias: Floats
    centre: Floats
    spread: Floats
    absent: Floats
    """The scaled score of each concept in an image that lacks it."""
    present: Floats
    """The scaled score of each concept in an image that shows it."""
    usual: Floats
    """The mean scaled score of each concept, over the node's classes."""
    scaler: Scaler = "linear"

    def __post_init__(self) -> None:
        inputs, named = (len(self.concepts) + len(self.unnamed),), (len(self.concepts),)
        shapes = dict.fromkeys(("weights", "penalties"), (*inputs, *self.bias.shape))
        shapes |= dict.fromkeys(("centre", "spread"), inputs)
        shapes |= dict.fromkeys(("absent", "present", "usual"), named)
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise ValueError(f"a node's {name} has the wrong shape")

    @classmethod
    def build(
        cls,
        concepts: Sequence[str],
        weights: ArrayLike,
        *,
        unnamed: Iterable[int] = (),
        penalties: ArrayLike = 0,
        bias: ArrayLike = 0,
        centre: ArrayLike = 0,
        spread: ArrayLike = 1,
        scaler: Scaler = "linear",
    ) -> Self:
        """A node in float32. `levels.with_levels` measures the concepts' levels later."""

        def filled(values: ArrayLike, *shape: int) -> Floats:
            return np.broadcast_to(values, shape).astype(np.float32, order="C")

        n_inputs, n_branches = np.shape(weights)
        return cls(
            concepts=tuple(concepts),
            unnamed=tuple(unnamed),
            weights=filled(weights, n_inputs, n_branches),
            penalties=filled(penalties, n_inputs, n_branches),
            bias=filled(bias, n_branches),
            centre=filled(centre, n_inputs),
            spread=filled(spread, n_inputs),
            absent=filled(0, len(concepts)),
            present=filled(1, len(concepts)),
            usual=filled(0, len(concepts)),
            scaler=scaler,
        )

    def keeping(self, rows: Ints) -> Self:
        """The node with these inputs alone, given in rising order."""
        named, n_named = rows[rows < len(self.concepts)], len(self.concepts)
        return replace(
            self,
            concepts=tuple(self.concepts[row] for row in named),
            unnamed=tuple(self.unnamed[row - n_named] for row in rows[len(named) :]),
            weights=self.weights[rows],
            penalties=self.penalties[rows],
            centre=self.centre[rows],
            spread=self.spread[rows],
            absent=self.absent[named],
            present=self.present[named],
            usual=self.usual[named],
        )

    def adding(self, concept: str, centre: float, spread: float, present: float = 1) -> Self:
        """The node with one more concept, which has no weight yet."""
        values = {"centre": centre, "spread": spread, "present": present}
        values |= dict.fromkeys(("weights", "penalties", "absent", "usual"), 0)
        grown: dict[str, Any] = {
            name: np.insert(getattr(self, name), len(self.concepts), value, axis=0)
            for name, value in values.items()
        }
        return replace(self, concepts=(*self.concepts, concept), **grown)

    def scaled(self, inputs: Floats, assume: Mapping[str, bool] | None = None) -> Floats:
        """(images, inputs), from the bank's scores of the node's inputs."""
        scores: Floats = (inputs - self.centre) / self.spread
        if self.scaler == "per_image":
            deviation = scores.std(axis=1, ddof=1, keepdims=True) + PER_IMAGE_EPSILON
            scores = (scores - scores.mean(axis=1, keepdims=True)) / deviation
        elif self.scaler == "sigmoid":
            scores = sigmoid(scores)
        elif self.scaler == "gated":
            named = scores[:, : len(self.concepts)]
            named[named <= SEEN_ABOVE] = 0
        return self.assuming(scores, assume) if assume else scores

    def assuming(self, scaled: Floats, assume: Mapping[str, ArrayLike]) -> Floats:
        """The scores, with what is assumed present raised to its level, and the absent lowered.

        An assumption may differ by image, as an array of 1 for present, 0 for absent and NaN.
        """
        rows = [row for row, concept in enumerate(self.concepts) if concept in assume]
        told, changed = np.array([assume[self.concepts[row]] for row in rows]).T, scaled.copy()
        changed[:, rows] = scaled[:, rows].clip(
            np.where(told == 1, self.present[rows], -np.inf),
            np.where(told == 0, self.absent[rows], np.inf),
        )
        return changed

    def weighed(self, scaled: Floats) -> Floats:
        """(images, branches): each branch's score."""
        return np.asarray(scaled @ self.weights + self.bias)

    @property
    def concept_weights(self) -> Floats:
        """The weights of the named inputs alone, (concepts, branches)."""
        return self.weights[: len(self.concepts)]


def unnamed_nodes(tree: Tree, biases: Floats) -> list[Node]:
    """Nodes for a bank with one unnamed direction for each branch, which is that branch's score."""
    rows = [range(span.start, span.stop) for span in tree.spans]
    return [Node.build((), np.eye(len(own)), unnamed=own, bias=biases[own]) for own in rows]
