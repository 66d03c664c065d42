"""Models of the world in `toy.py`, built directly so that each kind of node can be had."""

from dataclasses import replace

import numpy as np
import toy

from whytree.arrays import unit_rows
from whytree.model.bank import Bank
from whytree.model.familiarity import Familiarity
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree

TREE = Tree.from_nested([[[0, 1, 2], [3, 4]], [5, 6, 7]]).named(
    ["things", "animals", "vehicles", "mammals", "birds"]
)


def toy_model(combine="summed", *, tree=TREE, beam=None, **kind):
    """Each branch weighs its classes' traits. `kind` is passed on to `_node`."""
    train, rng, unnamed = toy.images(), np.random.default_rng(0), []
    nodes = [_node(branches, train.vectors, rng, unnamed, **kind) for branches in tree.branches]
    bias = rng.normal(scale=0.3, size=len(toy.CLASSES))
    directions = [toy.VECTORS[phrase] for phrase in toy.TRUE_PHRASES]
    bank = Bank.of_phrases(toy.TRUE_PHRASES, directions, np.reshape(unnamed, (-1, toy.WIDTH)))
    model = Model.build(toy.CLASSES, tree, bank, nodes, combine, class_bias=bias, beam=beam)
    model = replace(model, method="tree", familiarity=Familiarity.of(train.vectors, train.labels))
    return with_levels(model, train.vectors, train.labels)


def _node(
    branches, vectors, rng, all_unnamed, *, scaler="linear", named=True, unnamed=0, signed=False
):
    """Its unnamed directions are appended to `all_unnamed`."""
    traits = [[t for c in b.classes for t in toy.TRAITS[toy.CLASSES[c]]] for b in branches]
    concepts = sorted(set().union(*traits))
    weights = np.array([[3 * own.count(c) / len(own) for own in traits] for c in concepts])
    if signed:
        weights += rng.normal(scale=0.4, size=weights.shape)
    weights = np.vstack([weights, rng.normal(scale=0.3, size=(unnamed, len(branches)))])
    extra = unit_rows(rng.normal(size=(unnamed, toy.WIDTH)))
    directions = np.vstack([[toy.VECTORS[concept] for concept in concepts], extra])
    first = len(all_unnamed)
    all_unnamed.extend(extra if named else directions)
    raw = vectors @ directions.T
    node = Node.build(
        concepts if named else (),
        weights,
        unnamed=range(first, len(all_unnamed)),
        centre=raw.mean(axis=0),
        spread=raw.std(axis=0),
        scaler=scaler,
    )
    bias = rng.normal(scale=0.3, size=len(branches)) - node.weighed(node.scaled(raw)).mean(axis=0)
    return replace(node, bias=bias.astype(np.float32))
