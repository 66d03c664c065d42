"""Changes to a model's concepts. Each gives a new model and leaves the old one alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from whytree.arrays import Bools, Floats, Ints, class_means, unit_rows
from whytree.errors import WhytreeError
from whytree.model.model import Model

_NEAREST = 10
_MOSTLY = 0.4


def without_concept(model: Model, concept: str, only_node: int | None = None) -> Model:
    """The model with a concept taken out of one node, or of all.

    Its usual contribution, as the class centroids tell it, moves to the bias. Otherwise a raw
    score that never was near zero would tilt the node by its absence.
    """
    edited = list(model.nodes)
    for index, node in enumerate(model.nodes):
        if concept not in node.concepts or only_node not in (None, index):
            continue
        row = node.concepts.index(concept)
        if node.scaler == "per_image" and len(node.directions) <= 2:
            raise WhytreeError(f"Cannot drop {concept!r}: this model needs two concepts or more.")
        usual = 0.0
        if model.centroids is not None:
            centroids = model.centroids[model.tree.branch_of[index] >= 0]
            usual = float(node.scores(centroids)[:, row].mean())
        rest = node.keeping(np.delete(np.arange(len(node.directions)), row))
        edited[index] = replace(rest, bias=node.bias + usual * node.weights[row])
    return replace(model, nodes=tuple(edited))


def with_concept(model: Model, concept: str, vector: Floats, index: int, images: Floats) -> Model:
    """The model with one more concept at a node, at zero weight, scaled on these images."""
    node, at = model.nodes[index], len(model.nodes[index].concepts)
    direction = projected(vector, model.erased)
    scores = images @ direction
    is_raw = bool((node.spread == 1).all() and (node.centre == 0).all())
    grown = replace(
        node,
        concepts=(*node.concepts, concept),
        directions=np.insert(node.directions, at, direction, axis=0),
        weights=np.insert(node.weights, at, 0, axis=0),
        centre=np.insert(node.centre, at, 0 if is_raw else scores.mean()),
        spread=np.insert(node.spread, at, 1 if is_raw else max(scores.std(), 1e-6)),
        absent=np.insert(node.absent, at, 0),
        present=np.insert(node.present, at, 1),
    )
    return replace(model, nodes=(*model.nodes[:index], grown, *model.nodes[index + 1 :]))


def standing_out(model: Model, vector: Floats, vectors: Floats, labels: Ints) -> list[Floats]:
    """For each node and branch: how far a phrase's score there lies above the other branches'.

    In deviations within a class, so that a step between like classes counts as much as any.
    """
    scores = vectors @ projected(vector, model.erased)
    means = class_means(scores[:, None], labels, len(model.classes))[:, 0]
    noise = max(float((scores - means[labels]).std()), 1e-6)
    leads = []
    for branches in model.tree.branches:
        by_branch = np.array([means[list(branch.classes)].mean() for branch in branches])
        others = (by_branch.sum() - by_branch) / (len(by_branch) - 1)
        leads.append((by_branch - others) / noise)
    return leads


def kindred(model: Model, vector: Floats, phrases: Floats) -> tuple[list[Floats], list[str]]:
    """A phrase's vector with its nearest of `phrases`, and the concepts that those mostly span.

    One phrase catches only a part of what it names in an image, so erasing it alone does little.
    """
    common = phrases.mean(axis=0)
    nearest = np.argsort(-unit_rows(phrases - common) @ (vector - common))[:_NEAREST]
    vectors = [vector, *phrases[nearest]]
    meanings = unit_rows(model.concept_directions - common)
    spanned = np.square(meanings @ orth((np.array(vectors) - common).T)).sum(axis=1)
    return vectors, [model.concepts[row] for row in np.flatnonzero(spanned > _MOSTLY)]


def blind_to(model: Model, directions: Sequence[Floats]) -> Model:
    """The model as if these directions were removed from every embedding.

    They are projected out of the nodes' directions instead, which comes to the same and costs
    nothing when predicting. The weights need a refit afterwards.
    """
    earlier = [] if model.erased is None else list(model.erased)
    erased = orth(np.array([*earlier, *directions]).T).T.astype(np.float32)
    nodes = tuple(replace(n, directions=projected(n.directions, erased)) for n in model.nodes)
    return replace(model, nodes=nodes, erased=erased)


def weights_in_use(model: Model) -> list[Bools]:
    return [node.weights != 0 for node in model.nodes]


def projected(rows: Floats, erased: Floats | None) -> Floats:
    """The rows without their parts along the erased directions."""
    return rows if erased is None else np.asarray(rows - rows @ erased.T @ erased)
