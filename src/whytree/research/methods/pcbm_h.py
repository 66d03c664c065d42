"""The hybrid post-hoc concept bottleneck model (Yuksekgonul et al., 2023)."""

from dataclasses import replace

import numpy as np

from whytree.arrays import without_directions
from whytree.learn.editing import without_unnamed
from whytree.learn.logistic import fit_linear
from whytree.learn.losses import cross_entropy
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.research.methods.pcbm import Pcbm
from whytree.settings import Settings


class HybridPcbm(Pcbm):
    """A frozen PCBM, plus an unnamed direction for each class that learns what it gets wrong."""

    settings = (*Pcbm.settings, "pcbm")

    def fit(self, task: Task, settings: Settings) -> Model:
        return _with_residual(super().fit(task, settings), task, settings)

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        named = super().refit(without_unnamed(model), task, settings)
        # `discover` puts words in the place of the residual, and then there is none to refit.
        return _with_residual(named, task, settings) if model.nodes[0].unnamed else named


def _with_residual(model: Model, task: Task, settings: Settings) -> Model:
    (node,), frozen = model.nodes, model.class_scores(task.vectors)
    vectors = without_directions(task.vectors, model.bank.erased)
    residual = fit_linear(
        vectors,
        task.n_classes,
        lambda scores, rows: cross_entropy(scores + frozen[rows], task.labels[rows]),
        settings.pcbm.residual_penalty,
    )
    # Centred, so that what all images have in common counts as bias and not as unexplained.
    centre, one_each = vectors.mean(axis=0) @ residual.weights, np.eye(task.n_classes, dtype="f")
    hybrid = replace(
        node,
        unnamed=tuple(range(task.n_classes)),
        weights=np.vstack([node.weights, one_each]),
        penalties=np.vstack([node.penalties, 0 * one_each]),
        bias=node.bias + residual.bias + centre,
        centre=np.append(node.centre, centre),
        spread=np.append(node.spread, np.ones_like(centre)),
    )
    bank = replace(model.bank, unnamed=without_directions(residual.weights.T, model.bank.erased))
    converged = model.converged and residual.converged
    return replace(model, bank=bank, nodes=(hybrid,), converged=converged)


RECIPE = HybridPcbm()
