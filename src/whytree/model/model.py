"""The one model that every method fills in: a tree of linear nodes over an embedding."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Floats, Ints, log_softmax, softmax
from whytree.model.node import Node
from whytree.model.record import EncoderRecord
from whytree.model.tree import Tree
from whytree.model.walk import pruned_walk

Combine: TypeAlias = Literal["summed", "routed"]

WEIGHT_THRESHOLD = 0.01
"""What `nec_weights` counts as a weight, after the Concept Flow paper."""


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted classifier.

    A class's score is its bias plus, for each branch on its path, the branch's score (`summed`)
    or its log-softmax within the node (`routed`). A softmax over the classes follows.
    """

    classes: tuple[str, ...]
    tree: Tree
    nodes: tuple[Node, ...]
    combine: Combine
    class_bias: Floats
    beam: int | None = None
    """For a routed model that is meant to be decoded with a beam (1 is greedy), its width."""
    method: str = ""
    encoder: EncoderRecord = field(default_factory=lambda: EncoderRecord(""))
    centroids: Floats | None = None
    """The mean direction of each class's training images."""
    familiar_above: float = -1.0
    """An image whose cosine to every centroid is below this is unlike the training images."""
    erased: Floats | None = None
    """Orthonormal directions that an edit projected out of every node's directions."""
    card: Mapping[str, Any] = field(default_factory=dict)
    """How it was made, as JSON: `settings`, `sources`, `data`, `held_out` and `edits`."""

    @classmethod
    def build(
        cls,
        classes: Sequence[str],
        tree: Tree,
        nodes: Sequence[Node],
        combine: Combine = "summed",
        *,
        class_bias: ArrayLike = 0,
        beam: int | None = None,
    ) -> Self:
        """What a recipe returns. The fitting workflow fills in the rest."""
        bias = np.broadcast_to(class_bias, (len(classes),)).astype(np.float32)
        return cls(tuple(classes), tree, tuple(nodes), combine, bias, beam)

    @property
    def width(self) -> int:
        """The length of the vectors that it takes."""
        return int(self.nodes[0].directions.shape[1])

    def branch_name(self, node: int, branch: int) -> str:
        """A branch is named after the node or class that it leads to."""
        classes, below = self.tree.branches[node][branch]
        return self.classes[classes[0]] if below is None else self.tree.names[below]

    def class_scores(self, vectors: Floats, assume: Mapping[str, bool] | None = None) -> Floats:
        """(images, classes), before the softmax."""
        if self.collapsed is not None and not assume:
            weights, bias = self.collapsed
            scores = vectors @ weights
            scores += bias
            return scores
        return self.combined([node.branch_scores(vectors, assume) for node in self.nodes])

    def combined(self, branch_scores: Sequence[Floats]) -> Floats:
        """Class scores from every node's branch scores."""
        if self.combine == "routed":
            branch_scores = [log_softmax(scores) for scores in branch_scores]
        return np.asarray(np.hstack(branch_scores) @ self.tree.membership + self.class_bias)

    def probabilities(self, vectors: Floats, assume: Mapping[str, bool] | None = None) -> Floats:
        """(images, classes), from the whole tree. `decoding.decode` can prune it."""
        return softmax(self.class_scores(vectors, assume))

    def predict(self, vectors: Floats) -> Ints:
        """The index of each image's class, decoded as the model is meant to be."""
        if self.beam is None:
            return np.asarray(self.class_scores(vectors).argmax(axis=1))
        paths, _ = pruned_walk(self.tree, self.nodes, vectors, self.beam, None, None)
        return np.asarray((paths + self.class_bias).argmax(axis=1))

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The distinct concepts that the model reads, from the root down."""
        return tuple(dict.fromkeys(concept for node in self.nodes for concept in node.concepts))

    @cached_property
    def concept_directions(self) -> Floats:
        """(concepts, width)"""
        by_name = {
            concept: direction
            for node in reversed(self.nodes)
            for concept, direction in zip(node.concepts, node.directions, strict=False)
        }
        rows = [by_name[concept] for concept in self.concepts]
        return np.array(rows, dtype=np.float32).reshape(len(rows), self.width)

    @property
    def fingerprint(self) -> str:
        """Tells models apart, so that an audit is never shown beside the wrong one."""
        digest = hashlib.sha256(repr((self.classes, self.concepts)).encode())
        for node in self.nodes:
            digest.update(node.weights.astype(np.float32).tobytes())
        return digest.hexdigest()[:16]

    def concepts_of(self, label: int) -> set[str]:
        """The concepts with a non-zero weight on a class's path."""
        return {
            self.nodes[node].concepts[row]
            for node, branch in self.tree.paths[label]
            for row in np.flatnonzero(self.nodes[node].concept_weights[:, branch])
        }

    @property
    def nec(self) -> float:
        """Number of effective concepts: the mean count of `concepts_of` a class."""
        return float(np.mean([len(self.concepts_of(label)) for label in range(len(self.classes))]))

    @property
    def nec_weights(self) -> float:
        """All concept weights above `WEIGHT_THRESHOLD`, divided by the number of classes."""
        large = sum(int((np.abs(n.concept_weights) > WEIGHT_THRESHOLD).sum()) for n in self.nodes)
        return large / len(self.classes)

    @cached_property
    def collapsed(self) -> tuple[Floats, Floats] | None:
        """A summed tree of linear scalers is one matrix, as cheap to apply as a linear probe."""
        if self.combine != "summed" or any(node.scaler != "linear" for node in self.nodes):
            return None
        weights, biases = [], []
        for node in self.nodes:
            unscaled = node.weights / node.spread[:, None]
            weights.append(node.directions.T @ unscaled)
            biases.append(node.bias - node.centre @ unscaled)
        paths = self.tree.membership
        return np.hstack(weights) @ paths, np.hstack(biases) @ paths + self.class_bias
