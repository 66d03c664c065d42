"""Choosing a sample of the images."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Bools, Ints


def stratified_sample(labels: Ints, per_class: ArrayLike, seed: int) -> Bools:
    """Marks up to `per_class` images of each class: one number, or one for each class."""
    random = np.random.default_rng(seed)
    counts = np.bincount(labels)
    by_class = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    chosen = np.zeros(len(labels), dtype=bool)
    for rows, count in zip(by_class, np.broadcast_to(per_class, len(counts)), strict=True):
        chosen[random.permutation(rows)[: int(count)]] = True
    return chosen


def evenly(rows: Ints, most: int) -> Ints:
    """All the rows, or `most` of them at even steps."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def evenly_by_class(labels: Ints, classes: Ints, most: int) -> Ints:
    """The rows of about `most` images, of which each of these classes has an equal share."""
    each = max(most // len(classes), 1)
    return np.concatenate([evenly(np.flatnonzero(labels == label), each) for label in classes])


def shuffled_batches(n_images: int, size: int, random: np.random.Generator) -> Iterator[Ints]:
    """One pass over the rows in a random order."""
    order = random.permutation(n_images)
    return (order[start : start + size] for start in range(0, n_images, size))
