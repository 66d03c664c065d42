"""The independent concept bottleneck (Koh et al., 2020), from labelled concepts.

A detector is learned for each concept, and the classes are learned from the true concepts.
The two meet only when predicting, so a corrected concept means what the second half expects.
"""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Bools, Floats, class_means
from whytree.errors import WhytreeError
from whytree.learn.logistic import Layer, fit_linear
from whytree.learn.losses import cross_entropy
from whytree.learn.recipes import Recipe
from whytree.learn.task import Task
from whytree.marks.marks import PRESENT_FROM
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
        task, concepts, present, absent = _marked_images(task)
        truth, rates = _filled_in(task, present, absent)
        usable = np.flatnonzero(present.any(axis=0) & absent.any(axis=0))
        if not len(usable):
            raise WhytreeError(
                "--marks has no concept that is present in some images and absent in "
                f"others. Use values from 0 to 1, where {PRESENT_FROM} or more means present."
            )
        # Under a budget, the concepts that differ most among the classes are kept.
        order = np.argsort(-rates[:, usable].var(axis=0), kind="stable")
        chosen = np.sort(usable[order[: settings.budget]])
        head = fit_head(truth[:, chosen], task, settings)
        found = _fit_detectors(task.vectors, present[:, chosen], absent[:, chosen], settings)
        names = tuple(concepts[column] for column in chosen)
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

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        """The class layer learns from the true concepts, or without them from the detected ones."""
        (scores,) = model.node_scores(task.features)
        if task.marks is not None:
            columns = match_names(model.concepts, task.marks.concepts)
            if min(columns, default=-1) >= 0:
                task, _, present, absent = _marked_images(task)
                scores = _filled_in(task, present, absent)[0][:, columns]
        return refit_head(model, scores, task, settings)


def _marked_images(task: Task) -> tuple[Task, Sequence[str], Bools, Bools]:
    """The images that have marks, the concepts, and where each is present and where absent."""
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
    values = task.marks.values[rows]
    return task.take(rows), task.marks.concepts, values >= PRESENT_FROM, values < PRESENT_FROM


def _filled_in(task: Task, present: Bools, absent: Bools) -> tuple[Floats, Floats]:
    """The labels with each missing one as its concept's rate in that class, and those rates."""
    known = present | absent
    known_share = class_means(known.astype(np.float32), task.labels, task.n_classes)
    rates = class_means(present.astype(np.float32), task.labels, task.n_classes)
    rates /= np.maximum(known_share, 1e-9)
    return np.where(known, present, rates[task.labels]), rates


def _fit_detectors(vectors: Floats, present: Bools, absent: Bools, settings: Settings) -> Layer:
    """A logistic regression for each concept, whose positives weigh as much as its negatives."""
    weights = np.where(present, absent.sum(axis=0) / present.sum(axis=0), absent).astype(np.float32)

    def loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
        return cross_entropy(scores, present[rows], weights[rows])

    return fit_linear(vectors, present.shape[1], loss, settings.independent.penalty, curvature=0.05)


RECIPE = Independent()
