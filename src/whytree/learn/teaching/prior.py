"""A taught concept starts as its phrase or its answer, trusted as far as marks bear those out."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Floats
from whytree.learn.answers import answers_of
from whytree.learn.task import Task
from whytree.model.kinds.answers import Answers

USUAL_RATE = 0.35
"""How often a concept is taken to be present before it has any mark."""
USUAL_PHRASE_WEIGHT, _MARKS_TO_OUTWEIGH_IT = 0.1, 20
_USUAL_TRUST, _SCATTER_TO_OUTWEIGH_IT = 0.8, 2.0
"""In the encoder's answers to questions. That much scatter is about ten marks' worth."""


class Prior:
    """It expects each image's marks to be `[coordinates, 1] @ weights + answered`."""

    def __init__(
        self, task: Task, coordinates: Floats, names: Sequence[str], values: Floats
    ) -> None:
        """`values` is (images, names), with NaN where there is no mark."""
        # The axes are principal, so each one's weight for a phrase can be found alone.
        squares = np.einsum("ij,ij->j", coordinates, coordinates)
        directions = coordinates.T @ resemblances(task, names) / squares[:, None]
        self.phrase_weight = _phrase_weight(coordinates @ directions, values)
        """How much a mark rises with a standard deviation of its phrase's score."""
        self.answers = _answers_among(task, names)
        self.trust = np.zeros(len(names), dtype=np.float32)
        """How far each concept rests on the encoder's own answer, from 0 to 1."""
        self.answered = np.zeros(values.shape, dtype=np.float32)
        if self.answers is not None:
            columns = [names.index(name) for name in self.answers.names]
            scores = self.answers.scores(task.features)
            self.trust[columns] = _trust(scores, values[:, columns])
            self.answered[:, columns] = scores * self.trust[columns]
        weights = np.pad(self.phrase_weight * directions, ((0, 1), (0, 0)))
        weights[-1] = USUAL_RATE
        self.weights: Floats = weights * (1 - self.trust)


def resemblances(task: Task, names: Sequence[str]) -> Floats:
    """(images, concepts): each phrase's standardised cosine, or zero for a concept without one."""
    vector_of = dict(zip(task.candidates.texts, task.candidates.vectors, strict=True))
    blank = np.zeros(task.vectors.shape[1], dtype=np.float32)
    cosines = task.vectors @ np.array([vector_of.get(name, blank) for name in names]).T
    cosines -= cosines.mean(axis=0)
    return np.asarray(cosines / (cosines.std(axis=0) + 1e-6))


def _phrase_weight(scores: Floats, values: Floats) -> float:
    """The slope of the marks on their phrases' scores. All concepts share it, as marks are few."""
    scores = np.where(np.isnan(values), np.nan, scores)
    scores -= np.nanmean(scores, axis=0)
    rise = np.nansum(scores * values) + _MARKS_TO_OUTWEIGH_IT * USUAL_PHRASE_WEIGHT
    return max(float(rise / (np.nansum(scores**2) + _MARKS_TO_OUTWEIGH_IT)), 0.0)


def _answers_among(task: Task, names: Sequence[str]) -> Answers | None:
    """Those of these concepts that answer a question, as the encoder alone scores them."""
    if not task.candidates.is_answer.any():
        return None
    answers = answers_of(task.candidates.tidied())
    rows = np.flatnonzero(np.isin(answers.names, names))
    return answers.keeping(rows) if len(rows) else None


def _trust(answers: Floats, values: Floats) -> float:
    """The slope of the marks on the encoder's answers, which all the questions share."""
    known = ~np.isnan(values)
    said, marked = answers[known] - USUAL_RATE, values[known] - USUAL_RATE
    rise = said @ marked + _SCATTER_TO_OUTWEIGH_IT * _USUAL_TRUST
    return float(np.clip(rise / (said @ said + _SCATTER_TO_OUTWEIGH_IT), 0, 1))
