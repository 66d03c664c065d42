"""Whether a phrase describes a branch, and how surely. No label is predicted here."""

from dataclasses import dataclass

import numpy as np

from whytree.arrays import Bools, Floats, Ints, softmax
from whytree.concepts.candidates import Candidates
from whytree.learn.task import Task
from whytree.learn.tree.images import Images
from whytree.learn.tree.subjects import on_subject
from whytree.learn.tree.wording import families, leading_directions, meanings, plainest_first
from whytree.model.tree import Tree
from whytree.settings.tree import TreeSettings

_SHARE_ON_SUBJECT = 0.7
_LEAST_LIFT = 0.0
_SURE_SHARE = 0.01
_MARKED = 2.5
_COMMON = 0.3
_SAME_MEANING = 0.9
_DENOISED = 0.5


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
    found = describe(
        task, Images.of(task), tree, candidates.take(order), settings or TreeSettings()
    )
    return found.eligible[:, np.argsort(order)]


def describe(
    task: Task, images: Images, tree: Tree, candidates: Candidates, settings: TreeSettings
) -> Description:
    """Test candidates, which come plainest first, against every branch.

    A phrase is eligible if it is on the branch's subject, is among the best matches for the
    branch's images, and scores higher on them than on the rest.
    """
    averaging = tree.membership / tree.membership.sum(axis=1, keepdims=True)
    suits = averaging @ on_subject(task.centroids, candidates) >= _SHARE_ON_SUBJECT
    match = _match(averaging @ task.centroids, candidates.vectors)
    eligible = suits & (_ranks(match, suits) < settings.shortlist)
    eligible &= _stands_out(task, images, averaging, candidates.vectors)

    contrast = averaging @ _contrast(task.centroids - images.mean, candidates)
    ranks = _ranks(contrast, eligible)
    _keep_plainest(eligible, ranks, meanings(candidates.vectors))
    doubt = np.log1p(ranks / (_SURE_SHARE * len(candidates)), dtype=np.float32)
    return Description(eligible, doubt)


def _match(centroids: Floats, vectors: Floats) -> Floats:
    """The plain cosine, which knows the subject, plus the same along the shared directions."""
    centred = vectors - vectors.mean(axis=0)
    shared, _ = leading_directions(centred)
    denoised = (centroids @ shared) @ (centred @ shared).T
    return (1 - _DENOISED) * _standardised(
        centroids @ centred.T, axis=1
    ) + _DENOISED * _standardised(denoised, axis=1)


def _stands_out(task: Task, images: Images, averaging: Floats, vectors: Floats) -> Bools:
    lift = averaging @ (task.centroids - images.mean) @ vectors.T / images.spread_along(vectors)
    lift /= 1 - (averaging > 0).mean(axis=1, keepdims=True)
    return np.asarray(lift > _LEAST_LIFT)


def _contrast(offsets: Floats, candidates: Candidates) -> Floats:
    """(classes, candidates): how far a class leans toward a phrase rather than its alternatives.

    "Red throat" is measured against the other throats, and any other phrase against all phrases.
    """
    groups = families(candidates.texts)
    centred = candidates.vectors - candidates.vectors.mean(axis=0)
    for rows in groups:
        centred[rows] -= centred[rows].mean(axis=0)
    shared, spreads = leading_directions(centred)
    contrast = _standardised((offsets @ shared / spreads) @ (centred @ shared).T)
    for rows in groups:
        contrast[:, rows] += _usualness(contrast[:, rows], centred[rows])
    return contrast


def _usualness(contrast: Floats, centred: Floats) -> Floats:
    """A guess at which of a family's phrases hold most often. It adds up to zero.

    Encoders react strongly to a rare "purple" and faintly to an everyday "brown". The everyday
    phrases lie near their family's mean, and come first in it for many classes.
    """
    distances = np.linalg.norm(centred, axis=1)
    wins = np.log(softmax(2 * contrast).mean(axis=0) + 1e-9)
    guess = _COMMON * wins - _MARKED * distances / (distances.mean() + 1e-9)
    return np.asarray(guess - guess.mean())


def _keep_plainest(eligible: Bools, ranks: Ints, meaning: Floats) -> None:
    """Among phrases that say the same of a branch, the first takes the best rank and stays."""
    for of_branch, its_ranks in zip(eligible, ranks, strict=True):
        rows = np.flatnonzero(of_branch)
        same = np.triu(meaning[rows] @ meaning[rows].T > _SAME_MEANING, k=1)
        for plain in np.flatnonzero(same.any(axis=1)):
            if of_branch[rows[plain]]:
                wordy = rows[same[plain]]
                its_ranks[rows[plain]] = min(its_ranks[rows[plain]], its_ranks[wordy].min())
                of_branch[wordy] = False


def _ranks(scores: Floats, preferred: Bools) -> Ints:
    """Each row's places from 0, highest score first, with the preferred ahead of all others."""
    order = np.lexsort((-scores, ~preferred), axis=1)
    ranks = np.empty(scores.shape, dtype=np.int32)
    np.put_along_axis(ranks, order, np.arange(scores.shape[1], dtype=np.int32)[None], axis=1)
    return ranks


def _standardised(scores: Floats, axis: int | None = None) -> Floats:
    """Scores that already average zero, in units of their spread."""
    return np.asarray(scores / (scores.std(axis=axis, keepdims=True) + 1e-12))
