"""Whether a phrase describes a branch, and how surely. No label is predicted here."""

from dataclasses import dataclass

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import plainest_first
from whytree.learn.task import Task
from whytree.learn.tree.attributes import contrast, tabularity
from whytree.learn.tree.images import Images
from whytree.learn.tree.subjects import on_subject
from whytree.learn.tree.wording import SAME_MEANING, meanings, shared_directions, standardised
from whytree.model.tree import Tree
from whytree.settings.tree import TreeSettings

_OVER_HALF = 0.5001
_LEAST_LIFT = 0.2
"""As a share of the greatest lift that any phrase has on the branch."""
_FEW_CLASSES = 30
_DENOISED = 0.45
_COARSE_WEIGHT = 2
_MATCH_WEIGHT = 0.5
_SURE_SHARE = 0.005
"""Doubt starts to tell once this share of the phrases describe a class better."""
_TABLE_DOUBT = 1.2
_TRACE = 0.01


@dataclass(frozen=True, eq=False)
class Description:
    """Both are (branches, candidates), with the branches in the order of `Tree.membership`."""

    eligible: Bools
    doubt: Floats
    """0 for the phrase that describes a branch best, rising with the logarithm of its rank."""


def describes(
    task: Task, tree: Tree, candidates: Candidates, settings: TreeSettings | None = None
) -> Bools:
    """(branches, candidates): which phrases describe which rows of `tree.membership`."""
    order = plainest_first(candidates.texts)
    found = describe(Images.of(task), tree, candidates.take(order), settings or TreeSettings())
    return found.eligible[:, np.argsort(order)]


def describe(
    images: Images, tree: Tree, candidates: Candidates, settings: TreeSettings
) -> Description:
    """Test candidates, which come plainest first, against every branch.

    A phrase is eligible if it is on the branch's subject, is among the best matches for the
    branch's images, and scores clearly higher on them than on the average image.
    """
    averaging, lifts = tree.averaging, images.lifts(candidates.vectors)
    suits = on_subject(images.offsets + images.mean, candidates)
    match, aptness = _likeness(images, candidates.vectors)
    eligible = _eligible(averaging, suits, match, lifts, settings.shortlist)

    if tabular := tabularity(candidates.texts):
        aptness += tabular * (contrast(images.offsets, candidates) - aptness)
    # Doubt is a class's own, so that a group pays for a phrase that fits only some of it.
    rivals = eligible[[tree.spans[path[-1][0]].start + path[-1][1] for path in tree.paths]]
    ranks = _ranks(aptness, rivals)
    sure = _SURE_SHARE * np.maximum(suits.sum(axis=1, keepdims=True), 1)
    # A table's wrong cells predict nearly as well as its right ones, so they need more restraint.
    doubt = averaging @ np.log1p(ranks / sure, dtype=np.float32) * (1 + _TABLE_DOUBT * tabular)
    _keep_plainest(eligible, doubt, meanings(candidates.vectors))
    return Description(eligible, doubt - doubt.min(axis=1, keepdims=True))


def untested(images: Images, tree: Tree, candidates: Candidates) -> Description:
    """Every phrase is eligible. A trace of doubt says which one a branch should start from."""
    lifts = tree.averaging @ images.lifts(candidates.vectors)
    doubt = _TRACE * (lifts.max(axis=1, keepdims=True) - lifts)
    return Description(np.ones(lifts.shape, dtype=bool), doubt)


def _eligible(
    averaging: Floats, suits: Bools, match: Floats, lifts: Floats, shortlist: int
) -> Bools:
    on_its_subject = averaging @ suits > _OVER_HALF
    shortlisted = _ranks(averaging @ match, on_its_subject) < shortlist
    lift = averaging @ lifts
    stands_out = lift > _LEAST_LIFT * lift.max(axis=1, keepdims=True)
    holds_for_most = averaging @ (lifts > 0) > _OVER_HALF
    return np.asarray(on_its_subject & shortlisted & stands_out & holds_for_most)


def _likeness(images: Images, vectors: Floats) -> tuple[Floats, Floats]:
    """(classes, candidates) twice: each phrase's match with a centroid, and how apt it is.

    Aptness is mostly the match's rise over its mean across classes. Both lean on cosines along
    the phrases' shared directions, which shed chance matches. They shed fine distinctions too,
    so aptness leans on them more where the classes are few.
    """
    centred, centroids = vectors - vectors.mean(axis=0), images.offsets + images.mean
    shared, _ = shared_directions(centred)
    denoised = standardised((centroids @ shared) @ (centred @ shared).T, axis=1)
    match = (1 - _DENOISED) * standardised(centroids @ centred.T, axis=1) + _DENOISED * denoised
    rise = standardised(images.offsets @ centred.T, axis=1)
    coarse = _COARSE_WEIGHT / (1 + (len(centroids) / _FEW_CLASSES) ** 2)
    return match, rise + _MATCH_WEIGHT * match + coarse * denoised


def _ranks(scores: Floats, rivals: Bools) -> Ints:
    """For each score, how many of the rivals in its row score higher."""
    ranks = np.empty(scores.shape, dtype=np.int32)
    for row, (its_scores, its_rivals) in enumerate(zip(scores, rivals, strict=True)):
        ranks[row] = np.searchsorted(np.sort(-its_scores[its_rivals]), -its_scores)
    return ranks


def _keep_plainest(eligible: Bools, doubt: Floats, meaning: Floats) -> None:
    """Of eligible phrases that say the same, only the first stays, with the least of the doubts."""
    for of_branch, its_doubt in zip(eligible, doubt, strict=True):
        rows = np.flatnonzero(of_branch)
        vectors = meaning[rows]
        same = np.triu(vectors @ vectors.T > SAME_MEANING, k=1)
        for plain in np.flatnonzero(same.any(axis=1)):
            if of_branch[rows[plain]]:
                wordy = rows[same[plain]]
                its_doubt[rows[plain]] = min(its_doubt[rows[plain]], its_doubt[wordy].min())
                of_branch[wordy] = False
