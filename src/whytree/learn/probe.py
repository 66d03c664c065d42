"""The linear probe: what the embedding can do with no concepts in the way."""

from dataclasses import replace

import numpy as np

from whytree.learn.logistic import Layer, fit_logistic
from whytree.learn.recipes import Recipe
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.settings import Settings


class Probe(Recipe):
    """One node with an unnamed direction for each class."""

    takes_label_sets = True

    def fit(self, task: Task, settings: Settings) -> Model:
        return probe_model(task, yardstick(task, settings))


def yardstick(task: Task, settings: Settings) -> Layer:
    """Solved more closely than `Task.probe`, which serves the overall look."""
    penalty = settings.probe.penalty
    return fit_logistic(task.vectors, task.targets, task.n_classes, penalty, quick=False)


def probe_model(task: Task, layer: Layer) -> Model:
    node = Node.build((), np.eye(task.n_classes), unnamed=range(task.n_classes), bias=layer.bias)
    tree, bank = Tree.flat(task.n_classes), Bank.of_unnamed(layer.weights.T)
    model = Model.build(task.classes, tree, bank, [node], task.combine)
    return replace(model, converged=layer.converged, normal=task.normal)


RECIPE = Probe()
