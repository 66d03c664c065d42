"""LaBo (Yang et al., 2023): submodular selection, then a softmax over each class's weights."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from whytree.arrays import Floats, Ints
from whytree.learn.recipes import CANDIDATE_SETTINGS
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.research.baselines.autograd import Optimiser, array, batches, tensor
from whytree.research.baselines.flat import FlatRecipe, fit_bottleneck, flat_model
from whytree.research.flow.submodular import labo_choice
from whytree.settings import Settings

_PER_CLASS = 50
_LARGEST_DEFAULT_BANK = 2000
_LEAST_STEPS = 300
_LEAST_SHARE = 1e-6
"""Of a class's weight. Less is rounded up, since denormal numbers slow every product."""


class Labo(FlatRecipe):
    """A class's score is a weighted mean of concept scores, starting on its own concepts."""

    settings = (*CANDIDATE_SETTINGS, "labo", "selection.coverage")
    drawn_control = FlatRecipe.swapped_control

    def fit(self, task: Task, settings: Settings) -> Model:
        rows, owners = _select(task, settings)
        chosen = task.candidates.take(rows)
        if settings.nec is not None and settings.nec < len(chosen):
            # A softmax has no zeros, so the NEC protocol puts a sparse layer on LaBo's concepts.
            return fit_bottleneck(task, settings, chosen.texts, chosen.vectors)
        bank = Bank.of_phrases(chosen.texts, chosen.vectors)
        start = (owners[:, None] == np.arange(task.n_classes)).astype(np.float32)
        return flat_model(task, bank, _trained(bank, bank.names, start, task, settings))

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        (node,) = model.nodes
        if node.bias.any() and (node.spread != 1).any():  # the sparse layer of the NEC protocol
            return super().refit(model, task, settings)
        # Training starts on the class that picks a concept; an added one, where it weighs most.
        rows, owners = _select(task, settings)
        owner_of = dict(zip(task.candidates.take(rows).texts, owners, strict=True))
        heaviest = zip(node.concepts, node.weights.argmax(axis=1), strict=True)
        owners = np.array([owner_of.get(name, label) for name, label in heaviest])
        start = np.where(node.weights != 0, owners[:, None] == np.arange(task.n_classes), -np.inf)
        return model.with_nodes([_trained(model.bank, node.concepts, start, task, settings)])

    def refit_for_control(self, model: Model, task: Task, settings: Settings) -> Model:
        return super().refit(model, task, settings)


def _select(task: Task, settings: Settings) -> tuple[Ints, Ints]:
    """Rows of the candidates, and the class that picked each. A tight budget cuts last picks."""
    size = settings.budget or min(_PER_CLASS * task.n_classes, _LARGEST_DEFAULT_BANK)
    groups = [[label] for label in range(task.n_classes)]
    each, coverage = ceil(size / task.n_classes), settings.selection.coverage
    rows, owners = labo_choice(task.candidates, groups, task.centroids, each, coverage)
    return rows[:size], owners[:size]


def _trained(
    bank: Bank, names: Sequence[str], start: Floats, task: Task, settings: Settings
) -> Node:
    """Positive weights that add up to the scale in every class, from logits (concepts, classes)."""
    options = settings.labo
    scores = bank.scores(task.features)[:, [bank.column_of[name] for name in names]]
    # LaBo has no bias, and without centring a phrase's level would outweigh the image.
    centre = scores.mean(axis=0)
    inputs, labels = tensor(scores - centre), torch.tensor(task.labels, dtype=torch.long)
    affinity = tensor(start.T, learned=True)

    def weights() -> torch.Tensor:
        return options.scale * affinity.softmax(dim=1).clamp(min=_LEAST_SHARE).T

    optimiser, random = Optimiser([affinity], options.rate), np.random.default_rng(settings.seed)
    for _, rows in batches(task, settings, random, options.epochs, _LEAST_STEPS):
        optimiser.step(cross_entropy(inputs[rows] @ weights(), labels[rows]))
    return Node.build(names, array(weights()) * np.isfinite(start), centre=centre)


RECIPE = Labo()
