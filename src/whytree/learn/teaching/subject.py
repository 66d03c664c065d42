"""Finding the subject: the kind of patch in which the classes differ, whatever the class."""

import numpy as np

from whytree.arrays import Floats, sigmoid
from whytree.learn.sampling import evenly, evenly_by_class
from whytree.learn.task import Task
from whytree.model.kinds.parts import tokens_of
from whytree.model.subject import Subject

_MOST_PICTURES, _MOST_CLASSES, _MOST_PATCHES = 160, 40, 256
_RIDGE = 0.1
_ROUNDS_BY_CLASS, _ROUNDS_BY_LOOKS = 3, 2
_EDGE = 20.0
"""How far the logit of the subject's usual patch lies above that of the background's."""


def fit_subject(task: Task, feature: str) -> Subject:
    """Two least-squares fits take turns: a classifier of the patches that are in the subject so
    far, and a direction along which a patch speaks more for its own picture's class.

    The last rounds fit the direction to the subject itself, which fills its holes.
    """
    classes = evenly(np.unique(task.labels), _MOST_CLASSES)
    rows = evenly_by_class(task.labels, classes, _MOST_PICTURES)
    random, grids = np.random.default_rng(0), map(tokens_of, task.named_features[feature][rows])
    tokens = np.stack(
        [np.resize(random.permutation(g), (_MOST_PATCHES, g.shape[1])) for g in grids]
    )
    flat = tokens_of(tokens)
    flat -= (centre := flat.mean(axis=0))
    flat /= (spread := robust_spread(flat))
    covariance = flat.T @ flat / len(flat) + _RIDGE * np.eye(len(centre))
    inverse = np.linalg.inv(covariance).astype(np.float32)
    present = task.present[rows].astype(np.float32)
    present -= present.mean(axis=0)

    mask: Floats = np.ones(tokens.shape[:2], np.float32)
    for turn in range(_ROUNDS_BY_CLASS + _ROUNDS_BY_LOOKS):
        if turn < _ROUNDS_BY_CLASS:
            totals = (mask[:, None] @ tokens)[:, 0]
            # A picture would speak for its class through its own noise, so it is left out.
            likeness = present @ present.T * (1 - np.eye(len(rows), dtype=np.float32))
            mask = (tokens @ (likeness @ totals @ inverse)[..., None])[..., 0] / len(flat)
        direction = inverse @ (mask.ravel() @ flat) / len(flat)
        low, high = _two_means(logits := tokens @ direction)
        gain = _EDGE / (high - low) if high > low else 0.0
        mask = sigmoid(gain * (logits - (low + high) / 2))
    direction = gain * direction / spread
    return Subject(feature, direction, -float(centre @ direction) - gain * (low + high) / 2)


def _two_means(values: Floats) -> tuple[float, float]:
    low = high = float(values.mean())
    for _ in range(20):
        if (is_high := values > (low + high) / 2).any() and not is_high.all():
            low, high = float(values[~is_high].mean()), float(values[is_high].mean())
    return low, high


def robust_spread(centred: Floats) -> Floats:
    """Each column's standard deviation, raised a little so that no near-constant one blows up."""
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return np.asarray(deviations + 0.1 * deviations.mean() + 1e-12, dtype=np.float32)
