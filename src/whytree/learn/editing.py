"""Changes to a model's concepts. Each gives a new model and leaves the old one alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import orth

from whytree.arrays import Bools, Floats, Ints, class_means, unit_rows
from whytree.errors import WhytreeError
from whytree.model.kinds.base import Concepts
from whytree.model.model import Model

_NEAREST, _MOSTLY = 10, 0.4
"""Erasing takes so many neighbours along, and any concept that they span by this share."""
_TRACE = 1e-9


def without_concept(model: Model, concept: str, places: Bools | None = None) -> Model:
    """The model with a concept taken off some branches, in `Tree.membership`'s order, or off all.

    Its usual contribution moves to the bias. Otherwise a score that never was near zero would
    tilt the node by its absence.
    """
    edited = list(model.nodes)
    for index, (node, span) in enumerate(zip(model.nodes, model.tree.spans, strict=True)):
        here = np.ones(len(node.bias), dtype=bool) if places is None else places[span]
        if concept not in node.concepts or not here.any():
            continue
        row, weights = node.concepts.index(concept), node.weights.copy()
        weights[row, here] = 0
        bias = node.bias + node.usual[row] * (node.weights - weights)[row]
        edited[index] = replace(node, weights=weights, bias=bias)
        if not weights[row].any():
            if node.scaler == "per_image" and len(weights) <= 2:
                raise WhytreeError(
                    f"Cannot drop {concept!r}: this model needs two concepts or more."
                )
            edited[index] = edited[index].keeping(np.delete(np.arange(len(weights)), row))
    return model.with_nodes(edited)


def pushed_down(model: Model, concept: str, label: int) -> Model:
    """The same scores, with the weight on a class's upper steps moved to the steps below them.

    The class can then lose the concept, and the others of its group keep it. This holds for a gated
    model, which sums its steps and scales a concept alike at every node.
    """
    nodes = list(model.nodes)
    for (above, branch), (below, _) in pairwise(model.tree.paths[label]):
        upper, lower = nodes[above], nodes[below]
        if concept not in upper.concepts:
            continue
        row, weights = upper.concepts.index(concept), upper.weights.copy()
        weight, weights[row, branch] = weights[row, branch], 0
        if not weight:
            continue
        if concept not in lower.concepts:
            lower = lower.adding(concept, upper.centre[row], upper.spread[row], upper.present[row])
        added, penalties = lower.weights.copy(), lower.penalties.copy()
        added[lower.concepts.index(concept)] += weight
        penalties[lower.concepts.index(concept)] = upper.penalties[row, branch]
        nodes[above] = replace(upper, weights=weights)
        nodes[below] = replace(lower, weights=added, penalties=penalties)
    return model.with_nodes(nodes)


def with_concept(
    model: Model, concept: Concepts, index: int, branches: Bools, scores: Floats
) -> Model:
    """The model with a trace of weight for one concept on some of a node's branches.

    A refit may then raise it. The concept is scaled by these scores of it, if it is new there.
    """
    node, (name,) = model.nodes[index], concept.names
    is_raw = concept.basis != "phrase" or bool((node.spread == 1).all() and not node.centre.any())
    if name not in node.concepts:
        node = node.adding(name, *((0, 1) if is_raw else (scores.mean(), max(scores.std(), 1e-6))))
    weights, row = node.weights.copy(), node.concepts.index(name)
    weights[row, branches & (weights[row] == 0)] = _TRACE
    bank = model.bank if name in model.bank.names else model.bank.adding(concept)
    nodes = (*model.nodes[:index], replace(node, weights=weights), *model.nodes[index + 1 :])
    return replace(model, bank=bank, nodes=nodes)


def branch_leads(model: Model, scores: Floats, labels: Ints) -> Floats:
    """For each branch: how far a concept's scores there lie above those of the node's others.

    In deviations within a class, so that a step between like classes counts as much as any.
    """
    means = class_means(scores[:, None], labels, len(model.classes))[:, 0]
    noise = max(float((scores - means[labels]).std()), 1e-6)
    by_node = (model.tree.averaging[span] @ means for span in model.tree.spans)
    return np.concatenate([(own - (own.sum() - own) / (len(own) - 1)) / noise for own in by_node])


def related_phrases(
    vector: Floats, phrases: Floats, concepts: dict[str, Floats]
) -> tuple[list[Floats], list[str]]:
    """A phrase's vector with its nearest of `phrases`, and the concepts that those mostly span.

    One phrase catches only a part of what it names in an image, so erasing it alone does little.
    """
    common = phrases.mean(axis=0)
    nearest = np.argsort(-unit_rows(phrases - common) @ (vector - common))[:_NEAREST]
    vectors = [vector, *phrases[nearest]]
    span = orth((np.array(vectors) - common).T)
    shares = {
        name: np.square(unit_rows(own - common) @ span).sum() for name, own in concepts.items()
    }
    return vectors, [name for name, share in shares.items() if share > _MOSTLY]


def blind_to(model: Model, directions: Sequence[Floats], common: Floats | float = 0) -> Model:
    """The model as if these directions were removed from every embedding. It needs a refit.

    The first is the erased concept's own, and `common` is what all phrases share.
    """
    bank = model.bank
    spanned = [*(() if bank.erased is None else bank.erased), *directions]
    own = [*(() if bank.erased_concepts is None else bank.erased_concepts), directions[0] - common]
    bank = bank.blind_to(orth(np.transpose(spanned)).T.astype(np.float32))
    return replace(model, bank=replace(bank, erased_concepts=np.array(own, dtype=np.float32)))


def without_unnamed(model: Model) -> Model:
    """The model without its unnamed directions."""
    nodes = tuple(node.keeping(np.arange(len(node.concepts))) for node in model.nodes)
    return replace(model, bank=replace(model.bank, unnamed=model.bank.unnamed[:0]), nodes=nodes)


def without_unused(model: Model) -> Model:
    """A concept without weight can go, unless other scores are standardised against it."""
    nodes = list(model.nodes)
    for index, node in enumerate(nodes):
        if node.scaler != "per_image":
            nodes[index] = node.keeping(np.flatnonzero(node.weights.any(axis=1)))
    return model.with_nodes(nodes)
