"""The answers that the default method may weigh, and the branches that each one describes."""

import numpy as np

from whytree.arrays import class_means
from whytree.learn.answering.scoring import answers_of
from whytree.learn.answering.subjects import applying, has_subject
from whytree.learn.detectors import DetectorCandidates
from whytree.learn.task import Task
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.tree import Tree
from whytree.settings import Settings

# These were set by reading the reasons for training photos, and by accuracy on held-out ones.
_LEAST_GENERAL_LIFT, _CLEAR_GENERAL_LIFT = 0.15, 0.35
"""A question with no subject, such as the background, is answered less reliably. It serves a branch
only where it stands out, as a shortcut does, and costs more until it clearly does so."""


def answer_candidates(task: Task, tree: Tree, settings: Settings) -> DetectorCandidates | None:
    """None if no candidate answers a question.

    An answer describes a branch if its question applies to one of the branch's classes, and it is
    seen there more often than in the average class. The more rarely it is seen, the more it costs.
    So a mixed group has reasons for each of its members, and cites those that an image shows.
    """
    candidates = task.candidates.tidied()
    if not candidates.questions:
        return None
    answers, is_general = answers_of(candidates), ~has_subject(candidates)
    scores = answers.scores(task.features)
    shares = class_means((scores > SEEN_ABOVE).astype(np.float32), task.targets, task.n_classes)
    seen = tree.averaging @ shares
    eligible = tree.averaging @ applying(task.centroids, answers) > 0
    penalty_factor = -np.log(np.maximum(seen, 0.01))
    # In a file with no subjects at all, no question is more general than another.
    is_general &= not is_general.all()
    lift = seen - shares.mean(axis=0)
    penalty_factor += is_general * np.interp(
        lift, (_LEAST_GENERAL_LIFT, _CLEAR_GENERAL_LIFT), (1, 0)
    )
    if settings.tree.describe:
        eligible &= lift > _LEAST_GENERAL_LIFT * is_general
    found = DetectorCandidates(answers, scores, eligible, penalty_factor)
    return found.keeping(np.flatnonzero(eligible.any(axis=0)))
