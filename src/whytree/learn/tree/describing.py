"""Whether a phrase describes a branch, and how surely. No label is predicted here."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import plainest_first
from whytree.learn.tree import constants
from whytree.learn.tree.attributes import contrast, tabularity
from whytree.learn.tree.images import Images
from whytree.learn.tree.wording import meanings, shared_directions
from whytree.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Description:
    """The tables are (branches, rows), with the branches in the order of `Tree.membership`."""

    rows: Ints
    """The candidates that some branch may want, plainest first."""
    eligible: Bools
    penalty_factor: Floats
    """0 for the phrase that describes a branch best, rising with the logarithm of its rank."""


def describe(
    images: Images, tree: Tree, candidates: Candidates, shortlist: int, allowed: Bools | bool = True
) -> Description:
    """Test the candidates against every branch. `allowed` is (branches, candidates).

    A phrase is eligible if it is among the best matches for the branch's images, and scores
    clearly higher on them than on the average image.
    """
    for_match, for_aptness = _queries(images, candidates.vectors)
    shortlisted = _shortlists(tree, for_match, candidates.vectors, allowed, shortlist)
    rows = np.flatnonzero(shortlisted.any(axis=0))
    rows = rows[plainest_first([candidates.texts[row] for row in rows])]

    vectors = candidates.vectors[rows]
    eligible = shortlisted[:, rows] & _stands_out(images, tree, vectors)

    aptness = for_aptness @ vectors.T
    if tabular := tabularity(candidates.texts):
        aptness += tabular * (contrast(images.offsets, candidates)[:, rows] - aptness)
    # Each class ranks for itself, so that a group pays for a phrase that fits only some of it.
    rivals = eligible[[tree.spans[path[-1][0]].start + path[-1][1] for path in tree.paths]]
    sure = min(constants.SURE_SHARE * len(candidates), constants.MOST_SURE)
    for own, its_rivals in zip(aptness, rivals, strict=True):
        ranks = np.searchsorted(np.sort(-own[its_rivals]), -own)
        own[:] = np.log1p(ranks / sure)  # In place: with many classes, these tables are large.
    penalty_factor = tree.averaging @ aptness
    penalty_factor *= 1 + constants.TABLE_FACTOR * tabular
    _keep_plainest(eligible, penalty_factor, meanings(candidates.vectors, rows))
    wanted = eligible.any(axis=0)
    return Description(rows[wanted], eligible[:, wanted], penalty_factor[:, wanted])


def untested(tree: Tree, candidates: Candidates) -> Description:
    """Every phrase is eligible, at no cost."""
    rows = plainest_first(candidates.texts)
    eligible = np.ones((len(tree.membership), len(rows)), dtype=bool)
    return Description(rows, eligible, np.zeros(eligible.shape, dtype=np.float32))


def _queries(images: Images, vectors: Floats) -> tuple[Floats, Floats]:
    """(classes, width) twice: a phrase's product with these is its match, and its aptness.

    Aptness is mostly the match's rise over its mean across classes. Both lean on cosines along
    the phrases' shared directions, which shed chance matches. They shed fine distinctions too,
    so aptness leans on them more where the classes are few.
    """
    sample = vectors[:: ceil(len(vectors) / constants.PHRASE_SAMPLE)]
    centred, centroids = sample - sample.mean(axis=0), images.offsets + images.mean
    shared, _ = shared_directions(centred)

    def standardised(queries: Floats) -> Floats:
        return np.asarray(queries / ((queries @ centred.T).std(axis=1, keepdims=True) + 1e-12))

    denoised, share = standardised(centroids @ shared @ shared.T), constants.DENOISED_SHARE
    match = (1 - share) * standardised(centroids) + share * denoised
    coarse = constants.COARSE_WEIGHT / (1 + (len(centroids) / constants.FEW_CLASSES) ** 2)
    return match, standardised(images.offsets) + constants.MATCH_WEIGHT * match + coarse * denoised


def _shortlists(
    tree: Tree, queries: Floats, vectors: Floats, allowed: Bools | bool, length: int
) -> Bools:
    """Each branch's best matches."""
    shortlisted = np.zeros((len(tree.membership), len(vectors)), dtype=bool)
    allowed = np.broadcast_to(allowed, shortlisted.shape)
    for span in tree.spans:
        for row, match in enumerate(tree.averaging[span] @ queries @ vectors.T, span.start):
            rivals = np.flatnonzero(allowed[row])
            if len(rivals) > length:
                rivals = rivals[np.argpartition(-match[rivals], length)[:length]]
            shortlisted[row, rivals] = True
    return shortlisted


def _stands_out(images: Images, tree: Tree, vectors: Floats) -> Bools:
    """Which phrases score clearly above average on each branch, and on most of its classes."""
    lifts = images.offsets @ (vectors / images.spreads(vectors)[:, None]).T
    holds_for_most = tree.averaging @ (lifts > 0) > constants.OVER_HALF
    lifts = tree.averaging @ lifts
    least = constants.LEAST_LIFT * lifts.max(axis=1, keepdims=True, initial=0)
    return np.asarray(holds_for_most & (lifts > least))


def _keep_plainest(eligible: Bools, penalty_factor: Floats, meaning: Floats) -> None:
    """Of eligible phrases that say the same, only the first stays, with their least penalty."""
    for of_branch, its_factor in zip(eligible, penalty_factor, strict=True):
        rows = np.flatnonzero(of_branch)
        vectors = meaning[rows]
        same = np.triu(vectors @ vectors.T > constants.SAME_MEANING, k=1)
        for plain in np.flatnonzero(same.any(axis=1)):
            if of_branch[rows[plain]]:
                wordy = rows[same[plain]]
                its_factor[rows[plain]] = min(its_factor[rows[plain]], its_factor[wordy].min())
                of_branch[wordy] = False
