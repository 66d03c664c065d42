"""Reading a picture of any size in overlapping tiles: in NumPy, and the same in a graph."""

import numpy as np

from whytree.arrays import Ints
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.networks.graph import Graph, Tensor
from whytree.encode.networks.images import TILE, ImageNetwork

OVERLAP = 2
"""The least overlap, in patches. Stored models depend on it.

Smaller tiles would lose more to their overlap, and larger ones to their attention. A tile's edge
harms the tokens of its outermost patches, and hardly those of the next.
"""


def spans(length: int) -> list[tuple[range, Ints]]:
    """Along one side: each tile's patches, and those of them that are most central in it."""
    gaps = max(length - OVERLAP - 1, 0) // (TILE - OVERLAP)
    size = (length + gaps * (OVERLAP + 1)) // (gaps + 1)  # The least that covers the side.
    starts = np.arange(gaps + 1) * (length - size) // max(gaps, 1)
    owners = abs(2 * (np.arange(length)[:, None] - starts) + 1 - size).argmin(axis=1)
    return [(range(at, at + size), np.flatnonzero(owners == n)) for n, at in enumerate(starts)]


def tokens_in_tiles(pixels: Tensor, checkpoint: Checkpoint, depth: int) -> Tensor:
    """One tile at a time, since each one's attention takes 25 MB."""
    graph, width = pixels.graph, checkpoint.token_width
    patches = ImageNetwork(graph, checkpoint).patches(pixels)
    down, rows, own_rows = _spans_in_graph(patches.length(1))
    across, columns, own_columns = _spans_in_graph(patches.length(2))
    tiles = patches.take(across, axis=2).take(down, axis=1).transpose(0, 1, 3, 2, 4, 5)

    body = Graph(f"{pixels}/tile")
    tile = body.input(f"{body.prefix}/patches", f"{pixels}_rows", f"{pixels}_columns", width)
    tokens = ImageNetwork(body, checkpoint).tokens(tile, depth)
    body.output(f"{body.prefix}/tokens", tokens, None, None, width)
    graph.weights, body.weights = graph.weights | body.weights, {}  # Other features may share them.
    each = tiles.reshape(-1, 1, rows, columns, width)
    tokens = graph.add("Scan", each, body=body, num_scan_inputs=1)

    tokens = graph.add("Reshape", tokens, graph.add("Shape", tiles)).transpose(0, 1, 3, 2, 4, 5)
    tokens = tokens.reshape(0, down.length(0) * rows, -1, width)
    return tokens.take(own_rows, axis=1).take(own_columns, axis=2)


def _spans_in_graph(length: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `spans`: the tiles' patches, their size, and each patch's place among them all."""
    add = length.graph.add

    def arange(stop: Tensor) -> Tensor:
        return add("Range", 0, add("Squeeze", stop), 1)

    gaps = add("Max", length - OVERLAP - 1, 0) // (TILE - OVERLAP)
    size = (length + gaps * (OVERLAP + 1)) // (gaps + 1)
    starts = arange(gaps + 1) * (length - size) // add("Max", gaps, 1)
    off_centre = add("Abs", 2 * (arange(length).reshape(-1, 1) - starts) + 1 - size)
    owners = add("ArgMin", off_centre.astype(np.float32), axis=1, keepdims=0)
    places = owners * size + arange(length) - starts.take(owners)
    return starts.reshape(-1, 1) + arange(size), size, places
