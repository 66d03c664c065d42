"""The concepts that a fit weighs, and their scores where they are present."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from whytree.arrays import Bools, Floats, Ints, as_label_sets, class_means
from whytree.learn.task import Task
from whytree.learn.tree.objective import Weights
from whytree.model.bank import Bank
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.node import Node

_LEAST_DEVIATIONS = 1.65
"""A phrase's bar lies at least this many deviations above the classes that lack it, so that one
in twenty of their images passes it."""
_PHRASE_RANGE = 6
"""A phrase's score rises by this much from the classes that lack it to the one that shows it most,
which is about as far as the log-odds of an answer do."""
_PHRASES_AT_ONCE = 512
"""So many are scored together. Only the scores of those that are present are kept."""


class Pool:
    """A bank's phrases, and then its detectors, with their scores as a `gated` node has them."""

    def __init__(self, bank: Bank, task: Task, probabilities: Sequence[Floats]) -> None:
        """`probabilities` are those of the bank's blocks that are not phrases, on the task."""
        detectors = replace(bank, blocks=tuple(b for b in bank.blocks if b.basis != "phrase"))
        detectors = detectors.keeping(detectors.names, unnamed=())
        self.bank, self.task, self.names = bank, task, (*bank.phrases, *detectors.names)
        self._centres, self._spreads = np.zeros(len(self.names)), np.ones(len(self.names))
        directions, rows = list(bank.phrases.values()), []
        for start in range(0, len(directions), _PHRASES_AT_ONCE):
            some = slice(start, min(start + _PHRASES_AT_ONCE, len(directions)))
            cosines = (np.array(directions[some]) @ task.vectors.T).T
            centre, spread = phrase_scales(cosines, task.labels)
            self._centres[some], self._spreads[some] = centre, spread
            rows.append(_where_present((cosines - centre) / spread))
        detected = detectors.strengths(np.hstack([task.vectors[:, :0], *probabilities]))
        self.scores: sparse.csr_array = sparse.vstack([*rows, _where_present(detected)], "csr")
        """(concepts, images)"""

    @cached_property
    def rates(self) -> Floats:
        """(classes, concepts): the share of a class's images in which each is present."""
        return self.rates_in(as_label_sets(self.task.targets, self.task.n_classes))

    def rates_in(self, sets: Bools) -> Floats:
        """The same for any (images, sets)."""
        counts = (self.scores.sign() @ sparse.csr_array(sets, dtype=np.float32)).toarray()
        return np.asarray(counts / sets.sum(axis=0).clip(1), dtype=np.float32).T

    def node(self, weights: Weights, l1: Floats, span: slice) -> Node:
        """The node that has these branches."""
        own = weights.keeping((weights.branches >= span.start) & (weights.branches < span.stop))
        concepts, rows = np.unique(own.concepts, return_inverse=True)
        matrix = np.zeros((len(concepts), span.stop - span.start))
        matrix[rows, own.branches - span.start] = own.values
        return Node.build(
            [self.names[row] for row in concepts],
            matrix,
            penalties=l1[span, concepts].T * (matrix != 0),
            bias=weights.biases[span],
            centre=self._centres[concepts],
            spread=self._spreads[concepts],
            scaler="gated",
        )


def phrase_scales(cosines: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """A centre and a spread for each phrase, which put its bar at one half.

    A phrase is present where an image is nearer to the class that shows it most than to the class
    at the lower quartile, and is further above the latter than that class's own images come.
    """
    means = class_means(cosines, labels, int(labels.max()) + 1)
    absent = np.quantile(means, 0.25, axis=0, method="lower")
    deviations = (cosines - means[labels]).std(axis=0)
    rise = np.maximum(means.max(axis=0) - absent, 2 * _LEAST_DEVIATIONS * deviations)
    rise = np.where(rise > 1e-5 * np.abs(absent) + 1e-9, rise, 1)  # It never varies.
    spread = rise / _PHRASE_RANGE
    return absent + rise / 2 - SEEN_ABOVE * spread, spread


def _where_present(scores: Floats) -> sparse.csr_array:
    """(concepts, images), from (images, concepts)."""
    by_concept = np.ascontiguousarray(scores.T, dtype=np.float32)
    places = np.flatnonzero(by_concept > SEEN_ABOVE)  # Several times faster than SciPy's own way.
    starts = np.searchsorted(places, len(scores) * np.arange(len(by_concept) + 1))
    columns, starts = (places % len(scores)).astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array((by_concept.take(places), columns, starts), shape=by_concept.shape)
