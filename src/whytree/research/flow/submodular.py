"""Greedy choice of concepts that cover the candidates: facility location, and LaBo's mixture."""

import heapq
from collections.abc import Sequence

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.concepts.candidates import Candidates

_MOST_COVERED = 4000
"""A longer list is represented by an even sample, which keeps the table of cosines small."""


def facility_location(
    vectors: Floats, count: int, relevance: Floats | None = None, coverage: float = 1.0
) -> Ints:
    """Rows in the order that greedily raises the picks' summed relevance plus their coverage.

    Coverage is the mean, over all rows, of the highest cosine to a pick, in hundredths.
    """
    if not len(vectors):
        return np.zeros(0, dtype=np.intp)
    cosines = vectors @ vectors[:: -(-len(vectors) // _MOST_COVERED)].T
    covered = np.full(cosines.shape[1], -1, dtype=np.float32)
    own = np.zeros(len(vectors)) if relevance is None else relevance

    def entry(row: int) -> tuple[float, int]:
        gain = np.maximum(cosines[row] - covered, 0).mean()
        return -float(own[row] + 100 * coverage * gain), row

    # Gains only ever shrink, so a fresh gain that beats every stale one is the largest.
    queue = sorted(map(entry, range(len(vectors))))
    picks: list[int] = []
    while queue and len(picks) < count:
        fresh = entry(heapq.heappop(queue)[1])
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
        else:
            picks.append(fresh[1])
            np.maximum(covered, cosines[fresh[1]], out=covered)
    return np.array(picks, dtype=np.intp)


def labo_choice(
    candidates: Candidates,
    groups: Sequence[Sequence[int]],
    means: Floats,
    count: int,
    coverage: float = 1.0,
) -> tuple[Ints, Ints]:
    """LaBo's selection: up to `count` rows for each group of classes, and the group of each.

    The groups take turns, so that any start of the rows holds the best of each.
    `means` holds each group's mean image. A phrase open to several groups is a candidate of the
    one whose images score it highest, so no phrase is chosen twice.
    """
    scores = candidates.vectors @ means.T
    relevance = discriminability(scores)
    relevance /= max(relevance.max(), 1e-12)
    is_open = np.stack([candidates.open_to(group) for group in groups], axis=1)
    is_open |= ~is_open.any(axis=1, keepdims=True)
    owners = np.where(is_open, scores - scores.mean(axis=0), -np.inf).argmax(axis=1)
    picks = []
    for group in range(len(groups)):
        pool = np.flatnonzero(owners == group)
        best = facility_location(candidates.vectors[pool], count, relevance[pool], coverage)
        picks += [(turn, group, row) for turn, row in enumerate(pool[best])]
    _, pickers, rows = np.array(sorted(picks)).T
    return rows, pickers


def discriminability(scores: Floats) -> Floats:
    """Each concept's part of the mutual information between concepts and classes.

    `scores` is (concepts, classes). Cosines can be negative, so they are shifted above zero.
    """
    positive = scores.astype(np.float64) - min(float(scores.min()) - 1e-6, 0)
    n_classes = scores.shape[1]
    joint = positive / (n_classes * positive.sum(axis=0))
    independent = joint.sum(axis=1, keepdims=True) / n_classes
    return np.asarray((joint * np.log(joint / independent)).sum(axis=1))
