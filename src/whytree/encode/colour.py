"""The colours in each patch of a picture, on the same grid as its tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.data.grids import TokenGrids
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.graph import Graph
from whytree.encode.tiles import Picture, codes_of, picture_size
from whytree.model.subject import LEVELS

_SIDE = 4
"""So many pixels are read along each side of a patch. Stored models depend on it."""


def pack_colours(picture: Picture, patch: int) -> NDArray[np.uint8]:
    """The picture's header, and then a byte for each pixel that is read: its cell of the cube."""
    _, _, rows, columns = picture.header
    pixels = np.asarray(picture.image).reshape(rows, patch, columns, patch, 3)
    read = pixels[:, _offsets(patch)][:, :, :, _offsets(patch)].swapaxes(1, 2).astype(np.intp)
    cells = read * LEVELS // 256 @ (LEVELS**2, LEVELS, 1)
    return np.append(np.array(picture.header, "<u4").view(np.uint8), cells.astype(np.uint8))


def colour_grids(kept: Sequence[NDArray[Any]]) -> TokenGrids:
    """(rows, columns, pixels) for each picture."""
    return TokenGrids.of(map(codes_of, kept), map(picture_size, kept))


def colours_to_onnx(graph: Graph, picture: str, checkpoint: Checkpoint) -> str:
    """The same from the input of the tokens' network."""
    add, how, patch = graph.add, checkpoint.preprocessing, checkpoint.patch_size
    rows, columns = (add("Div", graph.length(picture, axis), patch) for axis in (2, 3))
    read = graph.reshape(picture, 0, 3, rows, patch, columns, patch)
    read = add("Gather", add("Gather", read, _offsets(patch), axis=3), _offsets(patch), axis=5)
    read = add("Transpose", read, perm=[0, 2, 4, 3, 5, 1])
    values = add("Round", add("Div", add("Add", add("Mul", read, how.std), how.mean), how.rescale))
    levels = add("Floor", add("Mul", add("Clip", values, 0.0, 255.0), LEVELS / 256))
    return graph.reshape(add("MatMul", levels, [LEVELS**2, LEVELS, 1.0]), 0, 0, 0, -1)


def _offsets(patch: int) -> list[int]:
    return [(2 * at + 1) * patch // (2 * _SIDE) for at in range(_SIDE)]
