"""Parts that marks teach: a place starts one where a person pointed, and a no corrects one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.learn.parts.calibration import FittedPart, calibrated, is_borne_out
from whytree.learn.parts.pictures import FOLDS, Background, Pictures
from whytree.learn.parts.training import Detector, train
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts, Support, strongest, tokens_of
from whytree.names import match_names

_LEAST_AUC = 0.7
_SUREST_SHARE = 0.3
_MOST_CORRECTIONS = 64


def classes_shown(present: Bools, marks: Marks, classes: Sequence[str]) -> list[int]:
    """Which classes a concept is a sign of, going by its name or by the pictures that show it."""
    if (label := match_names(marks.concepts, classes)[0]) >= 0:
        return [label]
    shown = present[marks.values[:, 0] >= PRESENT_FROM]
    if present.sum(axis=1).max() <= 1:
        return np.flatnonzero(shown.any(axis=0)).tolist()
    # Labels come together by chance, so it is the one that these pictures share most strikingly.
    surprise = shown.sum(axis=0) * -np.log(present.mean(axis=0).clip(1e-9))
    return np.flatnonzero((surprise == surprise.max()) & (surprise > 0)).tolist()


def taught_part(
    pictures: Pictures,
    marks: Marks,
    classes: list[int],
    start: Floats | None = None,
    *,
    in_all: bool = True,
) -> FittedPart | str:
    """The part of one column of marks, as a sign of these classes, or else why there is none.

    It begins at the marks' places, or without any as the detector `start`. Unless it is known to be
    `in_all` the classes' pictures, it learns only from those that are most like the places.
    """
    in_class = pictures.present[:, classes].any(axis=1, keepdims=True)
    present = np.where(marks.known, marks.values >= PRESENT_FROM, in_class)
    pictures = replace(pictures.with_labels(present), pointed=_pointed(pictures.grids, marks))
    if not pictures.labels_with_enough(FOLDS):
        return pictures.too_few(0, FOLDS)
    with_copies = pictures.with_covered_copies()
    start = _start(with_copies) if pictures.pointed or start is None else start
    has_it, is_marked = present[:, 0], (marks.known & ~marks.by_class)[:, 0]

    def trained(shown: Bools) -> tuple[Detector, FittedPart]:
        padded = np.pad(shown, (0, len(with_copies.grids) - len(shown)))
        training = replace(with_copies, present=padded[:, None])
        rows = training.sample([0], first=np.flatnonzero(is_marked))
        (detector,) = train(training, rows, start[None], np.zeros(1, int))
        return detector, calibrated(pictures, [detector], training)[0]

    shown = has_it
    if not in_all:  # Pressed to be found in every picture of its class, it would mean the class.
        shown = (has_it & is_marked) | _most_like(start, pictures.grids, has_it)
        shown |= has_it & (trained(shown)[1].scores > SEEN_ABOVE)
    detector, part = trained(shown)
    refused = pictures.grids[is_marked & ~has_it]
    part = _corrected(part, detector.own, refused, with_copies.background)
    if not _is_at_its_places(part.block, pictures):
        return "what sets its pictures apart is not where you pointed. Check the places"
    if not is_borne_out(part, pictures, _LEAST_AUC, chance=0.5):
        return "held-out pictures do not bear it out. Point at it in more pictures"
    return part._replace(classes=classes)


def first_detector(grids: TokenGrids, marks: Marks, feature: str) -> Parts:
    """At once, what the places of one column of marks have in common. It is good for ranking only.

    Its logit is 2 at the mean of those places, and 0 halfway from there to an ordinary patch.
    """
    pictures = Pictures.of(grids, marks.known, pointed=_pointed(grids, marks))
    weights = _start(pictures)
    bias, unchecked = -2 - float(weights @ pictures.background.mean), Support(0.5, 0, 0, 0, 0, ())
    return Parts.single(marks.concepts[0], feature, weights, bias, 0, unchecked)


def _pointed(grids: TokenGrids, marks: Marks) -> dict[int, Ints]:
    """By row, the patches within half a patch of the marks' places."""
    pointed: dict[int, Ints] = {}
    sizes = grids[marks.places[:, 0]].sizes
    for (row, _, *box), size in zip(marks.places.tolist(), sizes, strict=True):
        shape = np.array(grids[row].shape[:2])
        corners = (np.reshape(box, (2, 2)) / size)[:, ::-1] * shape
        start, end = np.add(corners, [[-0.5], [0.5]]).clip(0, shape - 1).astype(int)
        down, across = map(np.arange, start, end + 1)
        patches = (down[:, None] * shape[1] + across).ravel()
        pointed[row] = np.union1d(pointed.get(row, patches), patches)
    return pointed


def _start(pictures: Pictures) -> Floats:
    """The linear discriminant of the patches that were pointed at, from ordinary ones."""
    grids, background = pictures.grids, pictures.background
    shown = [tokens_of(grids[row])[own].mean(axis=0) for row, own in pictures.pointed.items()]
    offset = np.mean(shown, axis=0) - background.mean
    weights = np.linalg.solve(background.covariance, offset)
    return np.asarray(4 * weights / (weights @ offset or 1))


def _most_like(start: Floats, grids: TokenGrids, among: Bools) -> Bools:
    """Those of some pictures that a detector responds to most: enough for one in each fold."""
    likeness, rows = np.full(len(among), -np.inf), np.flatnonzero(among).tolist()
    likeness[rows] = [strongest(grids, row, start[:, None])[0] for row in rows]
    return np.asarray(likeness >= np.sort(likeness)[-max(round(_SUREST_SHARE * len(rows)), FOLDS)])


def _corrected(
    part: FittedPart, typical: Floats, refused: TokenGrids, background: Background
) -> FittedPart:
    """The least change after which it is not seen in these pictures, but as before at `typical`."""
    weights, bias, left = part.block.weights[:, 0], part.block.bias, _MOST_CORRECTIONS
    while left:
        before = left
        for tokens in map(tokens_of, refused):
            logits = tokens @ weights + bias
            if left and logits.max() > -0.1:
                offset = tokens[logits.argmax()] - typical
                away = np.linalg.solve(background.covariance, offset)
                away *= (logits.max() + 1) / (away @ offset or np.inf)
                weights, bias, left = weights - away, bias + away @ typical, left - 1
        if left == before:
            break
    return part.changed(weights=weights[:, None], bias=bias)


def _is_at_its_places(part: Parts, pictures: Pictures) -> bool:
    """Whether it is seen, or strongest, at most of its places. Labels can lead it astray."""
    votes = 0
    for row, own in pictures.pointed.items():
        logits = tokens_of(pictures.grids[row]) @ part.weights + part.bias
        votes += 1 if logits[own].max() >= min(logits.max(), 0) else -1
    return votes >= 0
