"""The one model that every method fills in: a concept bank, and a tree over its scores."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whytree.arrays import Bools, Floats, Ints, Targets, log_softmax, sigmoid, softmax
from whytree.data.features import Features, as_features
from whytree.marks.marks import Marks
from whytree.model.bank import Bank
from whytree.model.beam_search import beam_search
from whytree.model.card import Card, EncoderRecord
from whytree.model.coverage import HeldOutPredictions
from whytree.model.familiarity import Familiarity
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts
from whytree.model.node import Node
from whytree.model.provenance import Provenance
from whytree.model.rates import SeenRates
from whytree.model.sources import Source
from whytree.model.tree import Tree

Combine: TypeAlias = Literal["summed", "routed", "separate"]
Assumptions: TypeAlias = Mapping[str, bool] | None
"""Concepts to take as present (True) or absent (False), whatever their scores."""


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted classifier.

    A class's score is its bias plus, for each branch on its path, the branch's score (`summed`)
    or its log-softmax within the node (`routed`). A softmax over the classes follows.

    Where an image may have several labels (`separate`), there is one node. Each label's score is
    its log-odds, and the last class, which is having none of them, always scores zero.
    """

    classes: tuple[str, ...]
    tree: Tree
    bank: Bank
    nodes: tuple[Node, ...]
    combine: Combine
    class_bias: Floats
    beam: int | None = None
    """For a routed model that is meant to be decoded with a beam (1 is greedy), its width."""
    normal: int | None = None
    """The class that has no sign of its own, and is what is left when no sign is seen."""
    method: str = ""
    converged: bool | None = None
    """Whether the solver met its tolerance. None for a method that runs a fixed schedule."""
    temperature: float = 1.0
    """What the weights and biases were divided by after the fit, to calibrate the probabilities."""
    reasons_temperature: float | None = None
    """The same for `reasons_only`, where the method calibrates that on its own."""
    encoder: EncoderRecord = field(default_factory=lambda: EncoderRecord(""))
    familiarity: Familiarity | None = None
    held_out: HeldOutPredictions | None = None
    """What the folds' models said of their held-out images, from which class sets are sized."""
    reasons_held_out: HeldOutPredictions | None = None
    """The same for `reasons_only`, in a model that has an overall look."""
    seen_rates: SeenRates | None = None
    provenance: Provenance | None = None
    marks: Marks | None = None
    """Every mark that it was given, by content key, whether or not its image was there."""
    struck_parts: tuple[Parts, ...] = ()
    """The parts that edits dropped, by which a later fit knows their twins."""
    crops: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    """Pieces of training pictures that show its parts, if it was asked to keep them."""
    sources: tuple[Source, ...] = ()
    further_sources: tuple[Source, ...] = ()
    """Where its candidates came from, and those of a method's second list."""
    card: Card = field(default_factory=Card)

    @classmethod
    def build(
        cls,
        classes: Sequence[str],
        tree: Tree,
        bank: Bank,
        nodes: Sequence[Node],
        combine: Combine = "summed",
        *,
        class_bias: ArrayLike = 0,
        beam: int | None = None,
        converged: bool | None = None,
    ) -> Self:
        """What a recipe returns. The fitting workflow fills in the rest."""
        bias = np.broadcast_to(class_bias, (len(classes),)).astype(np.float32)
        model = cls(tuple(classes), tree, bank, (), combine, bias, beam, converged=converged)
        return model.with_nodes(nodes)

    def with_nodes(self, nodes: Sequence[Node]) -> Self:
        """The model with other nodes, and without the concepts that none of them reads."""
        bank = self.bank.keeping(concept for node in nodes for concept in node.concepts)
        return replace(self, bank=bank, nodes=tuple(nodes))

    def with_card(self, **entries: Any) -> Self:
        return replace(self, card=replace(self.card, **entries))

    def at_temperature(self, temperature: float) -> Self:
        """A summed model with its scores divided by this in place of its own. No answer changes."""
        if temperature == self.temperature:
            return self
        scale = self.temperature / temperature
        nodes = tuple(
            replace(n, weights=n.weights * scale, bias=n.bias * scale) for n in self.nodes
        )
        class_bias = self.class_bias * scale
        return replace(self, nodes=nodes, class_bias=class_bias, temperature=temperature)

    @property
    def width(self) -> int:
        """The length of the vectors that it takes."""
        return self.bank.width

    @property
    def is_gated(self) -> bool:
        """Whether a concept that is not present adds nothing, as in the default method."""
        return self.nodes[0].scaler == "gated"

    @property
    def is_multilabel(self) -> bool:
        return self.combine == "separate"

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, but for that of having none of several labels."""
        return self.classes[:-1] if self.is_multilabel else self.classes

    @cached_property
    def reasons_only(self) -> Self:
        """The model with no weight on its unnamed directions, which are its overall look."""
        if not len(self.bank.unnamed):
            return self
        nodes = (
            replace(node, weights=np.pad(node.concept_weights, ((0, len(node.unnamed)), (0, 0))))
            for node in self.nodes
        )
        alone = replace(self, nodes=tuple(nodes), held_out=self.reasons_held_out)
        return alone.at_temperature(self.reasons_temperature or self.temperature)

    def branch_name(self, node: int, branch: int) -> str:
        """A branch is named after the node or class that it leads to."""
        classes, below = self.tree.branches[node][branch]
        return self.classes[classes[0]] if below is None else self.tree.names[below]

    def concept_scores(self, images: Features | Floats) -> Floats:
        """(images, concepts): the bank's score of each of `concepts`, before any node scales it."""
        return self.bank.scores(as_features(images))[:, _columns(self.bank, self.concepts)]

    def node_scores(self, images: Features | Floats, assume: Assumptions = None) -> list[Floats]:
        """For each node, the scaled scores that it weighs: (images, inputs)."""
        scores = self.bank.scores(as_features(images))
        scores = self.bank.strengths(scores) if self.is_gated else scores
        pairs = zip(self.nodes, self.columns, strict=True)
        return [node.scaled(scores[:, columns], assume) for node, columns in pairs]

    def presence(self, node_scores: Sequence[Floats]) -> list[Bools]:
        """For each node, (images, concepts): which are seen or, if they are phrases, resembled."""
        found = []
        for node, columns, scores in zip(self.nodes, self.columns, node_scores, strict=True):
            named = len(node.concepts)
            found.append(scores[:, :named] > SEEN_ABOVE * self.bank.is_probability[columns[:named]])
        # An ungated model keeps the score of an answer that loses to a rival.
        for concept, rivals in () if self.is_gated else self.bank.rivals_of.items():
            for (index, row), rival in product(self.positions.get(concept, ()), rivals):
                for other, its_row in self.positions.get(rival, [])[:1]:
                    beats = np.greater if rival > concept else np.greater_equal
                    ours, theirs = node_scores[index][:, row], node_scores[other][:, its_row]
                    found[index][:, row] &= beats(ours, theirs)
        return found

    def seen(self, images: Features | Floats) -> Bools:
        """(images, concepts): which of `concepts` are present, at any node that reads them."""
        seen = np.zeros((len(images), len(self.bank.names)), dtype=bool)
        presence = self.presence(self.node_scores(images))
        for columns, present in zip(self.columns, presence, strict=True):
            seen[:, columns[: present.shape[1]]] |= present
        return seen[:, _columns(self.bank, self.concepts)]

    def class_scores(self, images: Features | Floats) -> Floats:
        """(images, classes), before the softmax."""
        if self.collapsed is None:
            return self.weighed(self.node_scores(images))
        weights, bias = self.collapsed
        scores = as_features(images).vectors @ weights
        scores += bias
        return scores

    def weighed(self, node_scores: Sequence[Floats]) -> Floats:
        """`class_scores`, from `node_scores`."""
        steps = [node.weighed(own) for node, own in zip(self.nodes, node_scores, strict=True)]
        if self.combine == "routed":
            steps = [log_softmax(scores) for scores in steps]
        return np.asarray(np.hstack(steps) @ self.tree.membership + self.class_bias)

    def pruned_scores(
        self,
        images: Features | Floats,
        beam: int | None,
        threshold: float | None = None,
        assume: Assumptions = None,
    ) -> tuple[Floats, Ints]:
        """A routed model's class scores along the likely paths alone, and the nodes that took."""
        features = as_features(images)

        def branch_scores(index: int, rows: Ints) -> Floats:
            node, (bank, columns) = self.nodes[index], self._node_banks[index]
            return node.weighed(node.scaled(bank.scores(features.take(rows))[:, columns], assume))

        paths, evaluated = beam_search(self.tree, branch_scores, len(features), beam, threshold)
        return paths + self.class_bias, evaluated

    def probabilities(self, images: Features | Floats) -> Floats:
        """(images, classes), from the whole tree. `decoding.decode` can prune it."""
        return self.as_probabilities(self.class_scores(images))

    def as_probabilities(self, class_scores: Floats) -> Floats:
        if not self.is_multilabel:
            return softmax(class_scores)
        chances = sigmoid(class_scores)
        chances[..., -1] = (1 - chances[..., :-1]).prod(axis=-1)
        return chances

    def as_answers(self, class_scores: Floats) -> Targets:
        """Each image's best class, or all its labels that are more likely than not."""
        if not self.is_multilabel:
            return np.asarray(class_scores.argmax(axis=1))
        found = class_scores[:, :-1] > 0
        return np.column_stack([found, ~found.any(axis=1)])

    def predict(self, images: Features | Floats) -> Targets:
        """Each image's answer and no more, which is quicker than `decoding.decode`."""
        if self.beam is None:
            return self.as_answers(self.class_scores(images))
        return self.as_answers(self.pruned_scores(images, self.beam)[0])

    def unfamiliar(self, images: Features | Floats) -> Bools:
        """Which images are unlike the training images."""
        if self.familiarity is None:
            return np.zeros(len(images), dtype=bool)
        return self.familiarity.unfamiliar(as_features(images).vectors)

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """The distinct concepts that the model reads, from the root down."""
        return tuple(dict.fromkeys(concept for node in self.nodes for concept in node.concepts))

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """Those of the concepts that were found in the pictures, with no words and no marks."""
        return tuple(name for name in self.concepts if self.bank.block_of[name].basis == "part")

    @cached_property
    def positions(self) -> dict[str, list[tuple[int, int]]]:
        """For each concept, the nodes that read it, each with its row there."""
        found: dict[str, list[tuple[int, int]]] = {concept: [] for concept in self.concepts}
        for index, node in enumerate(self.nodes):
            for row, concept in enumerate(node.concepts):
                found[concept].append((index, row))
        return found

    @cached_property
    def columns(self) -> tuple[Ints, ...]:
        """For each node, the columns of the bank's scores that are its inputs."""
        return tuple(_columns(self.bank, node.concepts, node.unnamed) for node in self.nodes)

    @cached_property
    def fingerprint(self) -> str:
        """Tells models apart, so that an audit or an answer is never tied to the wrong one."""
        digest = hashlib.sha256(repr((self.classes, self.concepts)).encode())
        for node in self.nodes:
            digest.update(node.weights.astype(np.float32).tobytes())
        # Weights need not depend on the data, as a probe's do not. Format 1 keeps its fingerprint.
        if self.provenance is not None:
            digest.update(self.bank.unnamed.tobytes() + self.provenance.centre.tobytes())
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
        return float(np.mean([len(self.concepts_of(label)) for label in range(len(self.labels))]))

    @cached_property
    def collapsed(self) -> tuple[Floats, Floats] | None:
        """A summed tree over linear scores is one matrix, as cheap to apply as a linear probe."""
        is_linear = self.combine == "summed" and all(n.scaler == "linear" for n in self.nodes)
        if not is_linear or self.bank.directions is None:
            return None
        weights, biases = [], []
        for node, columns in zip(self.nodes, self.columns, strict=True):
            unscaled = node.weights / node.spread[:, None]
            weights.append(self.bank.directions[columns].T @ unscaled)
            biases.append(node.bias - node.centre @ unscaled)
        paths = self.tree.membership
        return np.hstack(weights) @ paths, np.hstack(biases) @ paths + self.class_bias

    @cached_property
    def _node_banks(self) -> list[tuple[Bank, Ints]]:
        """Each node's own share of the bank, so that a pruned node costs nothing."""
        banks = [self.bank.keeping(node.concepts, node.unnamed) for node in self.nodes]
        return [
            (bank, _columns(bank, node.concepts, range(len(node.unnamed))))
            for bank, node in zip(banks, self.nodes, strict=True)
        ]


def _columns(bank: Bank, concepts: Sequence[str], unnamed: Sequence[int] = ()) -> Ints:
    named = [bank.column_of[concept] for concept in concepts]
    return np.array([*named, *(len(bank.names) + row for row in unnamed)], dtype=np.intp)
