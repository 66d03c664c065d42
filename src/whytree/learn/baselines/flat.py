"""What the flat concept models share: choosing a bank, and the layer from concepts to classes."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.errors import WhytreeError
from whytree.learn.baselines.logistic import fit_logistic
from whytree.learn.baselines.sparse import fit_at_nec, fit_elastic_net
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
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
    wishes = np.array(
        [
            np.lexsort((-lead[label], -priorities, ~is_open))[:size].copy()
            for label, is_open in enumerate(openness(candidates, len(centroids)))
        ]
    )
    # Where the budget ends in the middle of a turn, the classes that stand out most have picked.
    turns = wishes[np.argsort(-lead.max(axis=1), kind="stable")].T.ravel()
    first_seen = np.sort(np.unique(turns, return_index=True)[1])
    return candidates.take(np.sort(turns[first_seen[:size]]))


def openness(candidates: Candidates, n_classes: int) -> Bools:
    """(classes, candidates): `Candidates.open_to` for each class, in one pass."""
    table = np.ones((n_classes, len(candidates)), dtype=bool)
    for column, text in enumerate(candidates.texts):
        if text in candidates.classes:
            table[:, column] = False
            table[list(candidates.classes[text]), column] = True
    return table


def standardised(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The scores with mean 0 and deviation 1 in each column, then the means and deviations."""
    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    spread = np.where(spread < _SMALLEST_SPREAD, np.float32(1), spread)
    return (scores - centre) / spread, centre, spread


def fit_head(
    scores: Floats, labels: Ints, n_classes: int, settings: Settings, strength: float = 0.0
) -> tuple[Floats, Floats]:
    """Weights and bias on the scores as given: sparse if `nec` or a strength is set, else dense."""
    if settings.nec is not None and settings.nec < 1:
        raise WhytreeError(
            f"--nec {settings.nec:g} leaves classes without a concept. Give 1 or more."
        )
    scaled, centre, spread = standardised(scores)
    if settings.nec is not None and settings.nec < scores.shape[1]:
        weights, bias = fit_at_nec(scaled, labels, n_classes, settings.nec)
    elif strength:
        weights, bias = fit_elastic_net(scaled, labels, n_classes, strength)
    else:
        weights, bias = fit_logistic(scaled, labels, n_classes, settings.probe.penalty)
    weights = weights / spread[:, None]
    return weights, bias - centre @ weights


def fit_concept_node(
    task: Task, settings: Settings, names: Sequence[str], directions: Floats, strength: float = 0.0
) -> Node:
    """A node on the standardised scores of these concepts, less those that end up unused."""
    scores, centre, spread = standardised(task.vectors @ directions.T)
    weights, bias = fit_head(scores, task.labels, task.n_classes, settings, strength)
    used = np.flatnonzero(weights.any(axis=1))
    if not len(used):
        raise WhytreeError(
            "No concept got a weight. Check that the classes' images differ, "
            "or lower the method's `strength` setting."
        )
    return Node.build(
        [names[row] for row in used.tolist()],
        directions[used],
        weights[used],
        bias=bias,
        centre=centre[used],
        spread=spread[used],
    )


def flat_model(task: Task, node: Node) -> Model:
    """The model whose one node chooses among all classes."""
    return Model.build(task.classes, Tree.flat(task.n_classes), [node])
