"""Whether a phrase describes a branch, and how surely. No label is predicted here."""

from math import ceil

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import plainest_first
from whytree.learn.task import Task
from whytree.learn.tree.attributes import contrast, tabularity
from whytree.learn.tree.synonyms import SAME_MEANING, meanings, shared_directions
from whytree.model.tree import Tree

OVER_HALF = 0.5001
"""A concept must suit most of a branch's classes. Exactly half, after rounding, is not most."""
_LEAST_LIFT = 0.2
"""How far a phrase must stand out on a branch, as a share of the phrase that stands out most."""
_DENOISED_SHARE = 0.8
"""The part of a phrase's match that is measured only along the directions that phrases share."""
_MATCH_WEIGHT = 0.5
"""How much a phrase's plain match with a class counts, beside its rise over the other classes."""
_COARSE_WEIGHT, _FEW_CLASSES = 2, 30
"""How much the denoised match counts too, and the number of classes at which that has halved.
It sheds chance matches, but also the fine distinctions that many classes need."""
_SURE_SHARE, _MOST_SURE = 0.005, 25
"""The penalty factor starts to grow once this share of the phrases, or this many, describe a class
better. Without the second, a long list would leave the whole shortlist free of it."""
_TABLE_FACTOR = 2.5
"""A table's wrong cells predict nearly as well as its right ones, so its penalties rise by this.
It was chosen as the constants of `attributes.py` were."""
_PHRASE_SAMPLE = 20_000
"""So many phrases are enough to find the directions that a list shares."""


def describe(
    task: Task, tree: Tree, phrases: Candidates, shortlist: int, allowed: Bools | bool = True
) -> tuple[Candidates, Bools, Floats]:
    """The phrases that describe some branch, plainest first, and two tables of branches by those.

    The first says where each is eligible: it is among the best matches for the branch's images
    that are `allowed` there, and scores clearly higher on them than on the average image. The
    second is its penalty factor: 0 for the best, rising with the logarithm of its rank.
    """
    for_match, for_aptness = _queries(task, phrases.vectors)
    shortlisted = _shortlists(tree, for_match, phrases.vectors, allowed, shortlist)
    rows = np.flatnonzero(shortlisted.any(axis=0))
    rows = rows[plainest_first([phrases.texts[row] for row in rows])]
    vectors = phrases.vectors[rows]
    eligible = shortlisted[:, rows] & _stands_out(task, tree, vectors)

    aptness = for_aptness @ vectors.T
    if tabular := tabularity(phrases.texts):
        aptness += tabular * (contrast(task.offsets, phrases)[:, rows] - aptness)
    # Each class ranks for itself, so that a group pays for a phrase that fits only some of it.
    rivals = eligible[[tree.branches_over(label)[-1] for label in range(tree.n_classes)]]
    sure = min(_SURE_SHARE * len(phrases), _MOST_SURE)
    for own, its_rivals in zip(aptness, rivals, strict=True):
        ranks = np.searchsorted(np.sort(-own[its_rivals]), -own)
        own[:] = np.log1p(ranks / sure)  # In place: with many classes, these tables are large.
    penalty_factor = tree.averaging @ aptness
    penalty_factor *= 1 + _TABLE_FACTOR * tabular
    _keep_plainest(eligible, penalty_factor, meanings(vectors, among=phrases.vectors))
    wanted = eligible.any(axis=0)
    return phrases.take(rows[wanted]), eligible[:, wanted], penalty_factor[:, wanted]


def _queries(task: Task, vectors: Floats) -> tuple[Floats, Floats]:
    """(classes, width) twice: a phrase's product with these is its match, and its aptness.

    Aptness is mostly the match's rise over its mean across classes. Both lean on cosines along
    the phrases' shared directions, which shed chance matches. They shed fine distinctions too,
    so aptness leans on them more where the classes are few.
    """
    sample = vectors[:: ceil(len(vectors) / _PHRASE_SAMPLE)]
    centred = sample - sample.mean(axis=0)
    shared, _ = shared_directions(centred)

    def standardised(queries: Floats) -> Floats:
        return np.asarray(queries / ((queries @ centred.T).std(axis=1, keepdims=True) + 1e-12))

    denoised = standardised(task.centroids @ shared @ shared.T)
    match = (1 - _DENOISED_SHARE) * standardised(task.centroids) + _DENOISED_SHARE * denoised
    coarse = _COARSE_WEIGHT / (1 + (task.n_classes / _FEW_CLASSES) ** 2)
    return match, standardised(task.offsets) + _MATCH_WEIGHT * match + coarse * denoised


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


def _stands_out(task: Task, tree: Tree, vectors: Floats) -> Bools:
    """Which phrases score clearly above average on each branch, and on most of its classes."""
    covariance, mean = np.add(*task.covariances()), task.centroids.mean(axis=0)
    variances = np.einsum("ij,ij->i", vectors @ covariance, vectors)
    variances[variances <= 1e-10 * np.trace(covariance) + 1e-12 * (mean @ mean)] = 1  # Rounding.
    lifts = task.offsets @ (vectors / np.sqrt(variances)[:, None]).T
    holds_for_most = tree.averaging @ (lifts > 0) > OVER_HALF
    lifts = tree.averaging @ lifts
    least = _LEAST_LIFT * lifts.max(axis=1, keepdims=True, initial=0)
    return np.asarray(holds_for_most & (lifts > least))


def _keep_plainest(eligible: Bools, penalty_factor: Floats, meaning: Floats) -> None:
    """Of eligible phrases that say the same, only the first stays, with their least penalty."""
    for of_branch, its_factor in zip(eligible, penalty_factor, strict=True):
        rows = np.flatnonzero(of_branch)
        vectors = meaning[rows]
        same = np.triu(vectors @ vectors.T > SAME_MEANING, k=1)
        for plain in np.flatnonzero(same.any(axis=1)):
            if of_branch[rows[plain]]:
                wordy = rows[same[plain]]
                its_factor[rows[plain]] = min(its_factor[rows[plain]], its_factor[wordy].min())
                of_branch[wordy] = False
