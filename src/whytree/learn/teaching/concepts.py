"""Concepts taught by yes and no: a calibrated ridge regression of each one's marks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from whytree.arrays import Floats, Ints, strata
from whytree.concepts.words import colours_in
from whytree.data.features import Features
from whytree.data.question import Question
from whytree.learn.parts.fit import part_columns
from whytree.learn.parts.pictures import part_feature
from whytree.learn.task import Task
from whytree.learn.teaching.checks import evidence_for
from whytree.learn.teaching.prior import Prior
from whytree.learn.teaching.regression import Regression, calibration
from whytree.learn.teaching.space import space_of
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.base import Concepts
from whytree.model.kinds.taught import Taught, ceilings
from whytree.model.model import Model
from whytree.model.subject import CUBE, LEVELS
from whytree.model.teaching import Evidence, Teaching
from whytree.names import folded

_RATE_VARIANCE, _IMAGE_VARIANCE = 0.5, 2.0
"""The priors of a concept's rate and of its weights, as multiples of the noise in a mark."""
_SPARED_DOUBT = 0.8
"""The share of a concept's prior variance that a fully trusted answer takes away."""
_LOW_SUPPORT, _LEAST_SUPPORT = 0.03, 0.5
"""A concept needs the second share of the support at the first quantile of its pictures."""
_CHROMA = np.ptp(np.unravel_index(range(CUBE), (LEVELS,) * 3), axis=0)
_SETTLED_SHARE = 0.8
"""A model has marks enough once more than this share of its named concepts have."""


class TaughtFit(NamedTuple):
    """Taught concepts, and what they make of the training images."""

    concepts: Taught
    held_out: Floats
    """(images, concepts): each image's probabilities, had its group's marks been unknown."""
    phrase_weight: float
    trust: Floats
    """These two are as in `Prior`."""

    def fair_scores(self, block: Concepts, features: Features) -> Floats:
        """A model's scores on the training images: held-out ones, where these marks taught it."""
        scores = block.scores(features)
        if len(rows := np.flatnonzero(np.isin(self.concepts.names, block.names))):
            for row, again in zip(
                rows, self.concepts.keeping(rows).scores(features).T, strict=True
            ):
                column = block.names.index(self.concepts.names[row])
                if np.allclose(again, scores[:, column], atol=1e-3):
                    scores[:, column] = self.held_out[:, row]
        return scores


def yes_no_marks(task: Task) -> Marks:
    """The columns that have a mark and teach no part, each spelled as the candidates spell it."""
    marks = task.marks or Marks.none()
    names = compress(marks.concepts, marks.known.any(axis=0) & ~part_columns(task))
    spelling = {folded(text): text for text in task.candidates.texts} if marks else {}
    return marks.of_concepts(spelling.get(folded(name), name) for name in names)


def teach(task: Task, marks: Marks) -> TaughtFit | None:
    """Teach these concepts, if there are any. Each has a mark, and the candidates' spelling."""
    if not marks:
        return None
    space, values = space_of(task), with_implied_noes(marks, task.candidates.questions)
    prior = Prior(task, space.coordinates, marks.concepts, values)
    design = np.pad(space.coordinates, ((0, 0), (0, 1)), constant_values=1)

    # The regressions fit what the prior leaves of the marks.
    weights, left_out = prior.weights.copy(), np.full(values.shape, np.nan)
    variances = np.append(np.full(len(weights) - 1, _IMAGE_VARIANCE), _RATE_VARIANCE)
    groups = np.arange(len(values)) if task.groups is None else task.groups
    fits: dict[int, tuple[Regression, int, Ints]] = {}
    for rows, columns in _marked_alike(values, prior.trust):
        cells, inputs = np.ix_(rows, columns), design[rows]
        targets = values[cells] - prior.answered[cells] - inputs @ weights[:, columns]
        doubt = 1 - _SPARED_DOUBT * float(prior.trust[columns[0]])
        fit = Regression(inputs, targets, np.sqrt(doubt * variances), groups[rows])
        left_out[cells] = values[cells] - fit.errors
        weights[:, columns] += fit.weights
        fits |= {column: (fit, index, rows) for index, column in enumerate(columns)}

    # Calibration turns their predictions into logits.
    slopes, intercepts = calibration(left_out, values)
    weights *= slopes
    weights[-1] += intercepts - slopes / 2
    unmarked = design @ weights + slopes * prior.answered
    logits = np.where(np.isnan(values), unmarked, slopes * (left_out - 0.5) + intercepts)
    support = _support(space.colours, marks.concepts, logits) if space.subject else None
    logits = logits if support is None else np.minimum(logits, ceilings(space.colours, support))
    held_out, classes = expit(logits.astype(np.float32)), strata(task.targets)

    checks = tuple(
        evidence_for(
            fit,
            index,
            values[rows, column],
            held_out[rows, column],
            classes[rows],
            is_check=~(np.isnan(marks.values[rows, column]) | marks.by_class[rows, column]),
            by_model=marks.by_model[rows, column],
        )
        for column, (fit, index, rows) in sorted(fits.items())
    )
    on_inputs = space.axes @ weights[:-1]
    bias = weights[-1] - space.centre @ on_inputs
    taught = Taught(marks.concepts, on_inputs, bias, checks, space.subject, support)
    if (answers := prior.answers) is not None:
        trusted = (slopes * prior.trust)[[*map(marks.concepts.index, answers.names)]]
        taught = replace(
            taught,
            answers=answers,
            answer_weights=trusted.astype(np.float32),
            answer_trust=float(prior.trust.max()),
        )
    return TaughtFit(taught, held_out, prior.phrase_weight, prior.trust)


