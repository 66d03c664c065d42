"""Concepts scored by the cosine of a phrase with the image. They say "resembles", not "seen"."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from whytree.arrays import Floats, Ints, without_directions
from whytree.data.features import REGIONS, Features
from whytree.model.kinds.base import Basis, Concepts, Graph


@dataclass(frozen=True, eq=False)
class Phrases(Concepts):
    """Each score is linear in the embedding, which lets a model collapse to one matrix."""

    basis: ClassVar[Basis] = "phrase"

    directions: Floats
    """(concepts, width)"""

    def __post_init__(self) -> None:
        if self.directions.ndim != 2 or len(self.directions) != len(self.names):
            raise ValueError("each phrase needs one direction")

    @property
    def is_linear(self) -> bool:
        """False for a kind that builds on these directions, but scores them in its own way."""
        return type(self).scores is Phrases.scores

    def scores(self, features: Features) -> Floats:
        return np.asarray(features.vectors @ self.directions.T)

    def keeping(self, rows: Ints) -> Self:
        return type(self)(tuple(self.names[row] for row in rows), self.directions[rows])

    def to_onnx(self, graph: Graph) -> str:
        return graph.add("MatMul", "embedding", self.directions.T)

    def heat(self, features: Features) -> Floats | None:
        if REGIONS not in features.named:
            return None
        return np.asarray(np.moveaxis(features.named[REGIONS] @ self.directions.T, -1, 1))

    def blind_to(self, erased: Floats) -> Self:
        return replace(self, directions=without_directions(self.directions, erased))


KIND = Phrases
