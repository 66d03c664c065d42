"""Nearest neighbours without comparing all pairs: a forest of random projection trees."""

from collections.abc import Iterator

import numpy as np

from whytree.arrays import Floats, Ints

_EXACT_UP_TO = 4096
_LEAF = 512
_TREES = 6
_BATCH = 2048


def nearest(queries: Floats, points: Floats, count: int) -> tuple[Ints, Floats]:
    """For each query its nearest points, and half their squared distances, the nearest first.

    Between unit vectors that distance is one less the cosine. Among many points a neighbour may
    be missed, but rarely one that is much nearer than the rest.
    """
    count = min(count, len(points))
    rows = np.zeros((len(queries), count), dtype=np.int64)
    distances = np.full(rows.shape, np.inf, dtype=np.float32)
    for asking, among in _leaves(queries, points, max(_LEAF, 2 * count)):
        asking, leaf = among if queries is points else asking, points[among]
        leaf -= (centre := leaf.mean(axis=0))  # keeps small distances exact in float32
        for start in range(0, len(asking), _BATCH):
            batch = asking[start : start + _BATCH]
            # The product of an array with itself takes half the time.
            ours = leaf[start : start + _BATCH] if queries is points else queries[batch] - centre
            found, apart = _closest(ours, leaf, count)
            rows[batch], distances[batch] = _merged(
                np.hstack([rows[batch], among[found]]), np.hstack([distances[batch], apart]), count
            )
    return rows, distances


def _leaves(queries: Floats, points: Floats, size: int) -> Iterator[tuple[Ints, Ints]]:
    """The queries and the points that fall together, in each leaf of each tree."""
    everything = np.arange(len(queries)), np.arange(len(points))
    if len(points) <= _EXACT_UP_TO:
        yield everything
        return
    rng = np.random.default_rng(0)
    for _ in range(_TREES):
        # One direction serves a whole level, so a tree costs one pass over the data.
        depth = int(np.ceil(np.log2(len(points) / size)))
        ends = points[rng.integers(len(points), size=(2, depth))]
        directions = ends[0] - ends[1]
        query_heights, heights = directions @ queries.T, directions @ points.T
        parts = [everything]
        for level in range(depth):
            halves = []
            for asking, among in parts:
                low, high = np.array_split(among[np.argsort(heights[level, among])], 2)
                is_low = query_heights[level, asking] < heights[level, [low[-1], high[0]]].mean()
                halves += [(asking[is_low], low), (asking[~is_low], high)]
            parts = halves
        yield from parts


def _closest(queries: Floats, points: Floats, count: int) -> tuple[Ints, Floats]:
    apart = np.vecdot(points, points) / 2 - queries @ points.T
    found = np.argpartition(apart, count - 1, axis=1)[:, :count]
    apart = np.take_along_axis(apart, found, axis=1) + np.vecdot(queries, queries)[:, None] / 2
    return found, np.maximum(apart, 0)


def _merged(rows: Ints, distances: Floats, count: int) -> tuple[Ints, Floats]:
    """The nearest `count` of each line, with a point that was found twice counted once."""
    order = np.lexsort((distances, rows))
    rows, distances = np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1)
    distances[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1)
