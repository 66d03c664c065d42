"""Teaching every marked concept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from whytree.arrays import Floats, Ints, strata
from whytree.concepts.words import colours_in
from whytree.data.question import Question
from whytree.learn.answering.scoring import answers_of
from whytree.learn.task import Task
from whytree.learn.teaching.checks import judged
from whytree.learn.teaching.regression import Regression, calibration
from whytree.learn.teaching.space import Space, space_of
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.answers import Answers
from whytree.model.kinds.taught import Taught, ceilings
from whytree.model.subject import CUBE, LEVELS
from whytree.names import folded

USUAL_RATE = 0.35
"""How often a concept is taken to be present before it has any mark."""

_RATE_VARIANCE, _IMAGE_VARIANCE = 0.5, 2.0
"""The priors of a concept's rate and of its weights, as multiples of the noise in a mark."""

USUAL_PHRASE_WEIGHT = 0.1
_MARKS_TO_OUTWEIGH_IT = 20

_USUAL_TRUST, _SCATTER_TO_OUTWEIGH_IT = 0.8, 2.0
"""In the encoder's answers to questions. That much scatter is about ten marks' worth."""
_SPARED_DOUBT = 0.8
"""The share of a concept's prior variance that a fully trusted answer takes away."""

_LOW_SUPPORT, _LEAST_SUPPORT = 0.03, 0.5
"""A concept needs the second share of the support at the first quantile of its pictures."""
_CHROMA = np.ptp(np.unravel_index(range(CUBE), (LEVELS,) * 3), axis=0)


@dataclass(frozen=True, eq=False)
class Lessons:
    """Taught concepts, and what they make of the training images."""

    concepts: Taught
    chances: Floats
    """(images, concepts): each image's probabilities, had its group's marks been unknown."""
    phrase_weight: float
    """How much a mark rises with a standard deviation of its phrase's score. Near 0 is chance."""
    trust: Floats
    """(concepts,): how far each rests on the encoder's own answer, from 0 to 1."""


def teach(task: Task, marks: Marks) -> Lessons:
    """Teach these concepts, each of which has a mark. They are spelled as the candidates are."""
    space, n_concepts = space_of(task), len(marks.concepts)
    values = settled(marks, task.candidates.questions)
    design = np.pad(space.coordinates, ((0, 0), (0, 1)), constant_values=1)
    is_check = marks.known & ~marks.by_class

    # A concept starts as its phrase or its answer, trusted as far as marks bear those out.
    answers = _answers_among(task, marks.concepts)
    answering = [marks.concepts.index(name) for name in answers.names] if answers else []
    weights = np.zeros((design.shape[1], n_concepts), dtype=np.float32)
    weights[:-1] = _phrase_directions(task, space, marks.concepts)
    phrase_weight = _phrase_weight(design @ weights, values)
    weights *= phrase_weight
    answered, trust = np.zeros(values.shape, dtype=np.float32), np.zeros(n_concepts, np.float32)
    if answers is not None:
        answered[:, answering] = answers.scores(task.features)
        trust[answering] = _trust(answered[:, answering], values[:, answering])
        weights *= 1 - trust
        answered *= trust
    weights[-1] = USUAL_RATE * (1 - trust)

    left_out = np.full(values.shape, np.nan)
    fits: dict[int, tuple[Regression, int, Ints]] = {}
    variances = np.append(np.full(len(weights) - 1, _IMAGE_VARIANCE), _RATE_VARIANCE)
    groups = np.arange(len(values)) if task.groups is None else task.groups
    for rows, columns in _marked_alike(values, trust):
        inputs = design[rows]
        targets = (values[rows] - answered[rows])[:, columns] - inputs @ weights[:, columns]
        doubt = 1 - _SPARED_DOUBT * float(trust[columns[0]])
        fit = Regression.fit(inputs, targets, np.sqrt(doubt * variances), groups[rows])
        left_out[np.ix_(rows, columns)] = values[np.ix_(rows, columns)] - fit.errors
        weights[:, columns] += fit.weights
        fits |= {column: (fit, index, rows) for index, column in enumerate(columns)}

    slopes, intercepts = calibration(left_out, values)
    weights *= slopes
    weights[-1] += intercepts - slopes / 2
    logits = slopes * (left_out - 0.5) + intercepts
    logits = np.where(np.isnan(values), design @ weights + slopes * answered, logits)
    support = _support(space, marks.concepts, logits) if space.subject else None
    logits = logits if support is None else np.minimum(logits, ceilings(space.colours, support))
    chances, classes = expit(logits.astype(np.float32)), strata(task.targets)
    checks = tuple(
        judged(
            fit,
            index,
            values[rows, column],
            chances[rows, column],
            classes[rows],
            is_check=is_check[rows, column],
            by_model=marks.by_model[rows, column],
        )
        for column, (fit, index, rows) in sorted(fits.items())
    )
    on_inputs = space.axes @ weights[:-1]
    bias = weights[-1] - space.centre @ on_inputs
    taught = Taught(marks.concepts, on_inputs, bias, checks, space.subject, support)
    if answers is not None:
        answer_weights = (slopes * trust)[answering].astype(np.float32)
        taught = replace(
            taught, answers=answers, answer_weights=answer_weights, answer_trust=float(trust.max())
        )
    return Lessons(taught, chances, phrase_weight, trust)


