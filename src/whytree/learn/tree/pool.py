"""The concepts that a fit chooses among, as directions in one space of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from whytree.arrays import Floats, Ints
from whytree.learn.tree.images import Images
from whytree.learn.tree.objective import Objective, Weights
from whytree.learn.tree.priors import detection_variance, noise_covariance
from whytree.model.node import Node


class Detections(NamedTuple):
    """Concepts whose scores are probabilities, on all of a task's images."""

    scores: Floats
    labels: Ints
    spreads: Floats
    n_real_images: int
    """Not counting the noisy copies of small classes."""


@dataclass(frozen=True, eq=False)
class Pool:
    """Phrases, and then detections, whose scores are probabilities.

    An image's features are its embedding, along which every phrase's score is linear, and then
    the probability of each detection.
    """

    names: tuple[str, ...]
    n_phrases: int
    images: Images
    directions: Floats
    """(concepts, features): each gives its concept's score divided by the spread."""
    noise: Floats
    """(concepts, features): the directions times the covariance of the noise."""
    spreads: Floats

    @classmethod
    def of(
        cls, names: Sequence[str], embedded: Images, phrases: Floats, detections: Detections
    ) -> Self:
        """`phrases` is (phrases, width)."""
        spreads = np.concatenate([embedded.spreads(phrases), detections.spreads], dtype=np.float32)
        images = embedded
        round_part: Floats = np.eye(phrases.shape[1], dtype=np.float32)
        if len(phrases) < phrases.shape[1]:  # So few scores are cheaper than the embedding.
            images, round_part = embedded.along(phrases), phrases @ phrases.T
            phrases = np.eye(len(phrases), dtype=np.float32)
        images = images.beside(detections.scores, detections.labels)
        own_axes = np.eye(len(detections.spreads), dtype=np.float32)
        directions = block_diag(phrases, own_axes)
        directions /= spreads[:, None]
        noise = noise_covariance(images, embedded, block_diag(round_part, 0 * own_axes))
        noise[len(round_part) :, len(round_part) :] += (
            detection_variance(detections.n_real_images) * own_axes
        )
        return cls(tuple(names), len(phrases), images, directions, directions @ noise, spreads)

    def node(self, objective: Objective, weights: Weights, index: int) -> Node:
        """A phrase is centred on the node's classes, so that it reads as "more than others here".

        A probability stays as it is, so that a concept which is not seen adds little.
        """
        span, classes = objective.tree.spans[index], list(objective.tree.classes_at(index))
        own = weights.keeping((weights.branches >= span.start) & (weights.branches < span.stop))
        concepts, rows = np.unique(own.concepts, return_inverse=True)
        matrix = np.zeros((len(concepts), span.stop - span.start))
        matrix[rows, own.branches - span.start] = own.values

        directions, spread = self.directions[concepts], self.spreads[concepts]
        is_phrase, mean = concepts < self.n_phrases, directions @ self.images.mean
        shift = np.where(is_phrase, directions @ self.images.offsets[classes].mean(axis=0), -mean)
        return Node.build(
            [self.names[row] for row in concepts],
            matrix / np.where(is_phrase, 1, spread)[:, None],
            penalties=objective.l1[span, concepts].T * (matrix != 0),
            bias=weights.biases[span] + shift @ matrix,
            centre=np.where(is_phrase, (mean + shift) * spread, 0),
            spread=np.where(is_phrase, spread, 1),
        )
