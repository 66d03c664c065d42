"""The independent concept bottleneck (Koh et al., 2020), from labelled concepts.

A detector is learned for each concept, and the classes are learned from the true concepts.
The two meet only when predicting, so a corrected concept means what the second half expects.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from whytree.arrays import Bools, Floats, Ints, class_means
from whytree.errors import WhytreeError
from whytree.learn.recipes import Recipe
from whytree.learn.solvers.logistic import Layer, fit_linear
from whytree.learn.task import Task
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.bank import Bank
from whytree.model.kinds.detectors import Detectors
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.names import listed, match_names
from whytree.research.baselines.flat import fit_head, flat_model, refit_head
from whytree.settings import Settings


class Independent(Recipe):
    """One node whose scores are the detectors' probabilities."""

    settings = ("budget", "nec", "marks", "independent")
    takes_phrases, blank_marks_are_absent = False, True

    def fit(self, task: Task, settings: Settings) -> Model:
        task, marks = _marked_images(task)
        known, present = ~np.isnan(marks.values), marks.values >= PRESENT_FROM
        truth, rates = _filled_in(task, marks)
        usable = np.flatnonzero(present.any(axis=0) & (known & ~present).any(axis=0))
        chosen = _most_telling(rates, usable, settings)
        head = fit_head(truth[:, chosen], task.labels, task.n_classes, settings)
        found = _fit_detectors(
            task.vectors, present[:, chosen], known[:, chosen], settings.independent.penalty
        )
        names = tuple(marks.concepts[column] for column in chosen)
        # In the order that a model file keeps, so that saving changes no rounding.
        directions = np.ascontiguousarray(found.weights.T)
        bank = Bank((Detectors(names, directions),), directions[:0])
        node = Node.build(
            names,
            head.weights,
            penalties=head.l1,
            bias=head.bias,
            centre=-found.bias,
            scaler="sigmoid",
        )
        return flat_model(task, bank, node, head.converged and found.converged)

    def refit(self, model: Model, free: Sequence[Bools], task: Task, settings: Settings) -> Model:
        """The class layer learns from the true concepts, or without them from the detected ones."""
        (scores,) = model.node_scores(task.features)
        if task.marks is not None:
            columns = match_names(model.concepts, task.marks.concepts)
            if min(columns, default=-1) >= 0:
                task, marks = _marked_images(task)
                scores = _filled_in(task, marks)[0][:, columns]
        return refit_head(model, free[0], scores, task.labels, settings)


def _marked_images(task: Task) -> tuple[Task, Marks]:
    if task.marks is None:
        raise WhytreeError(
            "The independent method learns from labelled concepts. "
            "Give them with --marks FILE, or choose another method."
        )
    rows = np.flatnonzero(~np.isnan(task.marks.values).all(axis=1))
    if missing := sorted(set(task.classes) - {task.classes[label] for label in task.labels[rows]}):
        raise WhytreeError(
            f"--marks has no labels for the training images of {listed(missing)}. "
            "Add a row for each class, or for several of its images."
        )
    return task.take(rows), task.marks.take(rows)


def _filled_in(task: Task, marks: Marks) -> tuple[Floats, Floats]:
    """The labels with each missing one as its concept's rate in that class, and those rates."""
    known, present = ~np.isnan(marks.values), marks.values >= PRESENT_FROM
    known_share = class_means(known.astype(np.float32), task.labels, task.n_classes)
    rates = class_means(present.astype(np.float32), task.labels, task.n_classes)
    rates /= np.maximum(known_share, 1e-9)
    return np.where(known, present, rates[task.labels]), rates


def _most_telling(rates: Floats, usable: Ints, settings: Settings) -> Ints:
    """The concepts that can be learned; under a budget, those that differ most among classes."""
    if not len(usable):
        raise WhytreeError(
            "--marks has no concept that is present in some images and absent in "
            f"others. Use values from 0 to 1, where {PRESENT_FROM} or more means present."
        )
    order = np.argsort(-rates[:, usable].var(axis=0), kind="stable")
    return np.sort(usable[order[: settings.budget]])


def _fit_detectors(vectors: Floats, present: Bools, known: Bools, penalty: float) -> Layer:
    """A logistic regression for each concept, whose positives weigh as much as its negatives."""
    absent = known & ~present
    importance = np.where(present, absent.sum(axis=0) / present.sum(axis=0), absent)
    importance = importance.astype(np.float32)

    def loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        losses = importance[rows] * (softplus - scores * present[rows])
        slopes = importance[rows] * (expit(scores) - present[rows])
        return float(losses.sum(dtype=np.float64)), slopes

    return fit_linear(vectors, present.shape[1], loss, penalty, curvature=0.05)


RECIPE = Independent()
