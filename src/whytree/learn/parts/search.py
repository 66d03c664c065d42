"""Parts from labels alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.learn.parts.calibration import FittedPart, calibrated, is_borne_out
from whytree.learn.parts.pictures import Background, Pictures
from whytree.learn.parts.starts import starts_from_labels
from whytree.learn.parts.training import Detector, train
from whytree.model.kinds.parts import tokens_of

_LABELS_AT_ONCE = 8
_LEAST_AUC = 0.85
_CHANCE_AUC = 0.6
"""What shuffled labels reach. The folds share their starts and each other's best patches."""
_TWIN_RESPONSE = -0.25
_BORDER_SHARE, _BORDER_CONTRAST = 0.75, 0.35


def search(pictures: Pictures, labels: Sequence[int]) -> list[FittedPart]:
    """The distinct parts of these labels that held-out pictures bear out, still unnamed."""
    training, detectors = pictures.with_covered_copies(), []
    for own in detectors_by_label(training, labels):
        detectors += _distinct(own, training.background)
    parts = calibrated(pictures, sorted(detectors, key=lambda one: one.label), training)
    return [part for part in parts if is_borne_out(part, pictures, _LEAST_AUC, _CHANCE_AUC)]


def best_of(parts: Sequence[FittedPart]) -> list[FittedPart]:
    """Of one label's parts. One that does much worse than the best is often on something that
    merely goes with the label, such as the shape of the tiles that crack."""
    least_error = min(1 - part.support.auc for part in parts)
    return [part for part in parts if 1 - part.support.auc <= 2 * least_error + 0.02]


def detectors_by_label(pictures: Pictures, labels: Sequence[int]) -> Iterator[list[Detector]]:
    """Each label's trained detectors, the best first."""
    for batch in _batches(pictures, list(labels)):
        rows = pictures.sample(batch)
        # Among covered copies a tag would not stand out enough to start from.
        starts = starts_from_labels(pictures, rows[rows < len(pictures.keys)], batch)
        detectors = sorted(train(pictures, rows, *starts), key=lambda one: -one.auc)
        for label in batch:
            yield [one for one in detectors if one.label == label]


def _batches(pictures: Pictures, labels: list[int]) -> Iterator[list[int]]:
    """A few labels at a time. Look-alikes go together, so that their parts tell them apart."""

    def mean_patch(label: int) -> Floats:
        grids = pictures.grids[np.flatnonzero(pictures.present[:, label])[:8]]
        return np.asarray(np.mean([tokens_of(grid).mean(axis=0) for grid in grids], axis=0))

    if len(labels) > _LABELS_AT_ONCE:
        looks = unit_rows([pictures.background.whitened(mean_patch(label)) for label in labels])
    while len(labels) > _LABELS_AT_ONCE:
        nearest = np.argsort(-looks @ looks[0], kind="stable")[:_LABELS_AT_ONCE]
        yield [labels[at] for at in nearest]
        labels, looks = np.delete(labels, nearest).tolist(), np.delete(looks, nearest, axis=0)
    if labels:
        yield labels


def _distinct(detectors: Sequence[Detector], background: Background) -> list[Detector]:
    """Without borders, and without those whose patches an earlier one already responds to."""
    kept: list[Detector] = []
    for one in detectors:
        # An empty edge can speak for the whole picture. A tag there looks unlike the others' edge.
        contrast = np.linalg.norm((one.own - one.others) @ background.half_whitening)
        is_border = one.on_edge > _BORDER_SHARE and contrast < _BORDER_CONTRAST
        responses = (np.mean(other.weights @ one.own + other.bias) for other in kept)
        if not is_border and all(response < _TWIN_RESPONSE for response in responses):
            kept.append(one)
    return kept
