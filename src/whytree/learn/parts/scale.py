"""Choosing the scale at which to look for parts.

In this file `now` is the scale so far, and `side` the side of a typical picture, in its own pixels.
"""

from collections.abc import Callable, Sequence

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.encode.embed import token_grids
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.errors import note, quietly
from whytree.learn.logistic import fit_logistic
from whytree.learn.parts.pictures import CLICKS, FOLDS, Pictures
from whytree.learn.parts.search import detectors_by_label
from whytree.learn.parts.taught import classes_shown, taught_part
from whytree.learn.parts.training import auc
from whytree.learn.threads import one_thread_each
from whytree.marks.marks import Marks

_SCALES, _LEAST_STEP = 2.0 ** np.arange(-6, 2), 1.3
_BOX_SIDE, _LARGEST_FOR_BOXES, _LARGEST_TO_TRY = 20, 8192, 2048
"""In the encoder's pixels: the side that a box needs, and the most that a picture's may get."""
_CLEAR, _FAIR = 0.95, 0.75
"""Mean held-out AUCs that need no larger scale: in general, and where a probe tells the classes."""
_GAIN = 0.02
"""The least rise that is worth a larger scale."""
_SIGNS, _PICTURES, _PROBED = 4, 40, 2000
_MEASURED = 32


def has_new_places(marks: Marks, earlier: Marks) -> bool:
    """The scale is weighed again at a concept's first place, and once it has enough of them."""

    def stages(own: Marks) -> set[tuple[str, bool]]:
        columns, counts = np.unique(own.places[:, 1], return_counts=True)
        return {(own.concepts[at], n >= CLICKS) for at, n in zip(columns, counts, strict=True)}

    return bool(stages(marks) - stages(earlier))


def choose_scale(
    images: ImageSet, pictures: Pictures, marks: Marks, encoder: Encoder, tokens: Tokens
) -> Tokens:
    """These tokens, or the same at a larger scale. `pictures` has the images' labels and groups."""

    def at(scale: float) -> Tokens:
        return tokens if scale == now else tokens.at_scale(scale)

    def encoded(rows: Ints, scale: float) -> TokenGrids:
        if scale != now:
            note(f"Trying a scale of {scale:g} for parts, on {len(rows):,} pictures.")
        return token_grids(encoder, images.take(rows), at(scale))

    with quietly():
        some = token_grids(encoder, images.take(np.argsort(images.keys)[:_MEASURED]), tokens)
    side = float(np.median(np.sqrt(some.sizes.prod(axis=1))))
    now, why = tokens.scale or (tokens.size or 0) / side, "the size of the boxes"
    if (scale := scale_for_boxes(marks.places, now, side)) is None:
        classes, vectors, why = images.classes, images.vectors, "held-out pictures"
        with one_thread_each():
            scale = scale_by_trial(pictures, classes, vectors, marks, encoded, now, side)
    if scale is None:
        return tokens
    note(f"Parts are looked for at a scale of {scale:.3g}, going by {why}. --scale sets another.")
    return at(scale)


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
    pictures: Pictures,
    classes: Sequence[str],
    vectors: Floats,
    marks: Marks,
    encoded: Callable[[Ints, float], TokenGrids],
    now: float,
    side: float,
) -> float | None:
    """Try larger scales on a sample until the signs are clear, or give None if none is in question.

    `encoded` gives the tokens of some rows at a scale, so `pictures` needs no grids.
    """
    scales = _between(_LEAST_STEP * now, min(_LARGEST_TO_TRY / side, 1))
    clicks = [marks.of_concepts([marks.concepts[at]]) for at in np.unique(marks.places[:, 1])]
    if not scales or not ((unclear := _unclear_labels(pictures, vectors)) or clicks):
        return None
    # A defect, or what has to be pointed at, may show at no scale below its own.
    is_small = bool(unclear) and (bool(clicks) or not pictures.present.any(axis=1).all())
    enough = _CLEAR if unclear else _FAIR
    signs = [classes_shown(pictures.present, own, classes) for own in clicks]
    signs = (signs or [[label] for label in unclear])[:_SIGNS]
    present = np.column_stack([pictures.present[:, own].any(axis=1) for own in signs])
    rows = pictures.with_labels(present).sample(range(len(signs)), marks.places[:, 0], _PICTURES)

    def mean_auc(scale: float) -> float:
        grids, groups = encoded(rows, scale), pictures.groups[rows]
        sample = Pictures.of(grids, present[rows], groups, seed=pictures.seed)
        return _mean_auc(sample, [own.take(rows) for own in clicks[:_SIGNS]])

    if (best := mean_auc(now)) >= enough:
        return now
    # A sample is too small to show a slight gain, so small things get the benefit of the doubt.
    best -= 3 * _GAIN * is_small
    for scale in scales:
        if is_gain := (new := mean_auc(scale)) > best + _GAIN:
            now, best = scale, new
        if best >= enough or not (is_gain or is_small):
            break
    return now


def _mean_auc(sample: Pictures, clicks: list[Marks]) -> float:
    """Of each label's best part: the one that its column of `clicks` teaches, if there are any."""
    if clicks:
        parts = [taught_part(sample, marks, [label]) for label, marks in enumerate(clicks)]
        aucs = [0.5 if isinstance(part, str) else part.support.auc for part in parts]
    else:
        aucs = [own[0].auc for own in detectors_by_label(sample, sample.labels_with_enough(FOLDS))]
    return float(np.mean(aucs or 0.5))


def _between(least: float, most: float) -> list[float]:
    return [scale for scale in _SCALES.tolist() if least <= scale <= most]


def _unclear_labels(pictures: Pictures, vectors: Floats) -> list[int]:
    """The least clear first, going by a probe. None if the whole picture shows most of them."""
    if not (labels := pictures.labels_with_enough()):
        return []
    rows = np.argsort(pictures.keys)[:_PROBED]
    # A probe of several labels does not score its last column, which stands for having none.
    sets = pictures.present[rows][:, [*labels, labels[0]]]
    scores = np.zeros(sets.shape)
    for held in (pictures.folds[rows] == fold for fold in range(FOLDS)):
        probe = fit_logistic(vectors[rows[~held]], sets[~held], sets.shape[1])
        scores[held] = vectors[rows[held]] @ probe.weights + probe.bias
    aucs = [auc(scores[:, at], sets[:, at]) for at in range(len(labels))]
    return [labels[at] for at in np.argsort(aucs)] if np.mean(aucs) < _CLEAR else []
