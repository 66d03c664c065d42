"""Detectors become parts: calibrated, and kept only where held-out pictures bear them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, sigmoid
from whytree.learn.logistic import fit_logistic
from whytree.learn.parts.pictures import Pictures
from whytree.learn.parts.training import Detector, auc
from whytree.model.kinds.parts import Exemplar, Parts, Support, places, strongest

_EXEMPLARS = 5
_STANDARD_ERRORS = 3.0
_FAINT = 0.75
"""Of the usual logit in other pictures. Larger boxes did no better when they were covered."""


class FittedPart(NamedTuple):
    """One part, and what a fit needs to know of it."""

    block: Parts
    """It holds this part alone."""
    classes: list[int]
    """Those that it is a sign of. A part that labels alone gave has one."""
    scores: Floats
    """(pictures,): each picture's probability, by a detector trained without its group."""

    @property
    def name(self) -> str:
        return self.block.names[0]

    @property
    def support(self) -> Support:
        return self.block.support[0]

    def changed(self, **fields: Any) -> Self:
        """With other values for these fields of its block."""
        return self._replace(block=replace(self.block, **fields))


def calibrated(
    pictures: Pictures, detectors: Sequence[Detector], trained_on: Pictures
) -> list[FittedPart]:
    """Score every picture without its fold, and fit the probabilities to that. Names are blank.

    `trained_on` begins with the same pictures, but may leave out some that have the label. The
    part is judged on all of them even so.
    """
    if not detectors:
        return []
    count = len(pictures.grids)
    folds, weights = trained_on.folds[:count], np.stack([one.weights for one in detectors], axis=-1)
    responses = [strongest(pictures.grids, row, weights[fold]) for row, fold in enumerate(folds)]
    return [
        _as_part(pictures, one, own + one.bias[folds], trained_on.present[:count, one.label])
        for one, own in zip(detectors, np.transpose(responses), strict=True)
    ]


def is_borne_out(part: FittedPart, pictures: Pictures, least_auc: float, chance: float) -> bool:
    """Whether it recurs on held-out groups, with an AUC well beyond that of `chance`."""
    own, others = pictures.group_counts(part.classes[0])
    error = np.sqrt((own + others + 1) / (12 * own * others))
    is_good = part.support.auc >= max(least_auc, chance + _STANDARD_ERRORS * error)
    return bool(is_good) and len(part.support.exemplars) > 1


def _as_part(pictures: Pictures, detector: Detector, scores: Floats, shown: Bools) -> FittedPart:
    present, grids = pictures.present[:, detector.label], pictures.grids
    sure = shown | ~present
    # Platt's scaling, at even odds, or the sign of a rare label would seldom be seen.
    line = fit_logistic(scores[sure, None], np.c_[present, ~present][sure], 2, penalty=0.1)
    slope, offset = line.weights[0, 0], line.bias[0]
    weights, bias = slope * detector.weights.mean(axis=0), slope * detector.bias.mean() + offset
    logits = slope * scores + offset
    faint = _FAINT * min(float(np.median(logits[~present])), 0)

    rows = _typical(np.where(present, logits, 0), pictures.groups)
    exemplars = tuple(
        Exemplar(pictures.keys[row], box)
        for row, size in zip(rows, grids[rows].sizes, strict=True)
        for box in places(grids[row] @ weights + bias, faint, size)[:1]
    )
    own, others = logits[present] > 0, logits[~present] > 0
    counts = int(own.sum()), len(own), int(others.sum()), len(others)
    support = Support(float(auc(scores, present)), *counts, exemplars)
    block = Parts.single("", pictures.feature, weights, bias, faint, support)
    return FittedPart(block, [detector.label], sigmoid(logits))


def _typical(logits: Floats, groups: Ints) -> Ints:
    """Unrelated pictures, spread over the clearer half, since the very best would flatter."""
    seen = np.argsort(-logits, kind="stable")[: np.sum(logits > 0)]
    seen = seen[np.sort(np.unique(groups[seen], return_index=True)[1])]
    return seen[:: max(1, len(seen) // (2 * _EXEMPLARS))][:_EXEMPLARS]
