"""Models of the world in `toy.py`, built directly so that each kind of node can be had."""

from dataclasses import replace

import numpy as np
import toy

from whytree.arrays import unit_rows
from whytree.model.landmarks import with_landmarks
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree

TREE = Tree.from_nested([[[0, 1, 2], [3, 4]], [5, 6, 7]]).named(
    ["things", "animals", "vehicles", "mammals", "birds"]
)


def toy_model(combine="summed", *, tree=TREE, beam=None, **kind):
    """Each branch weighs its classes' traits. `kind` is passed on to `_node`."""
    train, rng = toy.images(), np.random.default_rng(0)
    nodes = [_node(branches, train.vectors, rng, **kind) for branches in tree.branches]
    bias = rng.normal(scale=0.3, size=len(toy.CLASSES))
    model = Model.build(toy.CLASSES, tree, nodes, combine, class_bias=bias, beam=beam)
    return with_landmarks(replace(model, method="tree"), train.vectors, train.labels)


def _node(branches, vectors, rng, *, scaler="linear", named=True, unnamed=0, signed=False):
    traits = [[t for c in b.classes for t in toy.TRAITS[toy.CLASSES[c]]] for b in branches]
    concepts = sorted(set().union(*traits))
    weights = np.array([[3 * own.count(c) / len(own) for own in traits] for c in concepts])
    if signed:
        weights += rng.normal(scale=0.4, size=weights.shape)
    weights = np.vstack([weights, rng.normal(scale=0.3, size=(unnamed, len(branches)))])
    extra = unit_rows(rng.normal(size=(unnamed, toy.WIDTH)))
    directions = np.vstack([[toy.VECTORS[concept] for concept in concepts], extra])
    raw = vectors @ directions.T
    node = Node.build(
        concepts if named else (),
        directions,
        weights,
        centre=raw.mean(axis=0),
        spread=raw.std(axis=0),
        scaler=scaler,
    )
    bias = rng.normal(scale=0.3, size=len(branches)) - node.branch_scores(vectors).mean(axis=0)
    return replace(node, bias=bias.astype(np.float32))
