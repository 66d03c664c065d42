"""What the flat concept models share: choosing a bank, and the layer from concepts to classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates
from whytree.errors import WhytreeError
from whytree.learn.logistic import Layer, fit_logistic
from whytree.learn.recipes import Recipe
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.research.baselines.elastic_net import fit_at_nec, fit_elastic_net
from whytree.settings import Settings

DEFAULT_BANK_SIZE = 500
"""Without a budget. Beyond this, a bank spans most of the embedding and only costs time."""

_SMALLEST_SPREAD = 1e-6


def bank_size(task: Task, settings: Settings) -> int:
    """The budget, or else room for two concepts a class and at least `DEFAULT_BANK_SIZE`."""
    return settings.budget or max(DEFAULT_BANK_SIZE, 2 * task.n_classes)


def choose_bank(candidates: Candidates, centroids: Floats, size: int) -> Candidates:
    """At most `size` candidates, which the classes pick in turn from those open to them.

    A class goes by the source's own ranking where there is one, as PCBM does with ConceptNet's
    weights, and then by how far its images score above those of the average class.
    """
    if len(candidates) <= size:
        return candidates
    lead = (centroids - centroids.mean(axis=0)) @ candidates.vectors.T
    priorities = np.array([candidates.priorities.get(text, 0.0) for text in candidates.texts])
    wishes = np.empty((len(lead), size), dtype=np.intp)
    for label, own in enumerate(lead):
        wishes[label] = np.lexsort((-own, -priorities, ~candidates.open_to([label])))[:size]
    # Where the budget ends in the middle of a turn, the classes that stand out most have picked.
    turns = wishes[np.argsort(-lead.max(axis=1), kind="stable")].T.ravel()
    first_seen = np.sort(np.unique(turns, return_index=True)[1])
    return candidates.take(np.sort(turns[first_seen[:size]]))


def standardised(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The scores with mean 0 and deviation 1 in each column, then the means and deviations."""
    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    spread = np.where(spread < _SMALLEST_SPREAD, np.float32(1), spread)
    return (scores - centre) / spread, centre, spread


def fit_head(
    scores: Floats, task: Task, settings: Settings, strength: float = 0.0, free: Bools | None = None
) -> Layer:
    """A layer on the scores as given: sparse if `nec`, a strength or a mask is set, else dense."""
    if settings.nec is not None and settings.nec < 1:
        raise WhytreeError(
            f"--nec {settings.nec:g} leaves classes without a concept. Give 1 or more."
        )
    scaled, centre, spread = standardised(scores)
    labels, n_classes = task.labels, task.n_classes
    if settings.nec is not None and settings.nec < scores.shape[1]:
        layer = fit_at_nec(scaled, labels, n_classes, settings.nec)
    elif strength or free is not None:
        layer = fit_elastic_net(scaled, labels, n_classes, strength, free)
    else:
        layer = fit_logistic(scaled, labels, n_classes, settings.probe.penalty, quick=False)
    weights = (layer.weights / spread[:, None]).astype(np.float32)
    return layer._replace(weights=weights, bias=layer.bias - centre @ weights)


def refit_head(model: Model, scores: Floats, task: Task, settings: Settings) -> Model:
    """A flat model with its layer fitted again, under the penalty that `fit_head` came to."""
    (node,), settings = model.nodes, settings.model_copy(update={"nec": None})
    strength, free = float(node.penalties.max(initial=0)), node.weights != 0
    if strength or not free.all():
        layer = fit_head(scores, task, settings, strength or settings.pcbm.strength, free)
    else:
        layer = fit_head(scores, task, settings)
    penalties, no_bias = np.full_like(layer.weights, layer.l1), np.zeros_like(model.class_bias)
    node = replace(node, weights=layer.weights, bias=layer.bias, penalties=penalties)
    return replace(model, nodes=(node,), class_bias=no_bias, converged=layer.converged)


def fit_bottleneck(
    task: Task, settings: Settings, names: Sequence[str], directions: Floats, strength: float = 0.0
) -> Model:
    """One node on the standardised scores of these concepts, less those that end up unused."""
    scores, centre, spread = standardised(task.vectors @ directions.T)
    layer = fit_head(scores, task, settings, strength)
    if not layer.weights.any():
        raise WhytreeError(
            "No concept got a weight. Check that the classes' images differ, "
            "or lower the method's `strength` setting."
        )
    node = Node.build(
        names, layer.weights, penalties=layer.l1, bias=layer.bias, centre=centre, spread=spread
    )
    used = node.keeping(np.flatnonzero(layer.weights.any(axis=1)))
    return flat_model(task, Bank.of_phrases(names, directions), used, layer.converged)


def flat_model(task: Task, bank: Bank, node: Node, converged: bool | None = None) -> Model:
    """The model whose one node chooses among all classes."""
    return Model.build(task.classes, Tree.flat(task.n_classes), bank, [node], converged=converged)


class FlatRecipe(Recipe):
    """A method whose model is one logistic layer over scores."""

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        (scores,) = model.node_scores(task.features)
        return refit_head(model, scores, task, settings)
