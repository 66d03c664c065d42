"""What the training images look like to a model: for what-if, and for spotting strangers."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats, Ints, class_means, unit_rows
from whytree.model.model import Model
from whytree.model.node import Node

_UNFAMILIAR_QUANTILE = 0.01
_UNFAMILIAR_MARGIN = 0.02
_SAME = 0.9998


def with_landmarks(model: Model, vectors: Floats, labels: Ints) -> Model:
    """The model with its what-if levels and its bar for unfamiliar images measured on this data."""
    nodes = []
    for index, node in enumerate(model.nodes):
        here = model.tree.branch_of[index][labels] >= 0
        nodes.append(_with_levels(node, vectors[here], labels[here]) if here.any() else node)
    means = class_means(vectors, labels, len(model.classes))
    return replace(
        model,
        nodes=tuple(nodes),
        centroids=unit_rows(means),
        familiar_above=_familiarity_bar(vectors, labels, means),
    )


def unfamiliar(model: Model, vectors: Floats) -> Bools:
    """Which images are further from every class than the training images were."""
    if model.centroids is None:
        return np.zeros(len(vectors), dtype=bool)
    return np.asarray((unit_rows(vectors) @ model.centroids.T).max(axis=1) < model.familiar_above)


def is_training_set(model: Model, vectors: Floats, labels: Ints) -> bool:
    """Whether these are the very images that the model was fitted on, going by their centroids."""
    seen = np.unique(labels)
    counts = model.card.get("data", {}).get("per_class", {})
    same_sizes = all(counts.get(model.classes[c]) == (labels == c).sum() for c in seen)
    if model.centroids is None or not same_sizes:
        return False
    centroids = unit_rows(class_means(vectors, labels, len(model.classes))[seen])
    return bool(((centroids * model.centroids[seen]).sum(axis=1) > _SAME).all())


def _with_levels(node: Node, vectors: Floats, labels: Ints) -> Node:
    """Present is as in the class that shows a concept most; absent as in a low-quartile class."""
    if node.scaler == "sigmoid" or not node.concepts:
        return node  # a probability has its own levels, 0 and 1
    seen, labels = np.unique(labels, return_inverse=True)
    means = class_means(node.scores(vectors)[:, : len(node.concepts)], labels, len(seen))
    absent = np.quantile(means, 0.25, axis=0, method="lower")
    return replace(node, absent=absent, present=means.max(axis=0))


def _familiarity_bar(vectors: Floats, labels: Ints, means: Floats) -> float:
    """Each image is compared with its class's mean without itself, as a new image would be."""
    similarities = []
    for label, mean in enumerate(means):
        own = vectors[labels == label]
        if len(own) > 1:
            similarities.append((unit_rows(own) * unit_rows(mean * len(own) - own)).sum(axis=1))
    if not similarities:
        return -1.0
    low = np.quantile(np.concatenate(similarities), _UNFAMILIAR_QUANTILE)
    return float(low) - _UNFAMILIAR_MARGIN