def settled(marks: Marks, questions: Sequence[Question]) -> Floats:
    """The marks' values, where a yes to one answer of a question is a no to its unmarked rivals."""
    values = marks.values.copy()
    column_of = {folded(name): column for column, name in enumerate(marks.concepts)}
    says_yes = (marks.values >= PRESENT_FROM) & ~marks.by_class
    for question in questions:
        columns = [column_of[key] for key in map(folded, question.answers) if key in column_of]
        if len(columns) > 1:
            is_settled = says_yes[:, columns].any(axis=1, keepdims=True)
            of_question = values[:, columns]
            values[:, columns] = np.where(is_settled & np.isnan(of_question), 0, of_question)
    return values


def _marked_alike(values: Floats, trust: Floats) -> list[tuple[Ints, Ints]]:
    """The rows and columns of concepts that are marked on the same images, and so share a fit."""
    known, alike = ~np.isnan(values.T), defaultdict(list)
    for column, pattern in enumerate(known):
        alike[pattern.tobytes(), trust[column]].append(column)
    return [(np.flatnonzero(known[columns[0]]), np.array(columns)) for columns in alike.values()]


def resemblances_of(task: Task, names: Sequence[str]) -> Floats:
    """(images, concepts): each phrase's standardised cosine, or zero for a concept without one."""
    vector_of = dict(zip(task.candidates.texts, task.candidates.vectors, strict=True))
    blank = np.zeros(task.vectors.shape[1], dtype=np.float32)
    cosines = task.vectors @ np.array([vector_of.get(name, blank) for name in names]).T
    cosines -= cosines.mean(axis=0)
    return np.asarray(cosines / (cosines.std(axis=0) + 1e-6))


def _phrase_directions(task: Task, space: Space, names: Sequence[str]) -> Floats:
    """(axes, concepts): the resemblances as linear functions of the coordinates."""
    # The axes are principal, so each one's weight can be found alone.
    squares = np.einsum("ij,ij->j", space.coordinates, space.coordinates)
    return np.asarray(space.coordinates.T @ resemblances_of(task, names) / squares[:, None])


def _phrase_weight(resemblances: Floats, values: Floats) -> float:
    """The slope of the marks on their phrases' scores. All concepts share it, as marks are few."""
    resemblances = np.where(np.isnan(values), np.nan, resemblances)
    resemblances -= np.nanmean(resemblances, axis=0)
    rise = np.nansum(resemblances * values) + _MARKS_TO_OUTWEIGH_IT * USUAL_PHRASE_WEIGHT
    return max(float(rise / (np.nansum(resemblances**2) + _MARKS_TO_OUTWEIGH_IT)), 0.0)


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


def _support(space: Space, names: Sequence[str], logits: Floats) -> Floats:
    """A concept needs a subject to be seen on. One that names a hue needs the hues it was seen in.

    Marks cannot teach that: wherever red granules are round, their shape alone fits the marks.
    """
    support = np.ones((CUBE, len(names)), dtype=np.float32)
    for name, own, of_images in zip(names, support.T, logits.T, strict=True):
        colours = space.colours[of_images >= min(0, of_images.max())]
        hues = colours.mean(axis=0) * _CHROMA
        if colours_in(name) & ~colours_in("black white grey silver") and hues.any():
            own[:] = hues
        own /= max(_LEAST_SUPPORT * np.quantile(colours**2 @ own, _LOW_SUPPORT), 1e-9)
    return support
