"""The answers that the default method may weigh, and the branches that each one describes."""

from math import ceil

import numpy as np

from whytree.arrays import Floats
from whytree.data.features import Features
from whytree.learn.answering.scoring import answers_of
from whytree.learn.answering.subjects import applying, has_subject
from whytree.learn.detectors import DetectorCandidates
from whytree.learn.task import Task
from whytree.model.kinds.answers import Answers
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.tree import Tree
from whytree.settings import Settings

# These were set by reading the reasons for training photos, and by accuracy on held-out ones.
_LEAST_MEAN = 0.01
"""An answer's least mean probability on a branch. Look-alike classes differ in near misses."""
_LEAST_GENERAL_LIFT, _CLEAR_GENERAL_LIFT = 0.15, 0.35
"""A question with no subject, such as the background, is answered less reliably. It serves a branch
only where it stands out, as a shortcut does, and costs more until it clearly does so."""
_SPREAD = 0.07
"""Most answers are near zero on most images, so they vary less than taught concepts do."""
_RATED_PER_CLASS = 200


def answer_candidates(task: Task, tree: Tree, settings: Settings) -> DetectorCandidates | None:
    """None if no candidate answers a question.

    An answer describes a branch if its question applies to one of the branch's classes, and it is
    more probable there than in the average class. The more rarely it is seen, the more it costs.
    So a mixed group has reasons for each of its members, and cites those that an image shows.
    """
    candidates = task.candidates.tidied()
    if not candidates.questions:
        return None
    answers, is_general = answers_of(candidates), ~has_subject(candidates)
    means, shares = _by_class(task, answers)
    mean, seen = tree.averaging @ means, tree.averaging @ shares
    eligible = tree.averaging @ applying(task.centroids, answers) > 0
    penalty_factor = -np.log(np.maximum((mean + seen) / 2, 0.01))
    # In a file with no subjects at all, no question is more general than another.
    is_general &= not is_general.all()
    lift = mean - means.mean(axis=0)
    penalty_factor += is_general * np.interp(
        lift, (_LEAST_GENERAL_LIFT, _CLEAR_GENERAL_LIFT), (1, 0)
    )
    if settings.tree.describe:
        eligible &= (mean >= _LEAST_MEAN) & (lift > _LEAST_GENERAL_LIFT * is_general)
    # Every branch needs one concept, so the one most seen there is kept even if it is not eligible.
    rows = np.union1d(np.flatnonzero(eligible.any(axis=0)), penalty_factor.argmin(axis=1))
    offered = answers.keeping(rows)
    scores = offered.scores(task.features)
    return DetectorCandidates(offered, scores, eligible[:, rows], penalty_factor[:, rows], _SPREAD)


def _by_class(task: Task, answers: Answers) -> tuple[Floats, Floats]:
    """(classes, answers) twice: the mean score, and the share of images in which it is seen."""
    means, shares = np.empty((2, task.n_classes, len(answers.names)), dtype=np.float32)
    for label in range(task.n_classes):
        rows = np.flatnonzero(task.labels == label)
        some = rows[:: ceil(len(rows) / _RATED_PER_CLASS)]
        scores = answers.scores(Features(task.vectors[some]))
        means[label], shares[label] = scores.mean(axis=0), (scores > SEEN_ABOVE).mean(axis=0)
    return means, shares
