"""Multiple-instance learning: a label's best patches against the best in the other pictures.

Each picture's best patch is chosen by a detector that was trained without its fold. Otherwise a
detector would choose again what it was trained on, and never leave a wrong start.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.parts.pictures import FOLDS, Pictures
from whytree.model.kinds.parts import tokens_of

_ROUNDS = 6
_PENALTY = 1.5
"""In ordinary patches for each dimension: a detector must stay quiet on those too."""
_BEST = 2
"""So many patches of a picture with the label are examples. The best alone would be too few."""


class Detector(NamedTuple):
    """A trained detector. It gives about 1 to its label's best patches, and -1 to the others'."""

    label: int
    weights: Floats
    """(folds, depth): each trained without that fold."""
    bias: Floats
    """(folds,)"""
    auc: float
    """A rough figure for ranking, from the last round."""
    own: Floats
    others: Floats
    """The mean best patch in the pictures with the label, and in those without."""
    on_edge: float
    """The share of the label's pictures in which the best patch is an outermost one."""


def train(pictures: Pictures, rows: Ints, starts: Floats, labels: Ints) -> list[Detector]:
    """Train each start for its label. A round reads each picture once."""
    weights = np.repeat(starts[None].astype(np.float32), FOLDS, axis=0)
    bias = np.zeros(weights.shape[:2], dtype=np.float32)
    patches = np.empty((len(rows), len(starts), _BEST, starts.shape[1]), dtype=np.float32)
    on_edge = np.empty(patches.shape[:2], dtype=bool)
    folds = pictures.folds[rows]
    penalty = _PENALTY * starts.shape[1] * pictures.background.covariance
    for done in range(_ROUNDS):
        earlier = patches[:, :, 0].copy()
        for at, grid in enumerate(pictures.grids[rows]):
            tokens = tokens_of(grid)
            allowed = pictures.pointed.get(rows[at], slice(None))
            best = np.arange(len(tokens))[allowed][_highest(weights[folds[at]] @ tokens[allowed].T)]
            patches[at] = tokens[best]
            cells = np.transpose(np.unravel_index(best[:, 0], grid.shape[:2]))
            on_edge[at] = ((cells == 0) | (cells + 1 == grid.shape[:2])).any(axis=1)
        for index, label in enumerate(labels):
            present, absent = pictures.present[rows, label], pictures.absent[rows, label]
            # The last round's false alarms stay, or the detector would swing back to them.
            alarms = patches[absent, index, 0]
            old_alarms = earlier[absent, index] if done else alarms
            examples = np.vstack([tokens_of(patches[present, index]), alarms, old_alarms])
            fold = np.concatenate([folds[present].repeat(_BEST), folds[absent], folds[absent]])
            new, offset = _discriminants(examples, _BEST * present.sum(), fold, penalty)
            step = 0.5 if done else 1.0
            weights[:, index] += step * (new - weights[:, index])
            bias[:, index] += step * (offset - bias[:, index])

    def detector(index: int, label: int) -> Detector:
        present, absent = pictures.present[rows, label], pictures.absent[rows, label]
        best, known = patches[:, index, 0], present | absent
        scores = (best * weights[folds, index]).sum(axis=1) + bias[folds, index]
        return Detector(
            label,
            weights[:, index],
            bias[:, index],
            float(auc(scores[known], present[known])),
            best[present].mean(axis=0),
            best[absent].mean(axis=0),
            on_edge[present, index].mean(),
        )

    return [detector(index, label) for index, label in enumerate(labels.tolist())]


def auc(scores: Floats, present: Bools) -> Floats:
    """For each column, how often a picture with the label scores above one without."""
    from scipy.stats import mannwhitneyu  # Slow to import, and embeddings need none of it.

    own, others = scores[present], scores[~present]
    return np.asarray(mannwhitneyu(own, others, method="asymptotic")[0] / len(own) / len(others))


def _highest(responses: Floats) -> Ints:
    """(detectors, `_BEST`): the best patches, in order. It uses `responses` up."""
    best = np.empty((len(responses), _BEST), dtype=np.intp)
    for rank in range(_BEST):
        best[:, rank] = responses.argmax(axis=1)
        responses[range(len(best)), best[:, rank]] = -np.inf
    return best


def _discriminants(
    examples: Floats, count: int, folds: Ints, penalty: Floats
) -> tuple[Floats, Floats]:
    """Without each fold, Fisher's discriminant of the first `count` examples from the rest."""
    is_first = np.arange(len(examples)) < count
    n_pictures = count / _BEST + (len(examples) - count) / 2
    shares = 0.5 * n_pictures / np.where(is_first, count, len(examples) - count)
    centre = np.average(examples, axis=0, weights=shares).astype(np.float32)
    design = (examples - centre) * np.sqrt(shares, dtype=np.float32)[:, None]
    scatters = [part.T @ part for part in (design[folds == fold] for fold in range(FOLDS))]
    total = penalty + sum(scatters)
    weights = np.zeros((FOLDS, len(centre)), dtype=np.float32)
    bias = np.zeros(FOLDS, dtype=np.float32)
    for fold, scatter in enumerate(scatters):
        first, rest = (examples[(folds != fold) & side] for side in (is_first, ~is_first))
        if len(first) and len(rest):
            high, low = first[::_BEST].mean(axis=0), rest.mean(axis=0)
            factor = cho_factor(total - scatter, check_finite=False)
            direction = cho_solve(factor, first.mean(axis=0) - low, check_finite=False)
            # Every fold puts the two means at 1 and -1, so that one calibration serves them all.
            weights[fold] = 2 * direction / (direction @ (high - low) or 1)
            bias[fold] = -weights[fold] @ (high + low) / 2
    return weights, bias
