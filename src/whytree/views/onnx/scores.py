"""From features to class scores, as in `Bank`, `Node` and `Model`."""

import math
from itertools import product
from typing import Any

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.encode.networks.graph import Graph, Tensor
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
        scores = _strengths(model.bank, self.of_bank) if model.is_gated else self.of_bank
        pairs = zip(model.nodes, model.columns, strict=True)
        scaled = [_scaled(node, scores.take(own, axis=1)) for node, own in pairs if len(own)]
        self.inputs = graph.add("Concat", *scaled, scores.take([-1], axis=1), axis=1)
        starts = np.cumsum([0, *map(len, model.columns)])
        self.spans = list(map(range, starts[:-1], starts[1:]))
        self.width = int(starts[-1]) + 1
        self.positions = {
            concept: [self.spans[node][row] for node, row in own]
            for concept, own in model.positions.items()
        }

    def of_classes(self, model: Model, how: Decoding | None = None) -> Tensor:
        """With the weights of this model or of its `reasons_only`. Only `how` prunes the tree."""
        add, steps = self.graph.add, []
        for node, span in zip(model.nodes, self.spans, strict=True):
            own = self.inputs.take([*span, -1], axis=1)
            step = own @ with_zero_row(node.weights) + node.bias
            steps.append(add("LogSoftmax", step, axis=1) if model.combine == "routed" else step)
        if how and (how.beam or model.beam or how.threshold):
            steps = _pruned(model, steps, how.beam or model.beam, how.threshold)
        return add("Gemm", add("Concat", *steps, axis=1), model.tree.membership, model.class_bias)

    def weights_for(self, labels: Tensor) -> Tensor:
        """Of each input on the path to each image's class. Off that path, the branch is -1."""
        add = self.graph.add
        found = [
            add("Gather", with_zero_row(node.weights.T), add("Gather", branches, labels))
            for node, branches in zip(self.model.nodes, self.model.tree.branch_of, strict=True)
            if len(node.weights)
        ]
        return add("Concat", *found, self.inputs.take([-1], axis=1), axis=1)

    def presence(self) -> Tensor:
        """As `Model.presence`, for each input."""
        bank, bars = self.model.bank, np.full(self.width, np.inf)
        for concept, own in self.positions.items():
            bars[own] = SEEN_ABOVE * bank.is_probability[bank.column_of[concept]]
        present = self.inputs > bars
        contests = [
            (place, self.positions[rival][0], rival > concept)
            for concept, rivals in bank.rivals_of.items()
            for place, rival in product(self.positions.get(concept, ()), sorted(rivals))
            if rival in self.positions
        ]
        if self.model.is_gated or not contests:
            return present
        ours, theirs, loses_ties = map(np.array, zip(*contests, strict=True))
        lead = self.inputs.take(ours, axis=1) - self.inputs.take(theirs, axis=1)
        return present & ~any_in_groups(
            lead < 1e-30 * loses_ties, ours[:, None] == range(self.width)
        )


def any_in_groups(flags: Tensor, groups: Any) -> Tensor:
    """`flags @ groups`, for booleans."""
    return flags.astype(np.float32) @ np.asarray(groups, np.float32) > 0.0


def with_zero_row(matrix: Any) -> Any:
    return np.pad(matrix, ((0, 1), (0, 0)))


def _bank_scores(graph: Graph, model: Model) -> Tensor:
    """The embedding is not read for an overall look that has no say."""
    named, unnamed = [block.to_onnx(graph) for block in model.bank.blocks], model.bank.unnamed
    has_say = any(
        node.weights[len(node.concepts) :].any() or node.scaler == "per_image"
        for node in model.nodes
    )
    if named and not has_say:
        return graph.add("Pad", graph.add("Concat", *named, axis=1), [0, 0, 0, len(unnamed) + 1])
    return graph.add("Concat", *named, graph[EMBEDDING] @ with_zero_row(unnamed).T, axis=1)


def _strengths(bank: Bank, scores: Tensor) -> Tensor:
    add, is_probability = scores.graph.add, np.append(bank.is_probability, False)
    clipped = add("Clip", scores, 1 - SUREST, SUREST)
    log_odds = add("Log", clipped / (1.0 - clipped))
    strengths = add("Where", is_probability, log_odds + SEEN_ABOVE, scores)
    if not bank.contests:
        return strengths
    wins = [add("Hardmax", scores.take(own, axis=1), axis=1) for own in bank.contests]
    to_columns = np.concatenate(bank.contests)[:, None] == range(len(is_probability))
    has_lost = any_in_groups(1.0 - add("Concat", *wins, axis=1), to_columns)
    return add("Where", has_lost, 0.0, strengths)


def _scaled(node: Node, scores: Tensor) -> Tensor:
    add, scores = scores.graph.add, (scores - node.centre) / node.spread
    if node.scaler == "sigmoid":
        return add("Sigmoid", scores)
    if node.scaler == "gated":
        bars = [SEEN_ABOVE] * len(node.concepts) + [-np.inf] * len(node.unnamed)
        return add("Where", scores > bars, scores, 0.0)
    if node.scaler == "per_image":
        scores = scores - add("ReduceMean", scores, axes=[1])
        deviation = add("ReduceL2", scores, axes=[1]) / math.sqrt(len(node.weights) - 1)
        return scores / (deviation + PER_IMAGE_EPSILON)
    return scores


def _pruned(
    model: Model, steps: list[Tensor], beam: int | None, threshold: float | None
) -> list[Tensor]:
    """As `beam_search`, but every node is evaluated."""
    add, kept = steps[0].graph.add, []
    reach: dict[int | None, Any] = {0: 0.0}
    for index, (logs, branches) in enumerate(zip(steps, model.tree.branches, strict=True)):
        width = min(beam or len(branches), len(branches))
        ranked = add("GatherElements", logs, add("TopK", logs, [width], results=2), axis=1)
        best, least = ranked.take([0], axis=1), ranked.take([-1], axis=1)
        if threshold is not None:
            least = add("Where", best + reach[index] > np.log(threshold), best, least)
        kept.append(add("Where", logs < least, _PRUNED, logs))
        for column, branch in enumerate(branches if threshold else ()):
            reach[branch.node] = kept[-1].take([column], axis=1) + reach[index]
    return kept
