"""The taught concepts, as candidates for the default method."""

import numpy as np

from whytree.arrays import class_means
from whytree.learn.detectors import DetectorCandidates, Preference
from whytree.learn.parts.candidates import part_columns
from whytree.learn.task import Task
from whytree.learn.teaching.lessons import teach
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import Settings

_LEAST_LIFT = 0.02
"""A reason must hold for most of a branch's images, and for more of them than of all images."""
_TRUSTED, _LEAST_RATE_IF_TRUSTED = 0.6, 0.2
"""A concept that the encoder can answer tells which images show it, so it may be rarer."""
_FACTOR_PER_MISS = 3.0
"""A concept's penalty factor is this times the share of the branch's images that lack it."""
_FEW_NOES = 3


def taught_candidates(task: Task, tree: Tree, settings: Settings) -> DetectorCandidates | None:
    """Every concept that has a mark on these images, or None if there is none."""
    marks = teachable(task)
    if marks is None:
        return None
    lessons = teach(task, marks)
    of_classes = class_means(lessons.chances, task.targets, task.n_classes)
    rates = tree.averaging @ of_classes
    lifts = rates - of_classes.mean(axis=0)
    least_rate = np.where(lessons.trust > _TRUSTED, _LEAST_RATE_IF_TRUSTED, SEEN_ABOVE)
    eligible = ((rates > least_rate) & (lifts > _LEAST_LIFT)) | (not settings.tree.describe)
    eligible &= [not one.has_failed for one in lessons.concepts.checks]
    offer = DetectorCandidates(
        lessons.concepts,
        lessons.chances,
        eligible,
        _FACTOR_PER_MISS * (1 - rates),
        Preference.TAUGHT,
    )
    # A few noes say where a phrase is wrong, and nothing of what it means, so it keeps its words.
    is_shown = (marks.values >= PRESENT_FROM).any(axis=0) | (marks.known.sum(axis=0) > _FEW_NOES)
    return offer.keeping(np.flatnonzero(is_shown)) if is_shown.any() else None


def teachable(task: Task) -> Marks | None:
    """The concepts that have a mark, each spelled as the candidate that it stands in for."""
    if task.marks is None:
        return None
    if not len(columns := np.flatnonzero(task.marks.known.any(axis=0) & ~part_columns(task))):
        return None
    spelling = {folded(text): text for text in task.candidates.texts}
    names = (task.marks.concepts[column] for column in columns)
    return task.marks.columns(tuple(spelling.get(folded(n), n) for n in names), columns)
