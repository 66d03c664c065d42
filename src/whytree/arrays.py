"""Array types, and the small operations on them that every layer needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Targets: TypeAlias = Ints | Bools
"""Each image's class or, where an image may have several labels, an (images, classes) matrix."""


def unit_rows(vectors: ArrayLike) -> Floats:
    """Rows scaled to length one, in float32. A row of zeros stays as it is."""
    rows = np.asarray(vectors, dtype=np.float32)
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, np.float32(1e-12)))


def log_softmax(scores: Floats) -> Floats:
    """Log-probabilities along the last axis. SciPy's would slow the start of every prediction."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def softmax(scores: Floats) -> Floats:
    """Probabilities along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return np.asarray(odds)


def class_counts(labels: Targets, n_classes: int) -> Ints:
    """How many images each class has."""
    return labels.sum(axis=0) if labels.ndim == 2 else np.bincount(labels, minlength=n_classes)


def are_equal(ours: Targets, theirs: Targets) -> Bools:
    """For each image, whether the two give it the same class, or the very same labels."""
    return np.asarray((ours == theirs).all(axis=tuple(range(1, ours.ndim))))


def as_label_sets(targets: Targets, n_classes: int) -> Bools:
    """(images, classes): whether each image has each class."""
    return np.asarray(targets if targets.ndim == 2 else targets[:, None] == range(n_classes), bool)


def strata(targets: Targets) -> Ints:
    """A number for each image, which it shares with those that have the very same labels."""
    return np.unique(targets, axis=0, return_inverse=True)[1].ravel()


def class_means(values: Floats, labels: Targets, n_classes: int) -> Floats:
    """The mean row of each class, (classes, columns); zeros for a class without rows."""
    if labels.ndim == 2:
        return np.asarray((labels / labels.sum(axis=0).clip(1)).T @ values, dtype=np.float32)
    means = np.zeros((n_classes, values.shape[1]), dtype=np.float32)
    for label in np.unique(labels):
        means[label] = values[labels == label].mean(axis=0)
    return means


def without_directions(rows: Floats, orthonormal: Floats | None) -> Floats:
    """The rows without their parts along these directions."""
    return rows if orthonormal is None else np.asarray(rows - rows @ orthonormal.T @ orthonormal)


def principal_axes(rows: Floats, most: int) -> tuple[Floats, Floats]:
    """Up to `most` unit axes, (axes, columns), and the rows' sum of squares along each.

    The largest come first, and those that hold only rounding are left out. Rows are not centred.
    """
    from scipy.linalg import eigh  # NumPy's works in double precision, at half the speed.

    is_wide = len(rows) < rows.shape[1]  # The smaller Gram matrix has the same eigenvalues.
    squares, vectors = eigh(rows @ rows.T if is_wide else rows.T @ rows, driver="evd")
    kept = np.flatnonzero(squares > 1e-5 * squares[-1] + 1e-11)[::-1][:most]
    axes = vectors.T[kept]
    return unit_rows(axes @ rows) if is_wide else axes, squares[kept]


def sigmoid(logits: Floats) -> Floats:
    """The logistic function, without overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
