"""From features to class scores, as in `Bank`, `Node` and `Model`."""

from itertools import product
from typing import Any

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.encode.graph import Graph
from whytree.encode.onnx_file import TYPE_CODES
from whytree.model.bank import SUREST, Bank
from whytree.model.decoding import Decoding
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Model
from whytree.model.node import PER_IMAGE_EPSILON, Node

_PRUNED = -1e6  # Minus infinity would not survive a product with zero.


class Scores:
    """`inputs` has the scaled scores of all the nodes side by side.

    It ends with a column of zeros, as `of_bank` does, so that no matrix is ever empty.
    """

    def __init__(self, graph: Graph, model: Model) -> None:
        self.graph, self.model = graph, model
        self.of_bank = _bank_scores(graph, model)
        scores = _strengths(graph, model.bank, self.of_bank) if model.is_gated else self.of_bank
        scaled = [
            _scaled(graph, node, columns(graph, scores, own))
            for node, own in zip(model.nodes, model.columns, strict=True)
            if len(own)
        ]
        self.inputs = graph.add("Concat", *scaled, columns(graph, scores, [-1]), axis=1)
        starts = np.cumsum([0, *map(len, model.columns)])
        self.spans = list(map(range, starts[:-1], starts[1:]))
        self.width = int(starts[-1]) + 1
        self.places = {
            concept: [self.spans[node][row] for node, row in own]
            for concept, own in model.places.items()
        }

    def of_classes(self, model: Model, how: Decoding | None = None) -> str:
        """With the weights of this model or of its `reasons_only`. Only `how` prunes the tree."""
        add, steps = self.graph.add, []
        for node, span in zip(model.nodes, self.spans, strict=True):
            own = columns(self.graph, self.inputs, [*span, -1])
            step = add("Gemm", own, np.pad(node.weights, ((0, 1), (0, 0))), node.bias)
            steps.append(add("LogSoftmax", step, axis=1) if model.combine == "routed" else step)
        if how and (how.beam or model.beam or how.threshold):
            steps = _pruned(self.graph, model, steps, how.beam or model.beam, how.threshold)
        return add("Gemm", add("Concat", *steps, axis=1), model.tree.membership, model.class_bias)

    def weights_for(self, labels: str) -> str:
        """Of each input on the path to each image's class. It is zero off that path."""
        add, found = self.graph.add, []
        for node, branches in zip(self.model.nodes, self.model.tree.branch_of, strict=True):
            if len(node.weights):
                table = np.pad(node.weights.T, ((0, 1), (0, 0)))  # For the branch -1.
                found.append(add("Gather", table, add("Gather", branches, labels)))
        return add("Concat", *found, columns(self.graph, self.inputs, [-1]), axis=1)

    def presence(self) -> str:
        """As `Model.presence`, for each input."""
        add, model, bank = self.graph.add, self.model, self.model.bank
        bars = np.full(self.width, np.inf)
        for concept, own in self.places.items():
            bars[own] = SEEN_ABOVE * bank.is_probability[bank.column_of[concept]]
        present = add("Greater", self.inputs, bars)
        contests = [
            (place, self.places[rival][0], rival > concept)
            for concept, rivals in bank.rivals_of.items()
            for place, rival in product(self.places.get(concept, ()), sorted(rivals))
            if rival in self.places
        ]
        if model.is_gated or not contests:
            return present
        ours, theirs, loses_ties = map(np.array, zip(*contests, strict=True))
        lead = add("Sub", *(columns(self.graph, self.inputs, own) for own in (ours, theirs)))
        lost = add("Less", lead, 1e-30 * loses_ties)
        has_lost = any_in_groups(self.graph, lost, ours[:, None] == range(self.width))
        return add("And", present, add("Not", has_lost))


def columns(graph: Graph, matrix: str, which: Any) -> str:
    return graph.add("Gather", matrix, np.asarray(which, dtype=np.int64), axis=1)


def as_floats(graph: Graph, values: str) -> str:
    return graph.add("Cast", values, to=TYPE_CODES["float32"])


def any_in_groups(graph: Graph, flags: str, groups: Any) -> str:
    """`flags @ groups`, for booleans."""
    return graph.add("Greater", graph.add("MatMul", as_floats(graph, flags), 1.0 * groups), 0.0)


def _bank_scores(graph: Graph, model: Model) -> str:
    """The embedding is not read for an overall look that has no say."""
    named, unnamed = [block.to_onnx(graph) for block in model.bank.blocks], model.bank.unnamed
    has_say = any(
        node.weights[len(node.concepts) :].any() or node.scaler == "per_image"
        for node in model.nodes
    )
    if named and not has_say:
        return graph.add("Pad", graph.add("Concat", *named, axis=1), [0, 0, 0, len(unnamed) + 1])
    look = graph.add("MatMul", EMBEDDING, np.pad(unnamed, ((0, 1), (0, 0))).T)
    return graph.add("Concat", *named, look, axis=1)


def _strengths(graph: Graph, bank: Bank, scores: str) -> str:
    add = graph.add
    clipped = add("Clip", scores, 1 - SUREST, SUREST)
    log_odds = add("Log", add("Div", clipped, add("Sub", 1.0, clipped)))
    is_probability = np.append(bank.is_probability, False)
    strengths = add("Where", is_probability, add("Add", log_odds, SEEN_ABOVE), scores)
    if not bank.contests:
        return strengths
    wins = [add("Hardmax", columns(graph, scores, own), axis=1) for own in bank.contests]
    defeats = add("Sub", 1.0, add("Concat", *wins, axis=1))
    to_columns = np.concatenate(bank.contests)[:, None] == range(len(is_probability))
    return add("Where", any_in_groups(graph, defeats, to_columns), 0.0, strengths)


def _scaled(graph: Graph, node: Node, scores: str) -> str:
    add = graph.add
    scores = add("Div", add("Sub", scores, node.centre), node.spread)
    if node.scaler == "sigmoid":
        return add("Sigmoid", scores)
    if node.scaler == "gated":
        bars = [SEEN_ABOVE] * len(node.concepts) + [-np.inf] * len(node.unnamed)
        return add("Where", add("Greater", scores, bars), scores, 0.0)
    if node.scaler == "per_image":
        scores = add("Sub", scores, add("ReduceMean", scores, axes=[1]))
        deviation = add("Div", add("ReduceL2", scores, axes=[1]), np.sqrt(len(node.weights) - 1.0))
        return add("Div", scores, add("Add", deviation, PER_IMAGE_EPSILON))
    return scores


def _pruned(
    graph: Graph, model: Model, steps: list[str], beam: int | None, threshold: float | None
) -> list[str]:
    """As `pruned_walk`, but every node is evaluated."""
    add, kept = graph.add, []
    reach: dict[int | None, Any] = {0: 0.0}
    for index, (logs, branches) in enumerate(zip(steps, model.tree.branches, strict=True)):
        width = min(beam or len(branches), len(branches))
        ranked = add("GatherElements", logs, add("TopK", logs, [width], results=2), axis=1)
        best, least = (columns(graph, ranked, [at]) for at in (0, -1))
        if threshold is not None:
            is_sure = add("Greater", add("Add", reach[index], best), np.log(threshold))
            least = add("Where", is_sure, best, least)
        kept.append(add("Where", add("Less", logs, least), _PRUNED, logs))
        for column, branch in enumerate(branches if threshold else ()):
            reach[branch.node] = add("Add", reach[index], columns(graph, kept[-1], [column]))
    return kept
