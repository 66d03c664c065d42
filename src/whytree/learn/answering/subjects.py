"""Which questions apply to the pictures of each class, and which classes no question is about."""

import numpy as np

from whytree.arrays import Bools, Floats, unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.answering.scoring import answers_of
from whytree.learn.task import Task
from whytree.model.kinds.answers import Answers
from whytree.names import folded, listed

_APPLIES = 0.5
"""The least probability that a question applies to a class's mean image."""


def applying(centroids: Floats, answers: Answers) -> Bools:
    """(classes, answers): whether each answer's question is on each class's subject."""
    return answers.factors(unit_rows(centroids))[1] >= _APPLIES


def has_subject(candidates: Candidates) -> Bools:
    """For each of `answers_of(candidates)`, whether its question has an `about`."""
    return np.array([bool(one.about) for one in candidates.questions for _ in one.answers], bool)


def without_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes,): those that fit no question's `about`."""
    applies = applying(centroids, answers_of(candidates))
    return np.asarray(~(applies & has_subject(candidates)).any(axis=1))


def on_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes, candidates). A phrase that is neither an answer nor a reserve suits every class."""
    suits = np.ones((len(centroids), len(candidates)), dtype=bool)
    if not candidates.questions:
        return suits
    if reserves := [row for row, one in enumerate(candidates.texts) if one in candidates.reserves]:
        suits[:, reserves] = without_subject(centroids, candidates)[:, None]
    if candidates.is_answer.any():
        answers = answers_of(candidates.tidied())
        column_of = {folded(text): column for column, text in enumerate(candidates.texts)}
        suits[:, [column_of[folded(name)] for name in answers.names]] = applying(centroids, answers)
    return suits


def unanswered_note(task: Task) -> str | None:
    """A sentence on the classes that no question is about, if questions have subjects at all."""
    if not any(question.about for question in task.candidates.questions):
        return None
    lacking = np.flatnonzero(without_subject(task.centroids, task.candidates))
    if not len(lacking):
        return None
    classes = listed([repr(task.classes[label]) for label in lacking])
    pictures = "these images" if len(lacking) == task.n_classes else f"the images of {classes}"
    return f"No subject of the vocabulary fits {pictures}, so little in them is cited as seen."
