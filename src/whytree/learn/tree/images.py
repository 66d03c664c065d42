"""Training images as the method sees them: centred, and with every class weighing the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.learn.task import Task

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Images:
    """Labelled vectors, less their mean."""

    vectors: Floats
    labels: Ints
    mean: Floats
    """The mean of the class centroids."""
    offsets: Floats
    """The class centroids, less `mean`."""

    @classmethod
    def of(cls, task: Task) -> Self:
        mean = task.centroids.mean(axis=0)
        vectors = np.subtract(task.vectors, mean, dtype=np.float32)
        return cls(vectors, task.labels, mean, task.centroids - mean)

    @cached_property
    def counts(self) -> Ints:
        """The number of images of each class."""
        return np.bincount(self.labels)

    @cached_property
    def weights(self) -> Floats:
        """One for each image; each class's add up to one."""
        return np.asarray(1 / self.counts[self.labels], dtype=np.float32)

    @cached_property
    def covariance(self) -> Floats:
        total = np.zeros((self.vectors.shape[1],) * 2, dtype=np.float32)
        for rows in self.chunks():
            weighted = self.vectors[rows] * np.sqrt(self.weights[rows, None])
            total += weighted.T @ weighted
        return total / len(self.counts)

    def chunks(self) -> Iterator[slice]:
        """Runs of rows short enough that their scores stay small in memory."""
        for start in range(0, len(self.labels), _ROWS_AT_ONCE):
            yield slice(start, start + _ROWS_AT_ONCE)

    def spreads(self, directions: Floats) -> Floats:
        """The standard deviation of the scores on each direction; 1 where they never vary."""
        variances = np.einsum("ij,ij->i", directions @ self.covariance, directions)
        rounding = 1e-10 * np.trace(self.covariance) + 1e-12 * (self.mean @ self.mean)
        is_flat = variances <= rounding
        return np.sqrt(np.where(is_flat, np.float32(1), variances))

    def lifts(self, directions: Floats) -> Floats:
        """(classes, directions): each class's mean standardised score."""
        return np.asarray(self.offsets @ directions.T / self.spreads(directions))

    def sketch(self, per_class: int, axes: Floats, seed: int) -> Self:
        """No more than `per_class` images of any class, drawn at random, along these axes alone."""
        shuffled = np.random.default_rng(seed).permutation(len(self.labels))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        starts = np.repeat(self.counts.cumsum() - self.counts, self.counts)
        rows = np.sort(by_class[np.arange(len(by_class)) - starts < per_class])
        vectors = self.vectors[rows] @ axes
        return type(self)(vectors, self.labels[rows], self.mean @ axes, self.offsets @ axes)
