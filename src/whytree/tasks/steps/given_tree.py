"""The tree that a fit is given, and does not choose: the user's taxonomy, or a previous model's."""

from pathlib import Path

import numpy as np

from whytree.arrays import class_means, unit_rows
from whytree.data.image_set import ImageSet
from whytree.data.taxonomy import read_taxonomy
from whytree.errors import WhytreeError
from whytree.learn.hierarchy import tree_from_taxonomy
from whytree.model.model import Model
from whytree.model.tree import Nested, Tree
from whytree.names import match_names
from whytree.settings import HELD
from whytree.tasks.config import settings_of
from whytree.tasks.steps.training_set import TrainingSet


def taxonomy_tree(data: TrainingSet) -> Tree | None:
    """The user's own tree, where `hierarchy.taxonomy` asks for one."""
    images, source = data.images, data.settings.hierarchy.taxonomy
    if source is None:
        return None
    if source == HELD:
        return _regrown(data.previous, images) if data.previous else None
    taxonomy = images.taxonomy if source == "folders" else read_taxonomy(Path(source))
    if taxonomy is None:
        raise WhytreeError(
            f"{images.origin}: has no nested class folders. Give hierarchy.taxonomy a file instead."
        )
    try:
        return tree_from_taxonomy(taxonomy, images.classes)
    except WhytreeError as error:
        raise WhytreeError(f"{images.origin if source == 'folders' else source}: {error}") from None


def previous_tree(previous: Model, data: TrainingSet) -> Tree | None:
    """None where the user asks for another shape, or where most of the classes are new."""
    then, now = (
        (one.method, one.nodes, one.hierarchy, one.tree.branches, one.normal)
        for one in (settings_of(previous), data.settings)
    )
    if then != now or data.settings.hierarchy.taxonomy or data.images.label_sets is not None:
        return None
    return _regrown(previous, data.images)


def _regrown(previous: Model, images: ImageSet) -> Tree | None:
    """The previous tree with its names, and each new class beside the old one most like it."""
    classes = images.classes
    labels = np.array(match_names(previous.classes, classes))
    old = np.flatnonzero(labels >= 0)
    if 2 * len(old) <= len(classes):
        return None
    members = {int(label): [int(labels[label])] for label in old}
    centroids = class_means(images.vectors, images.labels, len(classes))
    directions = unit_rows(centroids - centroids.mean(axis=0))
    for new in np.setdiff1d(np.arange(len(classes)), labels):
        members[old[(directions[labels[old]] @ directions[new]).argmax()]].append(int(new))

    def regrown(node: int) -> list[Nested]:
        branches: list[Nested] = []
        for under, below in previous.tree.branches[node]:
            if below is None:
                branches += members.get(under[0], [])
            elif group := regrown(below):
                branches.append(group)
        return branches

    tree = Tree.from_nested(regrown(0))
    name_of = {
        frozenset(
            new for label in previous.tree.classes_at(node) for new in members.get(label, [])
        ): name
        for node, name in enumerate(previous.tree.names)
        if name not in classes
    }
    return tree.named([name_of.get(frozenset(tree.classes_at(n)), "") for n in range(len(tree))])
