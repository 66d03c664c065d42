"""The cross-entropies that the methods minimise."""

import numpy as np

from whytree.arrays import Bools, Floats, Ints, sigmoid

LOWEST_LOG_ODDS = -30.0
"""Smaller probabilities would become denormal numbers, which slow every product down."""


def cross_entropy(
    scores: Floats, targets: Ints, weights: Floats | None = None
) -> tuple[float, Floats]:
    """The summed loss of (images, choices) scores, and its gradient with respect to them."""
    own = np.arange(len(targets)), targets
    each = np.ones(len(targets), dtype=scores.dtype) if weights is None else weights
    odds = scores - scores.max(axis=1, keepdims=True)
    margins = odds[own]
    np.exp(np.maximum(odds, LOWEST_LOG_ODDS, out=odds), out=odds)
    totals = odds.sum(axis=1)
    odds *= (each / totals)[:, None]
    odds[own] -= each
    return float((each * (np.log(totals) - margins)).sum(dtype=np.float64)), odds


def binary_cross_entropy(scores: Floats, present: Bools, weights: Floats) -> tuple[float, Floats]:
    """The same where each of several labels is a question of its own. All are (images, labels)."""
    value = (weights * np.logaddexp(0, np.where(present, -scores, scores))).sum(dtype=np.float64)
    return float(value), weights * (sigmoid(scores) - present)


def label_weights(label_sets: Bools) -> Floats:
    """A label's images weigh one in all, and so do the others. Having no label is not scored."""
    counts = label_sets.sum(axis=0)
    weights = 1 / np.where(label_sets, counts, len(label_sets) - counts)
    weights[:, -1] = 0
    return np.asarray(weights, dtype=np.float32)
