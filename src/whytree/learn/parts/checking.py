"""Detectors become parts: calibrated, and kept only where held-out pictures bear them out."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, sigmoid
from whytree.learn.parts.sample import Labelled
from whytree.learn.parts.starts import auc
from whytree.learn.parts.training import Detector
from whytree.learn.solvers.logistic import fit_logistic
from whytree.model.kinds.parts import Exemplar, Parts, Support, places, strongest

_EXEMPLARS = 5
_STANDARD_ERRORS = 3.0
_FAINT = 0.75
"""Of the usual logit in other pictures. Larger boxes did no better when they were covered."""


class Found(NamedTuple):
    """Some parts, which may be none."""

    parts: Parts
    labels: Ints
    """(parts,): the label that each is a sign of."""
    scores: Floats
    """(pictures, parts): each picture's probabilities, by detectors trained without its group."""
    causes: dict[int, str]
    """For each label that has no part, why."""

    def keeping(self, kept: Bools, cause: str) -> Self:
        """These parts, in their labels' order. A label that loses its last one gets the cause."""
        rows = np.flatnonzero(kept)[np.argsort(self.labels[kept], kind="stable")]
        lost = dict.fromkeys(np.setdiff1d(self.labels, self.labels[rows]).tolist(), cause)
        parts = self.parts.keeping(rows)
        return type(self)(parts, self.labels[rows], self.scores[:, rows], self.causes | lost)


def too_few(data: Labelled, least: int) -> dict[int, str]:
    """The cause, for each label with fewer groups than that on either side."""
    counts = map(data.group_counts, range(data.present.shape[1]))
    return {
        label: f"too few pictures to find a part: it takes {least} unrelated ones with the label "
        f"and {least} without, and there are {own:,} and {others:,}"
        for label, (own, others) in enumerate(counts)
        if min(own, others) < least
    }


def calibrated(
    data: Labelled,
    detectors: Sequence[Detector],
    feature: str,
    causes: dict[int, str],
    shown: Bools | None = None,
) -> Found:
    """Score every picture without its fold, and fit the probabilities to that. Names are blank.

    `shown` has the pictures that are taken to show it, if not all with the label. It is judged
    on all of them even so.
    """
    labels = np.array([one.label for one in detectors], dtype=np.int64)
    scores = np.zeros((len(data.grids), len(labels)), dtype=np.float32)
    faint = np.zeros(len(labels), dtype=np.float32)
    if not detectors:
        return Found(Parts((), feature, scores[:0], faint, faint, ()), labels, scores, causes)
    weights = np.stack([one.weights for one in detectors], axis=-1)
    bias = np.stack([one.bias for one in detectors], axis=-1)
    for row, fold in enumerate(data.folds):
        scores[row] = strongest(data.grids, row, weights[fold]) + bias[fold]
    weights, bias, support = weights.mean(axis=0), bias.mean(axis=0), []
    for at, label in enumerate(labels):
        present, absent = data.present[:, label], data.absent[:, label]
        known = present | absent
        area = float(auc(scores[known, at], present[known]))
        sure = known if shown is None else shown | absent
        slope, offset = _platt(scores[sure, at], present[sure])
        weights[:, at], bias[at] = slope * weights[:, at], slope * bias[at] + offset
        logits = slope * scores[:, at] + offset
        scores[:, at], faint[at] = sigmoid(logits), _FAINT * min(np.median(logits[absent]), 0)
        rows = _typical(np.where(present, logits, 0), data.groups)
        exemplars = tuple(
            Exemplar(data.keys[row], box)
            for row, size in zip(rows, data.grids[rows].sizes, strict=True)
            for box in places(data.grids[row] @ weights[:, at] + bias[at], faint[at], size)[:1]
        )
        own, others = (logits[side] > 0 for side in (present, absent))
        support.append(
            Support(area, int(own.sum()), len(own), int(others.sum()), len(others), exemplars)
        )
    parts = Parts(("",) * len(labels), feature, weights, bias, faint, tuple(support))
    return Found(parts, labels, scores, causes)


def borne_out(data: Labelled, found: Found, least_auc: float, chance: float) -> Bools:
    """Which parts recur on held-out groups, with an AUC well beyond that of `chance`."""
    kept = []
    for label, support in zip(found.labels, found.parts.support, strict=True):
        own, others = data.group_counts(label)
        error = np.sqrt((own + others + 1) / (12 * own * others))
        is_good = support.auc >= max(least_auc, chance + _STANDARD_ERRORS * error)
        kept.append(is_good and len(support.exemplars) > 1)
    return np.array(kept, dtype=bool)


def _platt(scores: Floats, present: Bools) -> tuple[float, float]:
    """At even odds, or the sign of a rare label would seldom be seen."""
    line = fit_logistic(scores[:, None], np.c_[present, ~present], 2, penalty=0.1)
    return float(line.weights[0, 0]), float(line.bias[0])


def _typical(logits: Floats, groups: Ints) -> Ints:
    """Unrelated pictures, spread over the clearer half, since the very best would flatter."""
    seen = np.argsort(-logits, kind="stable")[: np.sum(logits > 0)]
    seen = seen[np.sort(np.unique(groups[seen], return_index=True)[1])]
    return seen[:: max(1, len(seen) // (2 * _EXEMPLARS))][:_EXEMPLARS]
