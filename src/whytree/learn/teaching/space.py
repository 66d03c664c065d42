"""The space that concepts are taught in. It depends on the images and classes, not the marks."""

import hashlib
import threading
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats, Ints, log_softmax, softmax
from whytree.data.features import PATCHES
from whytree.learn.task import Task
from whytree.learn.teaching.attention import evenly, fit_attention, robust_spread
from whytree.model.pooling import pooled

_AXES = 256
_MOST_IMAGES_FOR_AXES = 1200
_EMBEDDING_SHARE = 0.1
"""Of the variance, where there are patches too."""
_CLASS_PENALTIES = (0.03, 0.1, 0.3, 1.0)
_SHARPNESSES = (6.0, 9.0, 13.0, 19.0, 27.0, 40.0)
_REMEMBERED = 8
"""Enough for the folds and the final fit of one model."""


@dataclass(frozen=True, eq=False)
class Space:
    """The training images along a few axes, and a guess at each one's class."""

    attention: Floats
    centre: Floats
    axes: Floats
    """(inputs, axes). An image's inputs are its pooled patches, if any, then its embedding."""
    coordinates: Floats
    """(images, axes): `(inputs - centre) @ axes`, with a mean squared length of one."""
    class_weights: Floats
    """(axes, classes): a ridge regression of the classes, coded as 0 and 1."""
    class_bias: Floats
    sharpness: float
    """Multiplies that regression's scores before the softmax."""
    class_guesses: Floats
    """(images, classes): the probabilities for each image, had it been left out of that fit."""


_spaces: dict[bytes, Space] = {}
_lock = threading.Lock()


def space_of(task: Task) -> Space:
    """The last few are remembered by their content, as a refit with new marks needs the same."""
    key = _fingerprint(task)
    with _lock:
        space = _spaces.pop(key, None) or _fitted(task)
        _spaces[key] = space
        if len(_spaces) > _REMEMBERED:
            del _spaces[next(iter(_spaces))]
    return space


def _fingerprint(task: Task) -> bytes:
    digest = hashlib.sha256(np.ascontiguousarray(task.vectors).data)
    digest.update(np.append(task.labels, task.n_classes).astype(np.int64).data)
    # They are large, so one patch of each image stands for them.
    if (patches := task.named_features.get(PATCHES)) is not None:
        digest.update(repr(patches.shape).encode() + patches[:, 0, 0].tobytes())
    return digest.digest()


def _fitted(task: Task) -> Space:
    attention, inputs = np.empty(0, dtype=np.float32), task.vectors.astype(np.float32)
    if (patches := task.named_features.get(PATCHES)) is not None:
        attention = fit_attention(patches, task.labels)
        inputs = np.hstack([pooled(patches, attention), inputs])
    centre = inputs.mean(axis=0)
    inputs -= centre
    scales = _scales(inputs, len(attention))
    sample = inputs[evenly(np.arange(len(inputs)), _MOST_IMAGES_FOR_AXES)]
    axes = scales[:, None] * _principal_axes(sample * scales)
    coordinates = inputs @ axes
    length = _length(coordinates)
    axes, coordinates = axes / length, coordinates / length
    return Space(
        attention, centre, axes, coordinates, *_classify(coordinates, task.labels, task.n_classes)
    )


def _scales(centred: Floats, depth: int) -> Floats:
    """The patches' channels get equal weight. The embedding keeps the encoder's own geometry."""
    patches, vectors = centred[:, :depth], centred[:, depth:]
    scales = np.full(centred.shape[1], _EMBEDDING_SHARE**0.5 / _length(vectors), dtype=np.float32)
    if depth:
        spread = robust_spread(patches)
        scales[:depth] = (1 - _EMBEDDING_SHARE) ** 0.5 / _length(patches / spread) / spread
    return scales


def _length(rows: Floats) -> float:
    """The root of the mean squared length, or 1 where the images are all alike."""
    length = float(np.linalg.norm(rows)) / float(np.sqrt(len(rows)))
    return length if length > 1e-6 else 1.0


def _principal_axes(rows: Floats) -> Floats:
    """(columns, axes), from whichever of the two Gram matrices is smaller."""
    is_wide = len(rows) < rows.shape[1]
    variances, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(variances > 1e-5 * variances[-1] + 1e-12)[-_AXES:]
    axes = rows.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if is_wide else vectors[:, kept]
    return np.asarray(axes)


def _classify(
    coordinates: Floats, labels: Ints, n_classes: int
) -> tuple[Floats, Floats, float, Floats]:
    """The ridge penalty and the sharpness are those that best predict images left out."""
    own = np.arange(len(labels)), labels
    targets = np.zeros((len(labels), n_classes), dtype=np.float32)
    targets[own] = 1
    bias = targets.mean(axis=0)
    variances, turn = np.linalg.eigh(coordinates.T @ coordinates)
    turned = coordinates @ turn
    moments = turned.T @ (targets - bias)
    has_classmates = np.bincount(labels)[labels] > 1  # Left out, a lone image loses its class.
    best = None
    for penalty in _CLASS_PENALTIES:
        shrink = 1 / (variances + penalty)
        weights = shrink[:, None] * moments
        leverage = (turned**2 @ shrink + 1 / len(labels)) * has_classmates
        errors = (targets - bias - turned @ weights) / np.maximum(1 - leverage, 1e-4)[:, None]
        for sharpness in _SHARPNESSES:
            loss = -float(log_softmax(sharpness * (targets - errors))[own].mean())
            if best is None or loss < best[0]:
                best = loss, weights, sharpness, targets - errors
    assert best is not None
    _, weights, sharpness, left_out = best
    return turn @ weights, bias, sharpness, softmax(sharpness * left_out).astype(np.float32)
