"""Parts that marks teach: a place starts one where a person pointed, and a no corrects one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.learn.parts.checking import Found, borne_out, calibrated, too_few
from whytree.learn.parts.covers import with_covered
from whytree.learn.parts.sample import FOLDS, Labelled, tokens_of
from whytree.learn.parts.training import Detector, train
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts, Support, strongest
from whytree.names import match_names

_LEAST_AUC = 0.7
_SUREST_SHARE = 0.3
_MOST_CORRECTIONS = 64
_NOT_BORNE_OUT = "held-out pictures do not bear it out. Point at it in more pictures"
_STRAYED = "what sets its pictures apart is not where you pointed. Check the places"


def labels_shown(present: Bools, marks: Marks, classes: Sequence[str]) -> Bools:
    """Which labels a concept is a sign of, going by its name or by the pictures that show it."""
    if (label := match_names(marks.concepts, classes)[0]) >= 0:
        return np.asarray(np.arange(len(classes)) == label)
    shown = present[marks.values[:, 0] >= PRESENT_FROM]
    if present.sum(axis=1).max() <= 1:
        return np.asarray(shown.any(axis=0))
    # Labels come together by chance, so it is the one that these pictures share most strikingly.
    surprise = shown.sum(axis=0) * -np.log(present.mean(axis=0).clip(1e-9))
    return np.asarray((surprise == surprise.max()) & (surprise > 0))


def taught(
    data: Labelled,
    marks: Marks,
    start: Floats | None,
    feature: str,
    covered: Mapping[str, TokenGrids],
    *,
    in_all: bool = True,
) -> Found:
    """The part of one column of marks, for the one label of `data`. A mark overrules the label.

    It begins at the marks' places, or without any as the detector `start`. Unless it is known to be
    `in_all` the label's pictures, it learns only from those that are most like the places.
    """
    present = np.where(marks.known, marks.values >= PRESENT_FROM, data.present)
    pointed = _pointed(data.grids, marks.places)
    data = replace(data, present=present, absent=~present, pointed=pointed)
    if causes := too_few(data, FOLDS):
        return calibrated(data, [], feature, causes)
    both = with_covered(data, covered)
    start = _start(both) if pointed or start is None else start
    marked = np.flatnonzero(marks.known & ~marks.by_class)

    def trained(shown: Bools) -> tuple[Detector, Found]:
        some = replace(both, present=np.pad(shown, (0, len(both.grids) - len(shown)))[:, None])
        (one,) = train(some, some.sample([0], first=marked), start[None], np.zeros(1, int))
        return one, calibrated(data, [one], feature, {}, shown)

    shown = has_label = present[:, 0]
    if not in_all:
        # Pressed to be found in every picture of its class, it would come to mean the class.
        said_yes = has_label & marks.known[:, 0] & ~marks.by_class[:, 0]
        rows = np.flatnonzero(has_label).tolist()
        likeness = np.array([strongest(data.grids, row, start[:, None])[0] for row in rows])
        bar = np.sort(likeness)[-max(round(_SUREST_SHARE * len(likeness)), FOLDS)]
        shown = said_yes.copy()
        shown[has_label] |= likeness >= bar
        shown |= has_label & (trained(shown)[1].scores[:, 0] > SEEN_ABOVE)
    detector, found = trained(shown)
    refused = data.grids[marked[~present[marked, 0]]]
    found = found._replace(parts=_corrected(found.parts, detector.own, refused, both))
    if not _stayed(found.parts, data):
        return found.keeping(np.array([False]), _STRAYED)
    return found.keeping(borne_out(data, found, _LEAST_AUC, chance=0.5), _NOT_BORNE_OUT)


def first_detector(grids: TokenGrids, marks: Marks, feature: str) -> Parts:
    """At once, what the places of one column of marks have in common. It is good for ranking only.

    Its logit is 2 at the mean of those places, and 0 halfway from there to an ordinary patch.
    """
    data = replace(Labelled.of(grids, marks.known), pointed=_pointed(grids, marks.places))
    weights = _start(data)
    bias, faint = np.array([-2 - weights @ data.background.mean]), np.zeros(1)
    support = (Support(0.5, 0, 0, 0, 0, ()),)
    return Parts(marks.concepts, feature, weights[:, None], bias, faint, support, basis="taught")


def _start(data: Labelled) -> Floats:
    shown = [tokens_of(data.grids[row])[own].mean(axis=0) for row, own in data.pointed.items()]
    offset = np.mean(shown, axis=0) - data.background.mean
    weights = np.linalg.solve(data.background.steadied, offset)
    return np.asarray(4 * weights / (weights @ offset or 1))


def _pointed(grids: TokenGrids, places: Ints) -> dict[int, Ints]:
    """By row, the patches within half a patch of the places."""
    pointed: dict[int, Ints] = {}
    for (row, _, *box), size in zip(places.tolist(), grids[places[:, 0]].sizes, strict=True):
        shape = np.array(grids[row].shape[:2])
        corners = (np.reshape(box, (2, 2)) / size)[:, ::-1] * shape
        start, end = np.add(corners, [[-0.5], [0.5]]).clip(0, shape - 1).astype(int)
        down, across = map(np.arange, start, end + 1)
        patches = (down[:, None] * shape[1] + across).ravel()
        pointed[row] = np.union1d(pointed.get(row, patches), patches)
    return pointed


def _corrected(part: Parts, typical: Floats, refused: TokenGrids, data: Labelled) -> Parts:
    """The least change after which it is not seen in these pictures, but as before at `typical`."""
    weights, bias, left = part.weights[:, 0].copy(), part.bias.copy(), _MOST_CORRECTIONS
    while left:
        before = left
        for tokens in map(tokens_of, refused):
            logits = tokens @ weights + bias
            if left and logits.max() > -0.1:
                offset = tokens[logits.argmax()] - typical
                away = np.linalg.solve(data.background.steadied, offset)
                away *= (logits.max() + 1) / (away @ offset or np.inf)
                weights, bias, left = weights - away, bias + away @ typical, left - 1
        if left == before:
            break
    return replace(part, weights=weights[:, None], bias=bias)


def _stayed(part: Parts, data: Labelled) -> bool:
    """Whether it is seen, or strongest, at most of its places. Labels can lead it astray."""
    votes = 0
    for row, own in data.pointed.items():
        logits = tokens_of(data.grids[row]) @ part.weights + part.bias
        votes += 1 if logits[own].max() >= min(logits.max(), 0) else -1
    return votes >= 0
