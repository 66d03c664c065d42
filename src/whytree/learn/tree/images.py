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
    """Vectors less `mean`, which is the mean of the class centroids."""

    vectors: Floats
    labels: Ints
    mean: Floats

    @classmethod
    def of(cls, task: Task) -> Self:
        mean = task.centroids.mean(axis=0)
        return cls(np.subtract(task.vectors, mean, dtype=np.float32), task.labels, mean)

    @cached_property
    def counts(self) -> Ints:
        """The number of images of each class."""
        return np.bincount(self.labels)

    @cached_property
    def weights(self) -> Floats:
        """One for each image; each class's add up to one."""
        return np.asarray(1 / self.counts[self.labels], dtype=np.float32)

    def chunks(self) -> Iterator[slice]:
        """Runs of rows short enough that their scores stay small in memory."""
        for start in range(0, len(self.labels), _ROWS_AT_ONCE):
            yield slice(start, start + _ROWS_AT_ONCE)

    def at_most(self, per_class: int, seed: int) -> Self:
        """A random sample with no more than this many images of any class."""
        if self.counts.max() <= per_class:
            return self
        shuffled = np.random.default_rng(seed).permutation(len(self.labels))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        places = np.arange(len(by_class)) - np.repeat(
            self.counts.cumsum() - self.counts, self.counts
        )
        rows = by_class[places < per_class]
        return type(self)(self.vectors[rows], self.labels[rows], self.mean)

    def spread_along(self, directions: Floats) -> Floats:
        """The standard deviation of the images' scores on each direction; 1 where they are flat."""
        variances = np.einsum("ij,ij->i", directions @ self._covariance, directions)
        is_flat = variances <= 1e-10 * np.trace(self._covariance)
        return np.sqrt(np.where(is_flat, np.float32(1), variances))

    @cached_property
    def _covariance(self) -> Floats:
        total = np.zeros((self.vectors.shape[1],) * 2, dtype=np.float32)
        for rows in self.chunks():
            weighted = self.vectors[rows] * np.sqrt(self.weights[rows, None])
            total += weighted.T @ weighted
        return total / len(self.counts)