def teaching_record(model: Model, task: Task, taught: TaughtFit | None) -> Teaching | None:
    """How the marked concepts stand, for the card. Truth is added once folds have measured it."""
    if not (task.marks and task.marks.known.any()):
        return None
    checks = dict(zip(taught.concepts.names, taught.concepts.checks, strict=True)) if taught else {}
    for column in np.flatnonzero(part_columns(task)):
        values = task.marks.values[:, column]
        yes, no = int((values >= PRESENT_FROM).sum()), int((values < PRESENT_FROM).sum())
        checks[task.marks.concepts[column]] = Evidence("part", yes, no, right=0)
    named = set(model.concepts) - set(model.parts)
    settled = sum(name in checks and checks[name].is_settled for name in named)
    on_pictures = bool(part_feature(task.named_features))
    return Teaching(checks, settled > _SETTLED_SHARE * len(named), on_pictures)


def with_implied_noes(marks: Marks, questions: Sequence[Question]) -> Floats:
    """The marks' values, where a yes to one answer of a question is a no to its unmarked rivals."""
    values = marks.values.copy()
    column_of = {folded(name): column for column, name in enumerate(marks.concepts)}
    says_yes = (marks.values >= PRESENT_FROM) & ~marks.by_class
    for question in questions:
        columns = [column_of[key] for key in map(folded, question.answers) if key in column_of]
        is_implied = says_yes[:, columns].any(axis=1, keepdims=True) & np.isnan(values[:, columns])
        values[:, columns] = np.where(is_implied, 0, values[:, columns])
    return values


def _marked_alike(values: Floats, trust: Floats) -> list[tuple[Ints, Ints]]:
    """The rows and columns of concepts that are marked on the same images, and so share a fit."""
    known, alike = ~np.isnan(values.T), defaultdict(list)
    for column, pattern in enumerate(known):
        alike[pattern.tobytes(), trust[column]].append(column)
    return [(np.flatnonzero(known[columns[0]]), np.array(columns)) for columns in alike.values()]


def _support(colours: Floats, names: Sequence[str], logits: Floats) -> Floats:
    """A concept needs a subject to be seen on. One that names a hue needs the hues it was seen in.

    Marks cannot teach that: wherever red granules are round, their shape alone fits the marks.
    """
    support = np.ones((CUBE, len(names)), dtype=np.float32)
    for name, own, of_images in zip(names, support.T, logits.T, strict=True):
        where_seen = colours[of_images >= min(0, of_images.max())]
        hues = where_seen.mean(axis=0) * _CHROMA
        if colours_in(name) & ~colours_in("black white grey silver") and hues.any():
            own[:] = hues
        own /= max(_LEAST_SUPPORT * np.quantile(where_seen**2 @ own, _LOW_SUPPORT), 1e-9)
    return support
