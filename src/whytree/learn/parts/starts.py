"""First guesses at a label's parts, from the labels alone."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Bools, Floats, Ints, unit_rows
from whytree.data.grids import in_bands
from whytree.learn.parts.sample import Background, Labelled, tokens_of

_RARE, _VARIED = 20, 12
"""How many patches of each sort stand for a picture."""
_WITH, _WITHOUT = 48, 96
"""How many pictures with a label and without it are searched."""
_CANDIDATES, _FINALISTS = 400, 80
_SAME_COSINE = 0.6
_CELLS = 16


def starts_from_labels(
    data: Labelled, rows: Ints, labels: Sequence[int], count: int
) -> tuple[Floats, Ints]:
    """Up to `count` + 1 detectors a label, as (detectors, depth), and the label of each."""
    digests: dict[int, Floats] = {}
    found = []
    for label in labels:
        own = rows[data.present[rows, label]][:_WITH]
        others = rows[data.absent[rows, label]][:_WITHOUT]
        searched = [*own, *others]
        for row in set(searched) - set(digests):
            digests[row] = _digest(data.grids[row], data.background)
        patches = np.array([digests[row] for row in searched])
        recurring = _recurring(patches, len(own), np.random.default_rng(data.seed))[:count]
        found.append(np.vstack([recurring, _in_one_place(data, own, others)]))
    weights = np.vstack(found) @ data.background.half_whitening.T
    return weights, np.repeat(labels, [len(one) for one in found])


def auc(scores: Floats, present: Bools) -> Floats:
    """For each column, how often a picture with the label scores above one without."""
    from scipy.stats import mannwhitneyu  # Slow to import, and embeddings need none of it.

    own, others = scores[present], scores[~present]
    return np.asarray(mannwhitneyu(own, others, method="asymptotic")[0] / len(own) / len(others))


def _in_one_place(data: Labelled, own: Ints, others: Ints) -> Floats:
    """What differs most at one place. A tag or a burnt-in label need not be rare, but it stays."""

    def mean(rows: Ints) -> Floats:
        total = np.zeros((_CELLS, _CELLS, len(data.background.mean)), dtype=np.float32)
        for grid in data.grids[rows[:_WITH]]:
            total += grid[np.ix_(*(np.arange(_CELLS) * n // _CELLS for n in grid.shape[:2]))]
        return tokens_of(total) / len(rows[:_WITH])

    contrasts = (mean(own) - mean(others)) @ data.background.half_whitening
    return unit_rows(contrasts[np.linalg.norm(contrasts, axis=1).argmax()])


def _digest(grid: Floats, background: Background) -> Floats:
    """A picture's rarest patches, where small defects are, and a spread of its ordinary ones."""

    def whitened(patches: Floats) -> Floats:
        return np.asarray((patches - background.mean) @ background.half_whitening)

    tokens = tokens_of(grid)
    rarity = np.concatenate(
        [np.linalg.norm(whitened(tokens_of(band)), axis=1) for band in in_bands(grid)]
    )
    # The ranks of the ordinary ones thin out, since most of a picture is its background.
    ranks = np.append(np.arange(_RARE), np.geomspace(_RARE, max(len(tokens), _RARE), _VARIED))
    order = np.argsort(-rarity, kind="stable")
    return unit_rows(whitened(tokens[order.take(ranks.astype(int), mode="clip")]))


def _recurring(digests: Floats, count: int, random: np.random.Generator) -> Floats:
    """Patches with a close match in the first `count` pictures and not in the rest, best first."""
    present = np.arange(len(digests)) < count

    def ranked(candidates: Floats) -> Floats:
        matches = (tokens_of(digests) @ candidates.T).reshape(*digests.shape[:2], -1).max(axis=1)
        return candidates[np.argsort(-auc(matches, present), kind="stable")]

    finalists = ranked(random.permutation(tokens_of(digests[:count]))[:_CANDIDATES])[:_FINALISTS]
    # One patch is a noisy example, so each gives way to the mean of its closest matches.
    cosines = digests[:count] @ finalists.T
    closest = np.argsort(-cosines.max(axis=1), axis=0, kind="stable")[: max(3, count // 4)]
    matches = digests[closest, np.take_along_axis(cosines.argmax(axis=1), closest, axis=0)]
    distinct: list[Floats] = []
    for candidate in ranked(unit_rows(matches.mean(axis=0))):
        if all(candidate @ other < _SAME_COSINE for other in distinct):
            distinct.append(candidate)
    return np.array(distinct)
