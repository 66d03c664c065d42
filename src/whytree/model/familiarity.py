"""Telling an image that is unlike the training images from one that is like them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, class_means, principal_axes, unit_rows
from whytree.model.kinds.base import Graph

_FOLDS = 5
_ENOUGH_HELD_OUT = 2000
_FEWEST_FOR_NEIGHBOURS = 20
_MOST_EXAMPLES = 2048
_MOST_DAMPED = 128
_BATCH = 4096

# Each bar is set so that about this share of held-out training images falls below it.
_FAR_ALARMS = 0.01
_NEIGHBOUR_ALARMS = 0.02
_OUTLIER_ALARMS = 0.01
_FAR_MARGIN = 0.02
_BLANK_FROM = 0.92


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training images, in a space that stresses what tells their classes apart.

    The space is centred on the training images, and the directions along which images vary most
    within a class are damped: a partial whitening.
    """

    centre: Floats
    damping: Floats
    """(directions, width): orthogonal rows. An offset `x` becomes `x - x @ damping.T @ damping`."""
    class_means: Floats
    examples: Ints
    """(a bounded sample of the training images, width), as 8-bit directions."""
    outliers: Ints
    """The same for the user's "none of these" images. It may have no rows."""
    bar: float = -2.0
    """The least cosine with the nearest example plus that with the nearest class mean."""
    outlier_bar: float = -2.0
    """The least lead of the nearest example's cosine over the nearest outlier's."""

    @classmethod
    def of(cls, vectors: Floats, labels: Ints, outliers: Floats) -> Self:
        """Without bars. Labels are numbered from 0 with no gaps."""
        centre, means = vectors.mean(axis=0), class_means(vectors, labels, labels.max() + 1)
        sample = _even_sample(labels, 4 * _MOST_EXAMPLES)
        damping = _damping(vectors[sample] - means[labels[sample]], len(sample) - len(means))
        examples = vectors[sample[: max(_MOST_EXAMPLES, 2 * len(means))]]
        outliers = outliers[_even_sample(np.zeros(len(outliers), int), _MOST_EXAMPLES // 2)]
        return cls(
            centre,
            damping,
            _placed(means, centre, damping).astype(np.float16),
            _in_bytes(_placed(examples, centre, damping)),
            _in_bytes(_placed(outliers, centre, damping)),
        )

    def likeness(self, vectors: Floats) -> tuple[Floats, Floats]:
        """What `bar` and `outlier_bar` apply to, for each unit vector."""
        placed = _placed(vectors, self.centre, self.damping)
        example, mean, outlier = (
            (placed @ table.T).max(axis=1, initial=-1) for table in self._tables
        )
        return example + mean, example - outlier

    def outlier_vectors(self) -> Floats:
        """The "none of these" images as unit vectors again, for a later fit without their files."""
        damping = self.damping.astype(np.float32)
        undamped = np.linalg.solve(np.eye(len(self.centre)) - damping.T @ damping, self.outliers.T)
        # Each lies where the ray from the centre meets the unit sphere.
        rays = unit_rows(undamped.T)
        along = rays @ self.centre
        lengths = np.sqrt(np.maximum(along**2 + 1 - self.centre @ self.centre, 0)) - along
        return unit_rows(self.centre + lengths[:, None] * rays)

    def to_onnx(self, graph: Graph, vectors: str) -> str:
        """Add whether each image falls below either bar."""
        offsets = graph.add("Sub", vectors, self.centre)
        if len(self.damping):
            along = graph.add("MatMul", offsets, self.damping.T)
            offsets = graph.add("Sub", offsets, graph.add("MatMul", along, self.damping))
        placed = _unit_rows_in(graph, offsets)
        examples, means, outliers = self._tables
        example = _nearest_in(graph, placed, examples)
        likeness = graph.add("Add", example, _nearest_in(graph, placed, means))
        below = graph.add("Less", likeness, self.bar)
        if not len(outliers):
            return below
        lead = graph.add("Sub", example, _nearest_in(graph, placed, outliers))
        return graph.add("Or", below, graph.add("Less", lead, self.outlier_bar))

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats]:
        return unit_rows(self.examples), unit_rows(self.class_means), unit_rows(self.outliers)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """An image is unfamiliar if it is far from every centroid, unlike its neighbours, or blank.

    A format 1 model has only the first test: `Familiarity(centroids, familiar_above)`.
    """

    centroids: Floats
    """(classes, width), of length one."""
    familiar_above: float
    """The least cosine with the nearest centroid."""
    neighbours: Neighbours | None = None
    blanks: Floats | None = None
    """The vectors of blank frames, which can lie amid a varied set of images."""
    blank_above: float = 1.0

    @classmethod
    def of(
        cls,
        vectors: Floats,
        labels: Ints,
        groups: Ints | None = None,
        outliers: Floats | None = None,
        blanks: Floats | None = None,
    ) -> Self:
        """Learn from the training images, and from any "none of these" images, `outliers`.

        The bars come from cross-validation over whole groups, so that copies do not raise them.
        """
        outliers = vectors[:0] if outliers is None else outliers
        closely = len(vectors) >= _FEWEST_FOR_NEIGHBOURS or len(outliers) > 0
        far, near = [], []
        for held in _folds(labels, groups):
            kept = np.unique(labels[~held], return_inverse=True)[1]
            fold = cls._without_bars(vectors[~held], kept, outliers, closely)
            tried = vectors[held][_even_sample(labels[held], _ENOUGH_HELD_OUT)]
            far.append((tried @ fold.centroids.T).max(axis=1))
            if fold.neighbours:
                near.append(fold.neighbours.likeness(tried))
        whole = cls._without_bars(vectors, labels, outliers, closely)
        neighbours = whole.neighbours and replace(
            whole.neighbours,
            bar=_bar([likeness for likeness, _ in near], _NEIGHBOUR_ALARMS),
            outlier_bar=_bar([lead for _, lead in near], _OUTLIER_ALARMS),
        )
        result = cls(whole.centroids, _bar(far, _FAR_ALARMS) - _FAR_MARGIN, neighbours)
        if blanks is None:
            return result
        usual = -_bar([-(vectors @ blanks.T).max(axis=1)], _FAR_ALARMS)
        return replace(result, blanks=blanks, blank_above=max(usual, _BLANK_FROM))

    @classmethod
    def _without_bars(cls, vectors: Floats, labels: Ints, outliers: Floats, closely: bool) -> Self:
        centroids = unit_rows(class_means(vectors, labels, labels.max() + 1))
        return cls(centroids, -1.0, Neighbours.of(vectors, labels, outliers) if closely else None)

    def unfamiliar(self, vectors: Floats) -> Bools:
        """Which images are less like the training images than nearly all held-out ones were."""
        flags = np.zeros(len(vectors), dtype=bool)
        for start in range(0, len(vectors), _BATCH):
            batch = unit_rows(vectors[start : start + _BATCH])
            below = (batch @ self.centroids.T).max(axis=1) < self.familiar_above
            if self.blanks is not None:
                below |= (batch @ self.blanks.T).max(axis=1) > self.blank_above
            if self.neighbours:
                likeness, lead = self.neighbours.likeness(batch)
                below |= likeness < self.neighbours.bar
                if len(self.neighbours.outliers):
                    below |= lead < self.neighbours.outlier_bar
            flags[start : start + _BATCH] = below
        return flags

    def to_onnx(self, graph: Graph) -> str:
        """Add `unfamiliar`, a boolean for each row of `embedding`, and return the result's name."""
        vectors = _unit_rows_in(graph, "embedding")
        far = graph.add("Less", _nearest_in(graph, vectors, self.centroids), self.familiar_above)
        if self.blanks is not None:
            blank = graph.add("Greater", _nearest_in(graph, vectors, self.blanks), self.blank_above)
            far = graph.add("Or", far, blank)
        if self.neighbours is None:
            return far
        return graph.add("Or", far, self.neighbours.to_onnx(graph, vectors))


def _folds(labels: Ints, groups: Ints | None) -> Iterator[Bools]:
    """Whole groups, dealt class by class, until enough images have been held out."""
    if groups is None or len(np.unique(groups)) < 2:
        groups = np.arange(len(labels))
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    order = order[np.argsort(labels[first][order], kind="stable")]
    fold_of = (np.argsort(order) % _FOLDS)[groups]
    for fold in range(min(_FOLDS, len(first))):
        yield fold_of == fold
        if (fold_of <= fold).sum() >= _ENOUGH_HELD_OUT:
            return


def _bar(held_out: list[Floats], alarms: float) -> float:
    """The value below which a new image falls with about this chance, or else the lowest seen."""
    values = np.sort(np.concatenate(held_out))
    # The allowance keeps an image that ties with the bar above it, however it is rounded.
    return float(values[max(int(alarms * (len(values) + 1)) - 1, 0)]) - 1e-4


def _even_sample(labels: Ints, count: int) -> Ints:
    """At most `count` rows, taken from each class in turn."""
    order = np.random.default_rng(0).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(rank_in_class, kind="stable")][:count]


