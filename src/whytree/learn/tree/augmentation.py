"""The images that reasons are fitted on: a sample of a large class, and copies of a small one."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.errors import WhytreeError, warn
from whytree.learn.sampling import stratified_sample
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.images import Images
from whytree.model.kinds.base import Concepts
from whytree.model.tree import Tree
from whytree.settings import Settings


class AugmentedTask(NamedTuple):
    """A task, and the same with its classes evened out."""

    real: Task
    filled: Task
    sources: Ints
    """For each row of `filled`, the row of `real` that it comes from."""

    @classmethod
    def of(cls, task: Task, tree: Tree, settings: Settings) -> Self:
        wanted = max(constants.ENOUGH_PER_CLASS, constants.ENOUGH_IMAGES // tree.n_classes)
        most = min(wanted, max(constants.MOST_SCORES // tree.membership.size, 2))
        counts = np.bincount(task.labels)
        is_small = counts < min(constants.ENOUGH_WITHOUT_AUGMENTING, most)
        if task.label_sets is not None or (counts.max() <= most and not is_small.any()):
            return cls(task, task, np.arange(len(task.labels)))
        copies = np.where(is_small, -(-min(constants.AUGMENTED_PER_CLASS, most) // counts), 1)
        sampled = np.flatnonzero(stratified_sample(task.labels, most, settings.seed))
        sources = np.repeat(sampled, copies[task.labels[sampled]])
        vectors, labels = task.vectors[sources], task.labels[sources]
        if len(rows := np.flatnonzero(is_small[labels])):
            lengths = np.linalg.norm(vectors[rows], axis=1, keepdims=True)
            moved = vectors[rows] + _moves(task, labels[rows], settings)
            vectors[rows] = lengths * unit_rows(moved)
        filled = replace(
            task, vectors=vectors, labels=labels, concept_space=None, marks=None, named_features={}
        )
        return cls(task, filled, sources)

    def scores(self, concepts: Concepts) -> Floats:
        """On the rows of `filled`. A copy has no patches or marks, so there it is as its source."""
        if concepts.basis in ("phrase", "answer"):
            return concepts.scores(self.filled.features)
        return concepts.scores(self.real.features)[self.sources]


def _moves(task: Task, labels: Ints, settings: Settings) -> Floats:
    """For a copy of each of these classes: Gaussian noise, and a step toward the class's name."""
    images = Images.of(task)
    covariance = images.noise(len(task.labels))
    # The ridge keeps the factor defined where the images do not vary in some direction.
    ridge = (1e-6 * np.trace(covariance) + 1e-12) * np.eye(len(covariance))
    factor = np.linalg.cholesky(covariance + ridge).astype(np.float32)
    random = np.random.default_rng(settings.seed)
    draws = random.standard_normal((len(labels), len(factor)), dtype=np.float32)
    strength = np.interp(task.n_classes, constants.AT_CLASS_COUNTS, constants.AUGMENTED_NOISES)
    leanings = _leanings(task, images.offsets, covariance, settings)
    return np.asarray(draws @ factor.T * float(strength) + leanings[labels])


def _leanings(task: Task, offsets: Floats, covariance: Floats, settings: Settings) -> Floats:
    """(classes, width): toward where the vector of its name expects each class.

    A name counts as far as it agrees with the class's images, so `class_3` counts for nothing.
    """
    counts = np.bincount(task.labels)
    is_few = counts < constants.ENOUGH_WITHOUT_NAME
    if not (task.reads_class_names and settings.tree.class_names and is_few.any()):
        return 0 * offsets
    try:
        names = task.class_vectors()
    except WhytreeError as error:
        warn(f"The class names would help with so few images, but cannot be encoded: {error}")
        return 0 * offsets
    if names.shape != offsets.shape:
        return 0 * offsets
    names = names - names.mean(axis=0)
    agreement = np.einsum("ij,ij->i", unit_rows(names), unit_rows(offsets))
    shares = is_few * constants.NAME_WORTH / (constants.NAME_WORTH + counts)
    shares *= np.clip(agreement / constants.NAME_AGREEMENT, 0, 1)
    # A name is a zero-shot classifier's weights. Under Gaussian noise, the centroid that calls for
    # such weights is their product with the covariance.
    expected = unit_rows(names @ covariance) * np.linalg.norm(offsets, axis=1, keepdims=True)
    leanings = shares[:, None] * (expected - offsets)
    return np.asarray(leanings - leanings.mean(axis=0), dtype=np.float32)
