"""The cross-entropy that the methods minimise."""

import numpy as np

from whytree.arrays import Floats, Targets, sigmoid

LOWEST_LOG_ODDS = -30.0
"""Smaller probabilities would become denormal numbers, which slow every product down."""


def cross_entropy(
    scores: Floats, targets: Targets, weights: Floats | None = None
) -> tuple[float, Floats]:
    """The summed loss of (images, choices) scores, and its gradient with respect to them.

    Where an image may have several labels, each is a question of its own, with a weight of its own.
    """
    each = np.ones(targets.shape, dtype=scores.dtype) if weights is None else weights
    if targets.ndim == 2:
        losses = each * np.logaddexp(0, np.where(targets, -scores, scores))
        return float(losses.sum(dtype=np.float64)), each * (sigmoid(scores) - targets)
    own = np.arange(len(targets)), targets
    odds = scores - scores.max(axis=1, keepdims=True)
    margins = odds[own]
    np.exp(np.maximum(odds, LOWEST_LOG_ODDS, out=odds), out=odds)
    totals = odds.sum(axis=1)
    odds *= (each / totals)[:, None]
    odds[own] -= each
    return float((each * (np.log(totals) - margins)).sum(dtype=np.float64)), odds


def balanced_weights(targets: Targets) -> Floats:
    """A class's images weigh one in all.

    With several labels, so do those that lack each label, and having none is not scored.
    """
    if targets.ndim == 1:
        return np.asarray(1 / np.bincount(targets)[targets], dtype=np.float32)
    counts = targets.sum(axis=0)
    weights = 1 / np.where(targets, counts, len(targets) - counts)
    weights[:, -1] = 0
    return np.asarray(weights, dtype=np.float32)
