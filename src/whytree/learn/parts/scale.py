"""Choosing the scale at which to look for parts."""

from collections.abc import Callable, Sequence

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.learn.parts.checking import too_few
from whytree.learn.parts.finding import LEAST_GROUPS, searched
from whytree.learn.parts.pointing import labels_shown, taught
from whytree.learn.parts.sample import FOLDS, Labelled
from whytree.learn.parts.starts import auc
from whytree.learn.solvers.logistic import fit_logistic
from whytree.marks.marks import Marks

_SCALES, _LEAST_STEP = 2.0 ** np.arange(-6, 2), 1.3
_BOX_SIDE, _LARGEST_FOR_BOXES, _LARGEST_TO_TRY = 20, 8192, 2048
"""In the encoder's pixels: the side that a box needs, and the most that a picture's may get."""
_CLEAR, _FAIR = 0.95, 0.75
"""Mean held-out AUCs that need no larger scale: in general, and where a probe tells the classes."""
_GAIN = 0.02
"""The least rise that is worth a larger scale."""
_LABELS, _PICTURES, _PROBED = 4, 40, 2000


def scale_for_boxes(places: Ints, now: float, side: float) -> float | None:
    """One at which each concept's usual box shows. None unless most of the places are boxes."""
    sides = np.sqrt((places[:, 4:] - places[:, 2:4]).prod(axis=1))
    if 2 * np.count_nonzero(sides) <= len(sides):
        return None
    sides, columns = sides[sides > 0], places[sides > 0, 1]
    wanted = _BOX_SIDE / min(np.median(sides[columns == at]) for at in np.unique(columns))
    scales = [now, *_between(1.1 * now, _LARGEST_FOR_BOXES / side)]
    return next((scale for scale in scales if scale >= wanted), scales[-1])


def scale_by_trial(
    data: Labelled,
    classes: Sequence[str],
    vectors: Floats,
    marks: Marks,
    encoded: Callable[[Ints, float], TokenGrids],
    now: float,
    side: float,
) -> float | None:
    """Try larger scales on a sample until the signs are clear, or give None if none is in question.

    `data` needs no grids.
    """
    scales = _between(_LEAST_STEP * now, min(_LARGEST_TO_TRY / side, 1))
    clicks = [marks.of_concepts([marks.concepts[at]]) for at in np.unique(marks.places[:, 1])]
    if not scales or not ((labels := _unclear_labels(data, vectors)) or clicks):
        return None
    # A defect, or what has to be pointed at, may show at no scale below its own.
    is_small = bool(labels) and (bool(clicks) or not data.present.any(axis=1).all())
    enough = _CLEAR if labels else _FAIR
    signs = [labels_shown(data.present, own, classes) for own in clicks]
    data = data.of_labels(np.array(signs or np.eye(len(classes), dtype=bool)[labels])[:_LABELS])
    present, each = data.present, np.eye(data.present.shape[1], dtype=bool)
    rows = data.sample(range(len(each)), marks.places[:, 0], _PICTURES)

    def score(grids: TokenGrids) -> float:
        some = Labelled.of(grids, present[rows], groups=data.groups[rows], seed=data.seed)
        aucs = [] if clicks else [own[0].auc for own in searched(some, too_few(some, FOLDS))]
        for label, own in enumerate(clicks[:_LABELS]):
            found = taught(some.of_labels(each[[label]]), own.take(rows), None, "", {})
            aucs.append(max((one.auc for one in found.parts.support), default=0.5))
        return float(np.mean(aucs or 0.5))

    if (best := score(encoded(rows, now))) >= enough:
        return now
    # A sample is too small to show a slight gain, so small things get the benefit of the doubt.
    best -= 3 * _GAIN * is_small
    for scale in scales:
        if is_gain := (new := score(encoded(rows, scale))) > best + _GAIN:
            now, best = scale, new
        if best >= enough or not (is_gain or is_small):
            break
    return now


def _between(least: float, most: float) -> list[float]:
    return [scale for scale in _SCALES.tolist() if least <= scale <= most]


def _unclear_labels(data: Labelled, vectors: Floats) -> list[int]:
    """The least clear first, going by a probe. None if the whole picture shows most of them."""
    labels = sorted({*range(data.present.shape[1])} - too_few(data, LEAST_GROUPS).keys())
    present = data.present[:, labels]
    rows = np.argsort(data.keys)[:_PROBED]
    sets, scores = np.c_[present, present[:, :1]][rows], np.zeros((len(rows), len(labels) + 1))
    for held in (data.folds[rows] == fold for fold in range(FOLDS) if labels):
        probe = fit_logistic(vectors[rows[~held]], sets[~held], sets.shape[1])
        scores[held] = vectors[rows[held]] @ probe.weights + probe.bias
    aucs = [auc(scores[:, at], sets[:, at]) for at in range(len(labels))]
    return [labels[at] for at in np.argsort(aucs)] if aucs and np.mean(aucs) < _CLEAR else []
