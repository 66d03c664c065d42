"""Post-hoc concept bottleneck models (Yuksekgonul et al., 2023)."""

from dataclasses import replace

import numpy as np

from whytree.learn.baselines.cbm import fit_cbm
from whytree.learn.baselines.flat import flat_model
from whytree.learn.baselines.logistic import cross_entropy, fit_linear
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.settings import Settings


def fit_pcbm(task: Task, settings: Settings) -> Model:
    """A concept bottleneck made sparse by an elastic net."""
    return fit_cbm(task, settings, strength=settings.pcbm.strength)


def fit_hybrid_pcbm(task: Task, settings: Settings) -> Model:
    """A frozen PCBM, plus an unnamed direction for each class that learns what it gets wrong."""
    (node,) = fit_pcbm(task, settings).nodes
    frozen = node.branch_scores(task.vectors)
    residual, bias = fit_linear(
        task.vectors,
        task.n_classes,
        lambda scores, rows: cross_entropy(scores + frozen[rows], task.labels[rows]),
        settings.pcbm.residual_penalty,
    )
    # Centred, so that what all images have in common counts as bias and not as unexplained.
    centre = task.vectors.mean(axis=0) @ residual
    hybrid = replace(
        node,
        directions=np.vstack([node.directions, residual.T]),
        weights=np.vstack([node.weights, np.eye(task.n_classes, dtype=np.float32)]),
        bias=node.bias + bias + centre,
        centre=np.append(node.centre, centre),
        spread=np.append(node.spread, np.ones_like(centre)),
    )
    return flat_model(task, hybrid)
