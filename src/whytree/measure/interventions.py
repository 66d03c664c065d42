"""A model's concepts against labelled ones: does it see them, and does correcting them help?"""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Bools, Floats, Targets, are_equal
from whytree.data.features import Features
from whytree.errors import WhytreeError
from whytree.marks.marks import PRESENT_FROM
from whytree.measure.truth import auc_within_class
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.names import listed, match_names

_STEPS = 10


def concept_aucs(
    model: Model, images: Features | Floats, concepts: Sequence[str], values: Floats
) -> dict[str, float | None]:
    """The area under the ROC curve of each labelled concept that the model reads.

    `values` is (images, concepts), NaN where unknown. A concept that is always present or always
    absent has None.
    """
    columns = _columns(model, concepts)
    aucs: dict[str, float | None] = {}
    names = [model.concepts] if model.is_gated else [node.concepts for node in model.nodes]
    tables = [model.concept_scores(images)] if model.is_gated else model.node_scores(images)
    for own, table in zip(names, tables, strict=True):
        for concept, scores in zip(own, table.T, strict=False):
            if concept in columns and concept not in aucs:
                marks = values[:, columns[concept]]
                aucs[concept] = auc_within_class(scores, marks, np.zeros(len(marks), dtype=int))
    return aucs


def intervention_curve(
    model: Model,
    images: Features | Floats,
    labels: Targets,
    concepts: Sequence[str],
    values: Floats,
    *,
    seed: int = 0,
) -> list[dict[str, float]]:
    """Accuracy as more of the concepts, from none to all, are assumed to be as they are labelled.

    Each image has its own random order of concepts. An unknown label changes nothing.
    """
    columns = _columns(model, concepts)
    truth = values[:, list(columns.values())]
    places = np.random.default_rng(seed).random(truth.shape).argsort(axis=1)
    column_of = {concept: column for column, concept in enumerate(columns)}
    scores = model.node_scores(images)
    curve = []
    for count in np.unique(np.linspace(0, len(columns), _STEPS + 1).round().astype(int)):
        told = places < count
        present, absent = told & (truth >= PRESENT_FROM), told & (truth < PRESENT_FROM)
        steps = [
            _assuming(node, of_node, column_of, present, absent) @ node.weights + node.bias
            for node, of_node in zip(model.nodes, scores, strict=True)
        ]
        accuracy = float(are_equal(model.as_answers(model.combined(steps)), labels).mean())
        curve.append({"concepts": int(count), "accuracy": accuracy})
    return curve


def _assuming(
    node: Node, scores: Floats, column_of: dict[str, int], present: Bools, absent: Bools
) -> Floats:
    """What `Node.scaled` does with `assume`, but with other assumptions for each image."""
    rows = [row for row, concept in enumerate(node.concepts) if concept in column_of]
    columns = [column_of[node.concepts[row]] for row in rows]
    changed = scores.copy()
    changed[:, rows] = np.clip(
        scores[:, rows],
        np.where(present[:, columns], node.present[rows], -np.inf),
        np.where(absent[:, columns], node.absent[rows], np.inf),
    )
    return changed


def _columns(model: Model, concepts: Sequence[str]) -> dict[str, int]:
    """For each of the model's concepts that has labels, its column among them."""
    matches = zip(model.concepts, match_names(model.concepts, concepts), strict=True)
    columns = {concept: column for concept, column in matches if column >= 0}
    if not columns:
        raise WhytreeError(
            f"--marks: none of its concepts ({listed(concepts)}) is one of the model's "
            f"({listed(model.concepts) or 'it has none'}). Name the columns as `show` prints them."
        )
    return columns
