"""Which images to hold out in turn."""

import numpy as np

from whytree.arrays import Bools, Ints
from whytree.measure.copies import numbered
from whytree.settings import HoldoutSettings

_RARER_BY, _RARE_WANTED, _RARE_FEWEST = 4, 39, 5  # 39 allow one miss at a coverage of 0.95


def group_folds(labels: Ints, groups: Ints, holdout: HoldoutSettings, seed: int) -> list[Bools]:
    """Enough stratified folds of whole groups to hold out in turn. There may be none.

    No fold takes all of a class's images, so a group that holds them all is never held out.
    A rare class gets further folds, as its bar for `--coverage` rests on its own images.
    """
    n_folds = round(1 / holdout.share)
    groups, counts = numbered(groups.tolist()), np.bincount(labels)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    contents = [np.unique(labels[rows], return_counts=True) for rows in members]
    order = np.random.default_rng(seed).permutation(len(members)).tolist()
    order.sort(key=lambda g: (-len(members[g]), contents[g][0][contents[g][1].argmax()]))

    held = np.zeros((n_folds, len(counts)), dtype=np.int64)
    sizes, fold_of = np.zeros(n_folds, dtype=np.int64), np.full(len(labels), -1)
    for group in order:
        classes, images = contents[group]
        already = held[:, classes]
        possible = (already + images < counts[classes]).all(axis=1)
        # The fold with the least of these classes, and of those the smallest.
        fold = np.lexsort((sizes, already @ (images / counts[classes]), ~possible))[0]
        if possible[fold]:
            held[fold, classes] += images
            sizes[fold] += images.sum()
            fold_of[members[group]] = fold
    used = np.flatnonzero(sizes)
    is_rare = (counts >= _RARE_FEWEST) & (_RARER_BY * counts <= counts.max())
    wanted = np.minimum(held.sum(axis=0), _RARE_WANTED) * is_rare
    so_far = np.cumsum(held[used], axis=0)
    too_few = (so_far.sum(axis=1) < holdout.enough) | (so_far < wanted).any(axis=1)
    return [fold_of == fold for fold in used[: too_few.sum() + 1]]
