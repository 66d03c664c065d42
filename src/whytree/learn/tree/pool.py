"""The concepts that a fit chooses among, and where each is present."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from whytree.arrays import Floats, Ints, class_means
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.objective import Objective, Weights
from whytree.model.bank import Bank
from whytree.model.coverage import true_pairs
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.node import Node


@dataclass(frozen=True, eq=False)
class Pool:
    """Phrases, and then detectors, with their scores as a `gated` node would have them."""

    names: tuple[str, ...]
    scores: sparse.csr_array
    """(concepts, images)"""
    task: Task
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, bank: Bank, task: Task, probabilities: Sequence[Floats]) -> Self:
        """`probabilities` are those of the bank's blocks that are not phrases, on the task."""
        detectors = replace(bank, blocks=tuple(b for b in bank.blocks if b.basis != "phrase"))
        detectors = detectors.keeping(detectors.names, unnamed=())
        directions, rows, centres, spreads = list(bank.phrases.values()), [], [], []
        for start in range(0, len(directions), constants.PHRASES_AT_ONCE):
            some = np.array(directions[start : start + constants.PHRASES_AT_ONCE])
            cosines = (some @ task.vectors.T).T
            centre, spread = phrase_scales(cosines, task.labels)
            rows.append(_where_present((cosines - centre) / spread))
            centres.append(centre)
            spreads.append(spread)
        detected = detectors.strengths(np.hstack([task.vectors[:, :0], *probabilities]))
        return cls(
            (*bank.phrases, *detectors.names),
            sparse.csr_array(sparse.vstack([*rows, _where_present(detected)], format="csr")),
            task,
            np.concatenate([*centres, np.zeros(len(detectors.names))]),
            np.concatenate([*spreads, np.ones(len(detectors.names))]),
        )

    @cached_property
    def rates(self) -> Floats:
        """(classes, concepts): the share of a class's images in which each is present."""
        rows, labels = true_pairs(self.task.targets)
        shares, shape = (
            1 / np.bincount(labels)[labels],
            (len(self.task.labels), self.task.n_classes),
        )
        averaging = sparse.csr_array((shares, (rows, labels)), shape, np.float32)
        return np.asarray((self.scores.sign() @ averaging).toarray().T)

    def node(self, objective: Objective, weights: Weights, span: slice) -> Node:
        """The node that has these branches."""
        own = weights.keeping((weights.branches >= span.start) & (weights.branches < span.stop))
        concepts, rows = np.unique(own.concepts, return_inverse=True)
        matrix = np.zeros((len(concepts), span.stop - span.start))
        matrix[rows, own.branches - span.start] = own.values
        return Node.build(
            [self.names[row] for row in concepts],
            matrix,
            penalties=objective.l1[span, concepts].T * (matrix != 0),
            bias=weights.biases[span],
            centre=self.centres[concepts],
            spread=self.spreads[concepts],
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
    rise = np.maximum(means.max(axis=0) - absent, 2 * constants.LEAST_DEVIATIONS * deviations)
    rise = np.where(rise > 1e-5 * np.abs(absent) + 1e-9, rise, 1)  # It never varies.
    spread = rise / constants.PHRASE_RANGE
    return absent + rise / 2 - SEEN_ABOVE * spread, spread


def _where_present(scores: Floats) -> sparse.csr_array:
    """(concepts, images), from (images, concepts)."""
    by_concept = np.ascontiguousarray(scores.T, dtype=np.float32)
    places = np.flatnonzero(by_concept > SEEN_ABOVE)  # Several times faster than SciPy's own way.
    starts = np.searchsorted(places, len(scores) * np.arange(len(by_concept) + 1))
    columns, starts = (places % len(scores)).astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array((by_concept.take(places), columns, starts), shape=by_concept.shape)
