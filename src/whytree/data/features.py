"""What the encoder gives of a batch of images. Only the concept bank reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from whytree.arrays import Bools, Floats, Ints

EMBEDDING = "embedding"
"""(images, width): `Features.vectors`."""
PATCHES = "patches"
"""(images, rows, columns, depth): the middle layers on a coarse grid, in half precision."""
REGIONS = "regions"
"""(images, rows, columns, width): what each patch adds to the embedding, for heat maps."""
TOKENS = "tokens"
"""How the names of every patch's tokens begin. Their values are `TokenGrids`."""


@dataclass(frozen=True, eq=False)
class Features:
    """The pooled embeddings, and whatever else the concepts asked the encoder for by name."""

    vectors: Floats
    """(images, width), of length one."""
    named: Mapping[str, Any] = field(default_factory=dict)
    """Each has a row for each image, and is indexed like an array."""

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Ints | Bools | slice) -> Self:
        """The given images alone."""
        return type(self)(self.vectors[rows], {name: one[rows] for name, one in self.named.items()})


def as_features(images: Features | Floats) -> Features:
    """A plain array stands for pooled embeddings."""
    return images if isinstance(images, Features) else Features(images)
