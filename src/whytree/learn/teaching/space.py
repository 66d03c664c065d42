"""The space that concepts are taught in. It depends on the images and classes, not the marks."""

import hashlib
import threading
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats
from whytree.learn.task import Task
from whytree.learn.teaching.subject import evenly, fit_subject, robust_spread
from whytree.model.subject import COLOURS, CUBE, Subject

_AXES = 256
_MOST_IMAGES_FOR_AXES = 1200
_LENGTHS = (1.0, 1.0, 0.3, 0.8)
"""How much the colours, the tokens, the size and the embedding count, by held-out marks."""
_LEAST_CHANGE = 0.1
"""One of those that varies by less than this share of its mean is not magnified further."""
_REMEMBERED = 8
"""Enough for the folds and the final fit of one model."""


@dataclass(frozen=True, eq=False)
class Space:
    """The training images along a few axes."""

    subject: Subject | None
    centre: Floats
    axes: Floats
    """(inputs, axes), with the inputs of `Taught`."""
    coordinates: Floats
    """(images, axes): `(inputs - centre) @ axes`, with a mean squared length of one."""
    colours: Floats
    """The readings of the subject's colours. Without a subject they have no columns."""


_spaces: dict[bytes, Space] = {}
_lock = threading.Lock()


def space_of(task: Task) -> Space:
    """The last few are remembered by their content, as a refit with new marks needs the same."""
    feature = next((n.removeprefix(COLOURS) for n in task.named_features if COLOURS in n), None)
    digest = hashlib.sha256(np.ascontiguousarray(task.vectors).data)
    digest.update(task.present.tobytes() + repr((feature, task.keys)).encode())
    with _lock:
        space = _spaces.pop(digest.digest(), None) or _fitted(task, feature)
        _spaces[digest.digest()] = space
        if len(_spaces) > _REMEMBERED:
            del _spaces[next(iter(_spaces))]
    return space


def _fitted(task: Task, feature: str | None) -> Space:
    subject = fit_subject(task, feature) if feature else None
    readings = subject.readings(task.features) if subject else task.vectors[:, :0]
    inputs = np.hstack([readings, task.vectors], dtype=np.float32)
    inputs -= (centre := inputs.mean(axis=0))
    sample = inputs[evenly(np.arange(len(inputs)), _MOST_IMAGES_FOR_AXES)]
    scales = np.ones(len(centre), np.float32)
    if subject:
        blocks = np.split(np.arange(len(centre)), [CUBE, subject.width - 1, subject.width])
        scales[blocks[1]] /= robust_spread(sample[:, blocks[1]])
        for block, length in zip(blocks, _LENGTHS, strict=True):
            least = _LEAST_CHANGE * float(np.linalg.norm(centre[block] * scales[block]))
            scales[block] *= length / max(_length(sample[:, block] * scales[block]), least)
    axes = scales[:, None] * _principal_axes(sample * scales)
    axes /= _length(sample @ axes)
    return Space(subject, centre, axes, inputs @ axes, readings[:, :CUBE].copy())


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
