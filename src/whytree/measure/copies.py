"""Finding images that look alike, and the copies among them, to hold them out together."""

from collections.abc import Hashable, Sequence

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.measure.signatures import matches
from whytree.measure.thumbnails import Thumbnails, outlines, tints, views
from whytree.model.nearest import nearest
from whytree.model.provenance import FIXED_CAMERA

_NEIGHBOURS = 24
"""An image is compared with this many, and the last of them stands for "merely alike"."""

_FARTHEST_VECTOR = 0.12
_VECTOR_GAP = 0.5
_BURST = 0.1
_NARROWEST_VECTOR = 32  # in fewer dimensions, wide gaps arise by chance

_THOROUGH_UP_TO = 5000
_OUTLINE_RATIO, _FARTHEST_OUTLINE, _MOST_TINT = 0.3, 0.2, 0.06

_CHANCE_SHARE, _CHANCE_COUNT = 0.02, 3
"""So many look-alikes may differ by accident, as when a copy is in the wrong folder."""


def look_alikes(
    vectors: Floats, labels: Ints | None = None, thumbnails: Thumbnails | None = None
) -> Ints:
    """A group number for each image, counting from 0 in order of first appearance.

    Vectors alone find equal images, and small clusters that stand well apart, unless such a
    cluster is a whole class. Thumbnails also find the views that an encoder cannot tell from
    other images of the same kind.
    """
    same = numbered([hash(vector.tobytes()) for vector in vectors])
    distinct = np.unique(same, return_index=True)[1]
    if len(distinct) < 3:
        return same
    vectors = vectors if len(distinct) == len(vectors) else vectors[distinct]
    rows, distances = _neighbours(vectors, vectors)
    groups: Ints = np.arange(len(distinct))
    if vectors.shape[1] >= _NARROWEST_VECTOR:
        mean_distance = 1 - float((vectors.mean(axis=0) ** 2).sum())
        groups = _linked(groups, *_close_pairs(rows, distances, mean_distance))
    if labels is not None:
        # A few images of a distinct class look just like copies, so such a group is taken apart.
        is_a_class = np.isin(groups, groups[~_is_mixed(labels[distinct], groups)])
        groups = numbered(np.where(is_a_class, -1 - distinct, groups).tolist())
    if thumbnails is not None:
        groups = _linked(groups, *_matching_pairs(thumbnails[distinct]))
    return groups[same]


def copies_among(
    alike: Ints, labels: Ints, keys: Sequence[str], signatures: Floats | None
) -> tuple[Ints, bool]:
    """A number that each image shares with its copies, and whether look-alikes count as such.

    They do, being crops and the like, unless these images show that look-alikes differ in class.
    """
    copies, rows = numbered(keys), np.arange(len(keys))
    is_changed = np.zeros(len(rows), dtype=bool)
    if signatures is not None:
        twins, is_copy, is_changed = matches(signatures)
        copies = _linked(copies, rows[is_copy], twins[is_copy])
    differs = _is_mixed(alike, copies) & _is_mixed(alike, labels)
    if differs.sum() > max(_CHANCE_SHARE * len(rows), _CHANCE_COUNT):
        return copies, False
    # Outlines match by chance too, so only pixels may say that one picture is in two classes.
    near = np.where(is_changed, -1 - rows, alike)
    return joined_groups(copies, [*zip(near.tolist(), labels.tolist(), strict=True)]), True


def joined_groups(groups: Ints, named: Sequence[Hashable | None]) -> Ints:
    """Images are together if they share a group or a name. None and "" name no group."""
    keys = [object() if name is None or name == "" else name for name in named]
    return _linked(groups, np.arange(len(groups)), first_of_group(numbered(keys)))


def numbered(keys: Sequence[Hashable]) -> Ints:
    """Equal keys get equal numbers, which count from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def first_of_group(groups: Ints) -> Ints:
    """For each image, the row of the first in its group."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first[inverse]


def _neighbours(queries: Floats, points: Floats) -> tuple[Ints, Floats]:
    """Each query's neighbours but for the point in its own row."""
    rows, distances = nearest(queries, points, _NEIGHBOURS + 1)
    keep = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(rows, keep, 1), np.take_along_axis(distances, keep, 1)


def _close_pairs(rows: Ints, distances: Floats, mean_distance: float) -> Ints:
    """(2, pairs): images that are each far nearer to the other than to their other neighbours.

    Copies lie before a wide gap. A burst of shots of one scene trails off without one, so there
    the distance must be small beside both the last neighbour's and the mean of the whole set.
    """
    near, next_ = distances[:, :-1], distances[:, 1:]
    gap_follows = (near <= _FARTHEST_VECTOR) & (near < _VECTOR_GAP * next_)
    before_gap = np.logical_or.accumulate(gap_follows[:, ::-1], axis=1)[:, ::-1]
    in_burst = near < np.minimum(_VECTOR_GAP * distances[:, -1:], _BURST * mean_distance)
    first, rank = np.nonzero(before_gap | (in_burst & (near <= _FARTHEST_VECTOR)))
    second = rows[first, rank]
    mutual = np.isin(first * len(rows) + second, second * len(rows) + first)
    return np.stack([first, second])[:, mutual]


def _matching_pairs(thumbnails: Thumbnails) -> Ints:
    """(2, pairs): images whose outlines match in some view, far better than merely alike ones."""
    maps = views(thorough=len(thumbnails) <= _THOROUGH_UP_TO)
    (plain,) = outlines(thumbnails, maps[:1])
    found = [_neighbours(outline, plain) for outline in outlines(thumbnails, maps)]
    rows, distances = (np.stack(columns) for columns in zip(*found, strict=True))
    usual = distances[:, :, -1].min(axis=0) - FIXED_CAMERA
    bars = np.minimum(_OUTLINE_RATIO * usual, _FARTHEST_OUTLINE)
    view, first, rank = np.nonzero(distances < (bars * plain.any(axis=1))[:, None])
    pairs = np.stack([first, rows[view, first, rank]])
    return np.asarray(pairs[:, np.ptp(tints(thumbnails)[pairs], axis=0).max(axis=1) <= _MOST_TINT])


def _is_mixed(groups: Ints, kinds: Ints) -> Bools:
    """Which images are in a group that holds more than one kind."""
    return np.isin(groups, groups[kinds != kinds[first_of_group(groups)]])


def _linked(groups: Ints, ours: Ints, theirs: Ints) -> Ints:
    """The `numbered` groups, once those of each pair of images have been joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(ours)), (groups[ours], groups[theirs])), (len(groups),) * 2)
    return numbered(connected_components(links, directed=False)[1][groups].tolist())
