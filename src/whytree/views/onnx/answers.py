"""From class scores to the answer and its hand-over, as in `decoding.decode`."""

from typing import NamedTuple

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.encode.networks.graph import Graph, Tensor
from whytree.model.decoding import Decoding, coverage_bars
from whytree.model.model import Model
from whytree.views.onnx.boxes import add_boxes
from whytree.views.onnx.scores import Scores, any_in_groups, with_zero_row


class _Answers(NamedTuple):
    probabilities: Tensor
    label: Tensor
    chosen: Tensor
    """(images, classes): the one class, or each of several labels."""
    confidence: Tensor
    stopped_at: Tensor
    stopped: Tensor


def add_answers(graph: Graph, model: Model, how: Decoding) -> None:
    """All the outputs, but `unfamiliar` only where `review` needs it."""
    model = how.of(model)
    add, scores, n_concepts = graph.add, Scores(graph, model), len(model.concepts)
    ours = _answers(scores, model, how)
    alone = ours if how.reasons_only else _answers(scores, model.reasons_only, how)
    present, weights = scores.presence(), scores.weights_for(ours.label)
    has_reason = _has_reason(scores, present, weights, ours)
    differs = (ours.chosen ^ alone.chosen).any() & ~ours.stopped
    is_same = add("Equal", ours.stopped_at, alone.stopped_at) & ~differs

    named = [model.bank.column_of[concept] for concept in model.concepts]
    places = np.full((n_concepts, max(map(len, scores.positions.values()), default=1)), -1)
    for row, own in zip(places, scores.positions.values(), strict=True):
        row[: len(own)] = own
    terms, seen = (scores.inputs * weights).take(places, axis=1), present.take(places[:, 0], axis=1)
    graph.output("probabilities", ours.probabilities, len(model.classes))
    graph.output("concept_scores", scores.of_bank.take(named, axis=1), n_concepts)
    graph.output("contributions", add("ReduceSum", terms, [2], keepdims=0), n_concepts)
    graph.output("label", ours.label, kind=np.int64)
    graph.output("probability", ours.confidence)
    if model.is_multilabel:
        graph.output("labels", _of_labels(model, ours.chosen), len(model.labels), kind=bool)
    graph.output("explained", has_reason & is_same, kind=bool)
    graph.output("present", seen, n_concepts, kind=bool)
    add_boxes(model, seen)
    if how.stop_below is not None:
        graph.output("stopped_at", ours.stopped_at, kind=np.int64)
    if how.stop_below is not None or how.coverage is not None:
        _add_handover(scores, how, ours, has_reason)


def add_unfamiliar(graph: Graph, model: Model) -> None:
    if model.familiarity is None:
        flags: str = graph.add("ReduceL2", EMBEDDING, axes=[1], keepdims=0) < 0.0  # Never.
    else:
        flags = model.familiarity.to_onnx(graph)
    graph.output("unfamiliar", flags, kind=bool)


def _answers(scores: Scores, model: Model, how: Decoding) -> _Answers:
    add, class_scores = scores.graph.add, scores.of_classes(model, how)
    probabilities = _probabilities(model, class_scores)
    label = add("ArgMax", class_scores, axis=1, keepdims=0)
    if model.is_multilabel:
        found = _of_labels(model, class_scores) > 0.0
        chosen = add("Concat", found, ~found.any().reshape(-1, 1), axis=1)
    else:
        chosen = add("Equal", label.reshape(-1, 1), np.arange(len(model.classes)))
    confidence = _picked(probabilities, label)
    stopped, stopped_at = confidence < (how.stop_below or 0.0), add("Min", label, -1)
    if how.stop_below is not None:
        under = 1.0 * (model.tree.branch_of >= 0).T
        masses, numbers = probabilities @ under, add("Gather", under * range(len(under.T)), label)
        # Nodes are numbered parent first, and the root is the last resort.
        sure_nodes = add("Where", masses >= how.stop_below, numbers, 0.0)
        deepest = add("ArgMax", sure_nodes, axis=1, keepdims=0)
        stopped_at = add("Where", stopped, deepest, stopped_at)
        confidence = add("Where", stopped, _picked(masses, deepest), confidence)
    return _Answers(probabilities, label, chosen, confidence, stopped_at, stopped)


def _probabilities(model: Model, class_scores: Tensor) -> Tensor:
    add = class_scores.graph.add
    if not model.is_multilabel:
        return add("Softmax", class_scores, axis=1)
    chances = add("Sigmoid", _of_labels(model, class_scores))
    return add("Concat", chances, add("ReduceProd", 1.0 - chances, axes=[1]), axis=1)


def _has_reason(scores: Scores, present: Tensor, weights: Tensor, answers: _Answers) -> Tensor:
    add, model = scores.graph.add, scores.model
    if model.is_multilabel:
        is_cited = any_in_groups(present, with_zero_row(model.nodes[0].weights > 0))
        found = ~(answers.chosen & ~is_cited).any()
    else:
        node_of = [index for index, span in enumerate(scores.spans) for _ in span]
        stop = add("Where", answers.stopped, answers.stopped_at, len(model.nodes)).reshape(-1, 1)
        found = (present & (weights > 0.0) & (stop > [*node_of, 0])).any()
    if model.normal is None:
        return found
    is_sign = np.concatenate([*((node.weights > 0).any(axis=1) for node in model.nodes), [False]])
    is_normal = add("Equal", answers.label, model.normal) & ~answers.stopped
    return (is_normal & ~(present & is_sign).any()) | (~is_normal & found)


def _add_handover(scores: Scores, how: Decoding, answers: _Answers, has_reason: Tensor) -> None:
    graph, model, chosen = scores.graph, scores.model, answers.chosen
    add_unfamiliar(graph, model)
    review = graph["unfamiliar"] | answers.stopped
    if how.coverage is not None:
        bars, count = coverage_bars(model, how.coverage), len(model.classes)
        chances = _probabilities(model, scores.of_classes(model))
        members = chances >= bars[:count]
        is_unsettled = members ^ chosen
        if model.is_multilabel:
            may_lack, is_label = 1.0 - chances >= bars[count:], np.arange(count) != model.normal
            is_unsettled = ((members & ~chosen) | (may_lack & chosen)) & is_label
            members = is_unsettled | chosen
        review = review | is_unsettled.any()
        if model.is_gated:
            review = review | ~has_reason
        graph.output("set", members, count, kind=bool)
    graph.output("review", review, kind=bool)


def _of_labels(model: Model, matrix: Tensor) -> Tensor:
    """Without the last class, which is having none of several labels."""
    return matrix.take(range(len(model.labels)), axis=1)


def _picked(matrix: Tensor, column: Tensor) -> Tensor:
    """One column for each image."""
    return matrix.graph.add("GatherND", matrix, column.reshape(-1, 1), batch_dims=1)
