"""Data augmentation: noisy copies stand in for the images that a small class lacks.

Noise on a phrase's score has a closed form (`priors.py`), since that score is linear in the
embedding. An answer's is not, so its noise is drawn: the answers are scored on noisy embeddings.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.images import Images
from whytree.learn.tree.priors import noise_covariance
from whytree.model.kinds.base import Concepts


class AugmentedTask(NamedTuple):
    """A task, and the same with the images of each small class replaced by many noisy copies."""

    real: Task
    filled: Task
    sources: Ints | slice
    """For each row of `filled`, the row of `real` that it comes from."""

    @classmethod
    def unchanged(cls, task: Task) -> Self:
        return cls(task, task, slice(None))

    @classmethod
    def augmented(cls, task: Task, images: Images, seed: int) -> Self:
        """`images` are the task's own, and say how far each class leans toward its name."""
        counts = np.bincount(task.labels)
        is_small = counts < constants.ENOUGH_WITHOUT_AUGMENTING
        copies = np.where(is_small, -(-constants.AUGMENTED_PER_CLASS // counts), 1)
        sources = np.repeat(np.arange(len(task.labels)), copies[task.labels])
        vectors, labels = task.vectors[sources], task.labels[sources]
        rows = np.flatnonzero(is_small[labels])
        noise = _drawn_noise(images, len(rows), seed)
        vectors[rows] = unit_rows(vectors[rows] + images.leanings[labels[rows]] + noise)
        filled = replace(
            task, vectors=vectors, labels=labels, concept_space=None, marks=None, named_features={}
        )
        return cls(task, filled, sources)

    def scores(self, concepts: Concepts) -> Floats:
        """On the rows of `filled`. A copy has no patches, so it has its source's taught scores."""
        if concepts.basis == "taught":
            return concepts.scores(self.real.features)[self.sources]
        return concepts.scores(self.filled.features)


def _drawn_noise(images: Images, count: int, seed: int) -> Floats:
    identity = np.eye(len(images.mean), dtype=np.float32)
    covariance = noise_covariance(images, images, identity).astype(np.float64)
    # The ridge keeps the factor defined where the images do not vary in some direction.
    factor = np.linalg.cholesky(covariance + (1e-6 * np.trace(covariance) + 1e-12) * identity)
    draws = np.random.default_rng(seed).standard_normal((count, len(factor)), dtype=np.float32)
    strength = np.interp(len(images.counts), constants.AT_CLASS_COUNTS, constants.AUGMENTED_NOISES)
    return np.asarray(draws @ (strength * factor.T).astype(np.float32))
