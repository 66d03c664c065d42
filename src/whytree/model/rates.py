"""How often each concept is seen in each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats


@dataclass(frozen=True, eq=False)
class SeenRates:
    """The share of each class's training images in which each concept is present."""

    concepts: tuple[str, ...]
    shares: Floats
    """(classes, concepts), in half precision."""

    def __post_init__(self) -> None:
        if self.shares.shape[1:] != (len(self.concepts),):
            raise ValueError("each concept needs a rate for each class")

    def among(self, classes: Sequence[int]) -> dict[str, float]:
        """Each concept's mean rate over these classes."""
        means = self.shares[list(classes)].mean(axis=0, dtype=np.float64).round(3)
        return dict(zip(self.concepts, means.tolist(), strict=True))
