"""Naming a tree's nodes in the way that the settings ask for."""

from collections.abc import Sequence

from whytree.arrays import Floats
from whytree.concepts.naming import name_nodes
from whytree.encode.encoder import Encoder
from whytree.model.tree import Tree
from whytree.settings import Settings


def name_tree(
    tree: Tree,
    classes: Sequence[str],
    centroids: Floats,
    encoder: Encoder | None,
    settings: Settings,
) -> Tree:
    """Fill the empty names. What the chosen source leaves open gets a built-in name."""
    return name_nodes(tree, classes, centroids, encoder)
