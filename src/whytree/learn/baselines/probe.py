"""The linear probe: what the embedding can do with no concepts in the way."""

import numpy as np

from whytree.arrays import Floats
from whytree.learn.baselines.flat import flat_model
from whytree.learn.baselines.logistic import fit_logistic
from whytree.learn.baselines.unused import CFM_SETTINGS, CONCEPT_FLAGS, TREE_SETTINGS, warn_if_set
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.settings import Settings


def fit_probe(task: Task, settings: Settings) -> Model:
    """One node with an unnamed direction for each class."""
    warn_if_set(settings, *TREE_SETTINGS, *CFM_SETTINGS, *CONCEPT_FLAGS)
    weights, bias = probe_weights(task, settings)
    return flat_model(task, Node.build((), weights.T, np.eye(task.n_classes), bias=bias))


def probe_weights(task: Task, settings: Settings) -> tuple[Floats, Floats]:
    """Weights (width, classes) and bias of a logistic regression on the embedding."""
    return fit_logistic(task.vectors, task.labels, task.n_classes, settings.probe.penalty)
