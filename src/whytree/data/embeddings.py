"""Encoded images or phrases, and the `.npz` file that holds them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Unit vectors, a row each, with their names and labels."""

    vectors: Floats
    labels: Ints
    """An index into `classes` for each row, or -1."""
    classes: tuple[str, ...]
    names: tuple[str, ...]
    """The images' ids, or the phrases."""
    backbone: str
    kind: Literal["images", "texts"] = "images"
    skipped: tuple[str, ...] = ()
    """Ids of images that could not be read. They have no row."""

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Ints | Bools) -> Self:
        """The given rows alone."""
        chosen = np.arange(len(self))[rows]
        return replace(
            self,
            vectors=self.vectors[chosen],
            labels=self.labels[chosen],
            names=tuple(self.names[row] for row in chosen),
        )
