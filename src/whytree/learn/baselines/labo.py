"""LaBo (Yang et al., 2023): submodular selection, then a softmax over each class's weights."""

from math import ceil

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from whytree.arrays import Floats, Ints
from whytree.learn.baselines.adam import Optimiser, Schedule, array, batches, tensor
from whytree.learn.baselines.flat import fit_concept_node, flat_model
from whytree.learn.baselines.unused import TREE_SETTINGS, warn_if_set
from whytree.learn.selection_submodular import labo_choice
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.settings import Settings

_PER_CLASS = 50
_LARGEST_DEFAULT_BANK = 2000
_LEAST_STEPS = 300
_LEAST_SHARE = 1e-6
"""Of a class's weight. Less is rounded up, since denormal numbers slow every product."""


def fit_labo(task: Task, settings: Settings) -> Model:
    """A class's score is a weighted mean of concept scores, starting on its own concepts."""
    warn_if_set(settings, *TREE_SETTINGS, "training")
    rows, owners = _select(task, settings)
    bank = task.candidates.take(rows)
    if settings.nec is not None and settings.nec < len(bank):
        # A softmax has no zeros. The NEC protocol puts a sparse layer on LaBo's concepts instead.
        return flat_model(task, fit_concept_node(task, settings, bank.texts, bank.vectors))
    scores = task.vectors @ bank.vectors.T
    # LaBo has no bias, and without centring a phrase's level would outweigh the image.
    centre = scores.mean(axis=0)
    weights = _train(task, settings, scores - centre, owners)
    return flat_model(task, Node.build(bank.texts, bank.vectors, weights, centre=centre))


def _select(task: Task, settings: Settings) -> tuple[Ints, Ints]:
    """Rows of the candidates, and the class that picked each. A tight budget cuts last picks."""
    size = settings.budget or min(_PER_CLASS * task.n_classes, _LARGEST_DEFAULT_BANK)
    groups = [[label] for label in range(task.n_classes)]
    each = ceil(size / task.n_classes)
    picks = labo_choice(task.candidates, groups, task.centroids, each, settings.selection.coverage)
    owners = np.repeat(np.arange(task.n_classes), [len(rows) for rows in picks])
    kept = np.argsort(np.concatenate([np.arange(len(rows)) for rows in picks]), kind="stable")[
        :size
    ]
    return np.concatenate(picks)[kept], owners[kept]


def _train(task: Task, settings: Settings, scores: Floats, owners: Ints) -> Floats:
    """Positive weights (concepts, classes) that add up to the scale in every class."""
    options = settings.labo
    inputs, labels = tensor(scores), torch.tensor(task.labels, dtype=torch.long)
    affinity = tensor(np.arange(task.n_classes)[:, None] == owners, learned=True)

    def weights() -> torch.Tensor:
        return options.scale * affinity.softmax(dim=1).clamp(min=_LEAST_SHARE).T

    optimiser = Optimiser([affinity], Schedule(options.rate))
    random = np.random.default_rng(settings.seed)
    epochs = steps = 0
    while epochs < options.epochs or steps < _LEAST_STEPS:
        for rows in batches(task, settings, random):
            optimiser.step(cross_entropy(inputs[rows] @ weights(), labels[rows]))
            steps += 1
        epochs += 1
    return array(weights())
