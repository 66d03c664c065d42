"""The space that concepts are taught in. It depends on the images and classes, not the marks."""

import threading
from typing import NamedTuple

import numpy as np

from whytree.arrays import Floats, principal_axes
from whytree.learn.sampling import evenly
from whytree.learn.task import Task
from whytree.learn.teaching.subject import fit_subject, robust_spread
from whytree.model.subject import COLOURS, CUBE, Subject

_AXES = 256
_MOST_IMAGES_FOR_AXES = 1200
_LENGTHS = (1.0, 1.0, 0.3, 0.8)
"""How much the colours, the tokens, the size and the embedding count, by held-out marks."""
_LEAST_CHANGE = 0.1
"""One of those that varies by less than this share of its mean is not magnified further."""
_ONE_AT_A_TIME = threading.Lock()
"""Fitting a space takes more memory than anything else in teaching, so folds take turns at it."""


class Space(NamedTuple):
    """The training images along a few axes."""

    subject: Subject | None
    centre: Floats
    axes: Floats
    """(inputs, axes), with the inputs of `Taught`."""
    coordinates: Floats
    """(images, axes): `(inputs - centre) @ axes`, with a mean squared length of one."""
    colours: Floats
    """The readings of the subject's colours. Without a subject they have no columns."""


def space_of(task: Task) -> Space:
    """It is remembered, as a refit with new marks needs the same."""
    feature = next((n.removeprefix(COLOURS) for n in task.named_features if COLOURS in n), None)
    with _ONE_AT_A_TIME:
        return task.remembered(("space", feature), lambda: _fitted(task, feature))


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
    axes = (principal_axes(sample * scales, _AXES)[0] * scales).T
    axes /= _length(sample @ axes)
    return Space(subject, centre, axes, inputs @ axes, readings[:, :CUBE].copy())


def _length(rows: Floats) -> float:
    """The root of the mean squared length, or 1 where the images are all alike."""
    length = float(np.linalg.norm(rows)) / float(np.sqrt(len(rows)))
    return length if length > 1e-6 else 1.0
