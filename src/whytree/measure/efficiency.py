"""How much accuracy a model gets from how few concepts, and how much bypasses them."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.data.features import Features
from whytree.model.decoding import decode
from whytree.model.model import Model

WEIGHT_THRESHOLD = 0.01
"""What `nec_weights` counts as a weight, after the Concept Flow paper."""


def nec_weights(model: Model) -> float:
    """All concept weights above `WEIGHT_THRESHOLD`, divided by the number of classes."""
    large = (np.abs(node.concept_weights) > WEIGHT_THRESHOLD for node in model.nodes)
    return sum(int(own.sum()) for own in large) / len(model.classes)


def cue(accuracy: float, concepts: Sequence[str]) -> float | None:
    """Concept utilisation efficiency: 10,000 x accuracy / (concepts x their mean length).

    The length is the exact mean, spaces included. None for a model without concepts.
    """
    letters = sum(map(len, concepts))
    return 10_000 * accuracy / letters if letters else None


def cue_words(accuracy: float, concepts: Sequence[str]) -> float | None:
    """The word form of `cue`: 1,000 x accuracy / all words in the concepts."""
    words = sum(len(concept.split()) for concept in concepts)
    return 1_000 * accuracy / words if words else None


def unexplained_share(model: Model, images: Features | Floats) -> Floats:
    """For each image, the share of its prediction that unnamed directions carry, from 0 to 1.

    At each step of the predicted path, the named and the unnamed directions each move the branch
    taken away from the mean of the node's branches. The share is the size of the unnamed moves
    over the size of both. Biases count for neither.
    """
    if not model.concepts:
        return np.ones(len(images), dtype=np.float32)
    named, unnamed = np.zeros((2, len(images)), dtype=np.float32)
    if not any(node.unnamed for node in model.nodes):
        return unnamed
    taken = model.tree.branch_of[:, decode(model, images).labels]
    for node, scores, branches in zip(model.nodes, model.node_scores(images), taken, strict=True):
        here = branches >= 0
        lead = node.weights
        if not model.is_multilabel:
            lead = lead - lead.mean(axis=1, keepdims=True)
        moves = scores[here] * lead.T[branches[here]]
        named[here] += np.abs(moves[:, : len(node.concepts)].sum(axis=1))
        unnamed[here] += np.abs(moves[:, len(node.concepts) :].sum(axis=1))
    return np.asarray(unnamed / np.maximum(named + unnamed, 1e-12))


def accuracy_by_nec(accuracy_at: Callable[[float], float]) -> dict[str, Any]:
    """Accuracy at NEC 5 and its mean over 5 to 30 (Srivastava et al., 2024).

    `accuracy_at` fits a model with the given `nec` and returns its test accuracy.
    """
    by_nec = {str(nec): accuracy_at(nec) for nec in range(5, 31, 5)}
    return {"anec_5": by_nec["5"], "anec_mean": fmean(by_nec.values()), "by_nec": by_nec}
