"""The independent concept bottleneck (Koh et al., 2020), from labelled concepts.

A detector is learned for each concept, and the classes are learned from the true concepts.
The two meet only when predicting, so a corrected concept means what the second half expects.
"""

import numpy as np
from scipy.special import expit

from whytree.arrays import Bools, Floats, Ints, class_means
from whytree.errors import WhytreeError
from whytree.learn.baselines.flat import fit_head, flat_model
from whytree.learn.baselines.logistic import fit_linear
from whytree.learn.baselines.unused import CFM_SETTINGS, TREE_SETTINGS, warn_if_set
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.names import listed
from whytree.settings import Settings

PRESENT_FROM = 0.5
"""A concept label of this much or more means present: a majority vote, with ties for."""


def fit_independent(task: Task, settings: Settings) -> Model:
    """One node whose scores are the detectors' probabilities."""
    warn_if_set(settings, *TREE_SETTINGS, *CFM_SETTINGS, "concepts")
    if task.concept_labels is None:
        raise WhytreeError(
            "The independent method learns from labelled concepts. "
            "Give them with --concept-labels FILE, or choose another method."
        )
    labelled = np.flatnonzero(~np.isnan(task.concept_labels).all(axis=1))
    _require_every_class(task, task.labels[labelled])
    values, task = task.concept_labels[labelled], task.take(labelled)
    known, present = ~np.isnan(values), values >= PRESENT_FROM
    # For the class layer, a missing label is filled in with the concept's rate in that class.
    known_share = class_means(known.astype(np.float32), task.labels, task.n_classes)
    rates = class_means(present.astype(np.float32), task.labels, task.n_classes)
    rates /= np.maximum(known_share, 1e-9)
    truth = np.where(known, present, rates[task.labels])

    usable = np.flatnonzero(present.any(axis=0) & (known & ~present).any(axis=0))
    chosen = _most_telling(rates, usable, settings)
    weights, bias = fit_head(truth[:, chosen], task.labels, task.n_classes, settings)
    directions, offsets = _fit_detectors(
        task.vectors, present[:, chosen], known[:, chosen], settings.independent.penalty
    )
    names = [task.true_concepts[column] for column in chosen]
    node = Node.build(names, directions.T, weights, bias=bias, centre=-offsets, scaler="sigmoid")
    return flat_model(task, node)


def _require_every_class(task: Task, labels: Ints) -> None:
    missing = [task.classes[label] for label in np.setdiff1d(np.arange(task.n_classes), labels)]
    if missing:
        raise WhytreeError(
            f"--concept-labels has no labels for the training images of {listed(missing)}. "
            "Add a row for each class, or for several of its images."
        )


def _most_telling(rates: Floats, usable: Ints, settings: Settings) -> Ints:
    """The concepts that can be learned; under a budget, those that differ most among classes."""
    if not len(usable):
        raise WhytreeError(
            "--concept-labels has no concept that is present in some images and absent in "
            f"others. Use values from 0 to 1, where {PRESENT_FROM} or more means present."
        )
    order = np.argsort(-rates[:, usable].var(axis=0), kind="stable")
    return np.sort(usable[order[: settings.budget]])


def _fit_detectors(
    vectors: Floats, present: Bools, known: Bools, penalty: float
) -> tuple[Floats, Floats]:
    """A logistic regression for each concept, whose positives weigh as much as its negatives."""
    absent = known & ~present
    importance = np.where(present, absent.sum(axis=0) / present.sum(axis=0), absent)
    importance = importance.astype(np.float32)

    def loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        losses = importance[rows] * (softplus - scores * present[rows])
        return float(losses.sum(dtype=np.float64)), importance[rows] * (
            expit(scores) - present[rows]
        )

    return fit_linear(vectors, present.shape[1], loss, penalty, curvature=0.05)
