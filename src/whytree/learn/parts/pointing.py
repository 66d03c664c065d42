"""Parts that start where a person clicked or drew a box."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.learn.parts.checking import Found, borne_out, calibrated, too_few
from whytree.learn.parts.sample import FOLDS, Labelled, tokens_of
from whytree.learn.parts.training import ROUNDS, Pointed, train

_LEAST_AUC = 0.7
_MOST_POINTED = 320


class Place(NamedTuple):
    """Where a person saw a label, in the picture's own pixels. A click is a box with no area."""

    row: int
    label: int
    box: tuple[float, float, float, float]


def teach_parts(
    data: Labelled, names: Sequence[str], feature: str, places: Sequence[Place]
) -> Found:
    """One part for each label that has places, named as the label. The labels do the rest."""
    pointed, means = _pointed(data.grids, places)
    present = data.present.copy()
    for place in places:
        present[place.row, place.label] = True
    data = replace(data, present=present, absent=data.absent & ~present)
    unmarked = (label for label in range(len(names)) if label not in means)
    causes = too_few(data, FOLDS) | dict.fromkeys(unmarked, "no place is marked for it")
    detectors = []
    for batch in data.batches([label for label in sorted(means) if label not in causes]):
        marked = [row for row in sorted(pointed) if pointed[row].keys() & batch]
        rows = np.union1d(data.sample(batch), marked[:_MOST_POINTED])
        offsets = np.array([means[label] for label in batch]) - data.background.mean
        starts = np.linalg.solve(data.background.covariance, offsets.T).T
        detectors += train(data, rows, starts, np.array(batch), pointed, ROUNDS)
    found = calibrated(data, detectors, feature, causes)
    found = found.keeping(
        borne_out(data, found, _LEAST_AUC, chance=0.5), "it did not hold up on held-out pictures"
    )
    found = found.keeping(
        _stayed(data.grids, found, pointed), "what sets its pictures apart is not at its places"
    )
    own = tuple(names[label] for label in found.labels)
    return found._replace(parts=replace(found.parts, names=own, basis="taught"))


def _pointed(grids: TokenGrids, places: Sequence[Place]) -> tuple[Pointed, dict[int, Floats]]:
    """The patches within half a patch of the places, and each label's mean token there."""
    pointed: dict[int, dict[int, Ints]] = {}
    means: dict[int, Floats] = {}
    sizes, counts = grids.sizes, np.bincount([place.label for place in places])
    for row, label, box in places:
        grid = grids[row]
        shape = np.array(grid.shape[:2])
        corners = (np.reshape(box, (2, 2)) / sizes[row])[:, ::-1] * shape
        start, end = np.add(corners, [[-0.5], [0.5]]).clip(0, shape - 1).astype(int)
        down, across = map(np.arange, start, end + 1)
        patches = (down[:, None] * shape[1] + across).ravel()
        own = pointed.setdefault(row, {})
        own[label] = np.union1d(own.get(label, patches), patches)
        means[label] = means.get(label, 0) + tokens_of(grid)[patches].mean(axis=0) / counts[label]
    return pointed, means


def _stayed(grids: TokenGrids, found: Found, pointed: Pointed) -> Bools:
    """Which parts are seen, or strongest, at most of their places. Labels can lead one astray."""
    votes, parts = np.zeros(len(found.labels)), found.parts
    for row, own in pointed.items():
        for at in np.flatnonzero(np.isin(found.labels, list(own))):
            logits = tokens_of(grids[row]) @ parts.weights[:, at] + parts.bias[at]
            votes[at] += 1 if logits[own[found.labels[at]]].max() >= min(logits.max(), 0) else -1
    return np.asarray(votes > 0)
