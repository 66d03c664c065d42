"""Naming a tree's nodes in the way that the settings ask for."""

from collections.abc import Sequence

from whytree.arrays import Floats
from whytree.concepts.llm.names import llm_names
from whytree.concepts.naming import name_nodes
from whytree.concepts.wordnet import wordnet_names
from whytree.concepts.wordnet_database import WordNet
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
    if settings.naming.source == "llm" and not all(tree.names[1:]):
        tree = llm_names(tree, classes, settings)
    elif settings.naming.source == "wordnet" and not all(tree.names):
        tree = wordnet_names(tree, classes, centroids, encoder, WordNet(settings.wordnet.folder))
    return name_nodes(tree, classes, centroids, encoder)