def _damping(residuals: Floats, degrees_of_freedom: int) -> Floats:
    """Rows that shrink the largest principal components to the size of the next one."""
    most = min(_MOST_DAMPED, degrees_of_freedom // 4, residuals.shape[1] // 4)
    axes, variances = principal_axes(residuals, most + 1)
    removed = 1 - np.sqrt(variances[-1:] / variances[:-1])
    return np.asarray(axes[:-1] * np.sqrt(removed)[:, None], dtype=np.float16)


def _placed(vectors: Floats, centre: Floats, damping: Floats) -> Floats:
    offsets, damping = vectors - centre, damping.astype(np.float32)
    return unit_rows(offsets - offsets @ damping.T @ damping)


def _in_bytes(directions: Floats) -> Ints:
    largest = np.abs(directions).max(axis=1, keepdims=True)
    return np.asarray(np.rint(127 * directions / np.maximum(largest, 1e-12)), dtype=np.int8)


def _unit_rows_in(graph: Graph, rows: str) -> str:
    return graph.add("Div", rows, graph.add("Max", graph.add("ReduceL2", rows, axes=[1]), 1e-12))


def _nearest_in(graph: Graph, rows: str, table: Floats) -> str:
    return graph.add("ReduceMax", graph.add("MatMul", rows, table.T), axes=[1], keepdims=0)
