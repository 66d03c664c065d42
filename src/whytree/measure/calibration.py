"""Whether a stated probability is how often the model is right."""

import numpy as np

from whytree.arrays import Floats, Ints, Targets, log_softmax

_BINS = 10
_TEMPERATURES = (0.1, 10.0)


def calibration_error(probabilities: Floats, targets: Targets) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    probabilities, labels = _as_choices(1 - probabilities, probabilities, targets)
    confidence = probabilities.max(axis=1)
    gaps = (probabilities.argmax(axis=1) == labels) - confidence
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, weights=gaps)).sum() / len(labels))


def best_temperature(scores: Floats, targets: Targets) -> float:
    """The divisor of the scores that makes the labels most likely.

    As in Platt scaling, labels are softened by 1 / (images + 2), so that a few images that
    were all right do not buy certainty.
    """
    from scipy.optimize import minimize_scalar

    scores, labels = _as_choices(0 * scores, scores, targets)
    doubt, rows = 1 / (len(labels) + 2), np.arange(len(labels))

    def loss(temperature: float) -> float:
        logs = log_softmax(scores.astype(np.float64) / temperature)
        return -float((1 - doubt) * logs[rows, labels].mean() + doubt * logs.mean())

    return float(minimize_scalar(loss, bounds=_TEMPERATURES, method="bounded").x)


def _as_choices(no: Floats, yes: Floats, targets: Targets) -> tuple[Floats, Ints]:
    """Each of several labels, in each image, is a choice between no and yes."""
    if targets.ndim == 1:
        return yes, targets.astype(int)
    return np.dstack([no, yes])[:, :-1].reshape(-1, 2), targets[:, :-1].ravel().astype(int)
