"""First guesses at a label's parts, from the labels alone."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.data.grids import in_bands
from whytree.learn.parts.pictures import Background, Pictures
from whytree.learn.parts.training import auc
from whytree.model.kinds.parts import tokens_of

_RARE, _VARIED = 20, 12
"""How many patches of each sort stand for a picture."""
_WITH, _WITHOUT = 48, 96
"""How many pictures with a label and without it are searched."""
_CANDIDATES, _FINALISTS = 400, 80
_SAME_COSINE = 0.6
_STARTS = 6
"""The recurring patches that a label starts from, beside the one that stays in one place."""
_CELLS = 16


def starts_from_labels(
    pictures: Pictures, rows: Ints, labels: Sequence[int]
) -> tuple[Floats, Ints]:
    """A few detectors for each label, as (detectors, depth), and the label of each."""
    summaries: dict[int, Floats] = {}
    found = []
    for label in labels:
        own = rows[pictures.present[rows, label]][:_WITH]
        others = rows[pictures.absent[rows, label]][:_WITHOUT]
        searched = [*own, *others]
        for row in set(searched) - set(summaries):
            summaries[row] = _summary(pictures.grids[row], pictures.background)
        patches = np.array([summaries[row] for row in searched])
        recurring = _recurring(patches, len(own), np.random.default_rng(pictures.seed))[:_STARTS]
        found.append(np.vstack([recurring, _in_one_place(pictures, own, others)]))
    weights = np.vstack(found) @ pictures.background.half_whitening.T
    return weights, np.repeat(labels, [len(one) for one in found])


def _in_one_place(pictures: Pictures, own: Ints, others: Ints) -> Floats:
    """What differs most at one place. A tag or a burnt-in label need not be rare, but it stays."""

    def mean(rows: Ints) -> Floats:
        total = np.zeros((_CELLS, _CELLS, len(pictures.background.mean)), dtype=np.float32)
        for grid in pictures.grids[rows[:_WITH]]:
            total += grid[np.ix_(*(np.arange(_CELLS) * n // _CELLS for n in grid.shape[:2]))]
        return tokens_of(total) / len(rows[:_WITH])

    contrasts = (mean(own) - mean(others)) @ pictures.background.half_whitening
    return unit_rows(contrasts[np.linalg.norm(contrasts, axis=1).argmax()])


def _summary(grid: Floats, background: Background) -> Floats:
    """A picture's rarest patches, where small defects are, and a spread of its ordinary ones."""
    tokens = tokens_of(grid)
    rarity = np.concatenate(
        [np.linalg.norm(background.whitened(tokens_of(band)), axis=1) for band in in_bands(grid)]
    )
    # The ranks of the ordinary ones thin out, since most of a picture is its background.
    ranks = np.append(np.arange(_RARE), np.geomspace(_RARE, max(len(tokens), _RARE), _VARIED))
    order = np.argsort(-rarity, kind="stable")
    return unit_rows(background.whitened(tokens[order.take(ranks.astype(int), mode="clip")]))


def _recurring(summaries: Floats, count: int, random: np.random.Generator) -> Floats:
    """Patches with a close match in the first `count` pictures and not in the rest, best first."""
    present = np.arange(len(summaries)) < count

    def ranked(candidates: Floats) -> Floats:
        matches = (
            (tokens_of(summaries) @ candidates.T).reshape(*summaries.shape[:2], -1).max(axis=1)
        )
        return candidates[np.argsort(-auc(matches, present), kind="stable")]

    finalists = ranked(random.permutation(tokens_of(summaries[:count]))[:_CANDIDATES])[:_FINALISTS]
    # One patch is a noisy example, so each gives way to the mean of its closest matches.
    cosines = summaries[:count] @ finalists.T
    closest = np.argsort(-cosines.max(axis=1), axis=0, kind="stable")[: max(3, count // 4)]
    matches = summaries[closest, np.take_along_axis(cosines.argmax(axis=1), closest, axis=0)]
    distinct: list[Floats] = []
    for candidate in ranked(unit_rows(matches.mean(axis=0))):
        if all(candidate @ other < _SAME_COSINE for other in distinct):
            distinct.append(candidate)
    return np.array(distinct)
