"""How the embeddings vary between the classes and within them. Every class weighs the same."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from whytree.arrays import Floats
from whytree.learn.task import Task
from whytree.learn.tree import constants


@dataclass(frozen=True, eq=False)
class Images:
    """The moments of a task's images."""

    mean: Floats
    """The mean of the class centroids."""
    offsets: Floats
    """The class centroids, less `mean`."""
    within: Floats
    """The covariance within a class, averaged over the classes."""

    @classmethod
    def of(cls, task: Task) -> Self:
        mean, counts = task.centroids.mean(axis=0), np.bincount(task.labels).astype(np.float32)
        residuals = task.vectors - task.centroids[task.labels]
        residuals /= np.sqrt(np.maximum(counts - 1, 1))[task.labels, None]
        within = residuals.T @ residuals / max(int((counts > 1).sum()), 1)
        return cls(mean, task.centroids - mean, within)

    @cached_property
    def between(self) -> Floats:
        """The covariance of the centroids."""
        return self.offsets.T @ self.offsets / len(self.offsets)

    def spreads(self, directions: Floats) -> Floats:
        """The standard deviation of the scores on each direction; 1 where they never vary."""
        covariance = self.between + self.within
        variances = np.einsum("ij,ij->i", directions @ covariance, directions)
        rounding = 1e-10 * np.trace(covariance) + 1e-12 * (self.mean @ self.mean)
        return np.sqrt(np.where(variances <= rounding, np.float32(1), variances))

    def noise(self, n_images: int) -> Floats:
        """The covariance by which a class's further images may differ from its known ones.

        It is that within classes, shrunk toward a guess where few images estimate it: that a class
        varies as the classes do among themselves, and a little in every direction.
        """
        (n_classes, width), between = self.offsets.shape, float(np.trace(self.between))
        level = float(np.trace(self.within)) or constants.WITHIN_TO_BETWEEN * between
        trust = (n_images - n_classes) / (n_images - n_classes + constants.GUESS_WORTH)
        guess = constants.ROUND_SHARE * np.eye(width) / width
        guess += (1 - constants.ROUND_SHARE) * self.between / max(between, 1e-12)
        return np.asarray(trust * self.within + (1 - trust) * level * guess)
