"""From each patch's own embedding to features whose product with a phrase is a heat map."""

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats, unit_rows

NEUTRAL_PHRASES = (
    "a photo",
    "an object",
    "a thing",
    "something",
    "a texture",
    "a shape",
    "a colour",
    "a part",
)
"""They name nothing in particular, so their mean is what all phrases have in common."""

_COMMON_PART_REMOVED = 0.5  # With none, backgrounds light up. With all, objects' edges do.


def pack_regions(embeddings: Floats) -> NDArray[np.int8]:
    """A byte a value, with the finest steps near zero, where most of a direction's values lie."""
    directions = unit_rows(embeddings).ravel()
    return np.asarray(np.rint(127 * np.sign(directions) * np.sqrt(abs(directions))), np.int8)


def unpack_regions(codes: NDArray[np.int8]) -> Floats:
    """(images, rows, columns, width): how each patch differs from its image's average patch."""
    roots = codes.astype(np.float32)
    directions = unit_rows(roots * abs(roots))
    return np.asarray(directions - directions.mean(axis=(1, 2), keepdims=True))


def without_common_part(regions: Floats, neutral_vectors: Floats) -> Floats:
    """Damp what every phrase responds to, given the vectors of the `NEUTRAL_PHRASES`."""
    common = unit_rows(neutral_vectors.mean(axis=0))
    return np.asarray(regions - _COMMON_PART_REMOVED * (regions @ common)[..., None] * common)
