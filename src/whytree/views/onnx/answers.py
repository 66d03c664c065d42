"""From class scores to the answer and its hand-over, as in `decoding.decode`."""

from typing import NamedTuple

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.encode.graph import Graph
from whytree.encode.onnx_file import TYPE_CODES
from whytree.model.decoding import Decoding, coverage_bars
from whytree.model.model import Model
from whytree.views.onnx.boxes import add_boxes
from whytree.views.onnx.scores import Scores, any_in_groups, as_floats, columns


class _Answers(NamedTuple):
    probabilities: str
    label: str
    chosen: str
    """(images, classes): the one class, or each of several labels."""
    confidence: str
    stopped_at: str
    stopped: str


def add_answers(graph: Graph, model: Model, how: Decoding) -> None:
    """All the outputs, but `unfamiliar` only where `review` needs it."""
    model = how.of(model)
    add, scores, n_concepts = graph.add, Scores(graph, model), len(model.concepts)
    ours = _answers(scores, model, how)
    alone = ours if how.reasons_only else _answers(scores, model.reasons_only, how)
    present, weights = scores.presence(), scores.weights_for(ours.label)
    has_reason = _has_reason(scores, present, weights, ours)
    differs = add(
        "And", _any(graph, add("Xor", ours.chosen, alone.chosen)), add("Not", ours.stopped)
    )
    is_same = add("And", add("Equal", ours.stopped_at, alone.stopped_at), add("Not", differs))

    named = [model.bank.column_of[concept] for concept in model.concepts]
    places = np.full((n_concepts, max(map(len, scores.places.values()), default=1)), -1)
    for row, own in zip(places, scores.places.values(), strict=True):
        row[: len(own)] = own
    terms = columns(graph, add("Mul", scores.inputs, weights), places)
    seen = columns(graph, present, places[:, 0])
    graph.output("probabilities", ours.probabilities, len(model.classes))
    graph.output("concept_scores", columns(graph, scores.of_bank, named), n_concepts)
    graph.output("contributions", add("ReduceSum", terms, [2], keepdims=0), n_concepts)
    graph.output("label", ours.label, kind=np.int64)
    graph.output("probability", ours.confidence)
    if model.is_multilabel:
        labels = columns(graph, ours.chosen, range(len(model.labels)))
        graph.output("labels", labels, len(model.labels), kind=bool)
    graph.output("explained", add("And", has_reason, is_same), kind=bool)
    graph.output("present", seen, n_concepts, kind=bool)
    add_boxes(graph, model, seen)
    if how.stop_below is not None:
        graph.output("stopped_at", ours.stopped_at, kind=np.int64)
    if how.stop_below is not None or how.coverage is not None:
        _add_handover(scores, how, ours, has_reason)


def unfamiliar(graph: Graph, model: Model) -> str:
    if model.familiarity is not None:
        return model.familiarity.to_onnx(graph)
    return graph.add("Less", graph.add("ReduceL2", EMBEDDING, axes=[1], keepdims=0), 0.0)


def _answers(scores: Scores, model: Model, how: Decoding) -> _Answers:
    graph, add = scores.graph, scores.graph.add
    class_scores = scores.of_classes(model, how)
    probabilities = _probabilities(graph, model, class_scores)
    label = add("ArgMax", class_scores, axis=1, keepdims=0)
    chosen = add("Equal", graph.reshape(label, -1, 1), np.arange(len(model.classes)))
    if model.is_multilabel:
        found = add("Greater", columns(graph, class_scores, range(len(model.labels))), 0.0)
        chosen = add("Concat", found, graph.reshape(add("Not", _any(graph, found)), -1, 1), axis=1)
    confidence = _picked(graph, probabilities, label)
    stopped, stopped_at = add("Less", confidence, how.stop_below or 0.0), add("Min", label, -1)
    if how.stop_below is not None:
        under = (model.tree.branch_of >= 0).T
        masses = add("MatMul", probabilities, 1.0 * under)
        is_sure = add("GreaterOrEqual", masses, how.stop_below)
        # Nodes are numbered parent first, and the root is the last resort.
        depths = add("Where", is_sure, add("Gather", 1.0 * under * range(len(under.T)), label), 0.0)
        deepest = add("ArgMax", depths, axis=1, keepdims=0)
        stopped_at = add("Where", stopped, deepest, stopped_at)
        confidence = add("Where", stopped, _picked(graph, masses, deepest), confidence)
    return _Answers(probabilities, label, chosen, confidence, stopped_at, stopped)


def _probabilities(graph: Graph, model: Model, class_scores: str) -> str:
    add = graph.add
    if not model.is_multilabel:
        return add("Softmax", class_scores, axis=1)
    chances = add("Sigmoid", columns(graph, class_scores, range(len(model.labels))))
    return add("Concat", chances, add("ReduceProd", add("Sub", 1.0, chances), axes=[1]), axis=1)


def _has_reason(scores: Scores, present: str, weights: str, answers: _Answers) -> str:
    graph, add, model = scores.graph, scores.graph.add, scores.model
    speaks = add("And", present, add("Greater", weights, 0.0))
    node_of = [index for index, span in enumerate(scores.spans) for _ in span]
    stop = graph.reshape(add("Where", answers.stopped, answers.stopped_at, len(model.nodes)), -1, 1)
    found = _any(graph, add("And", speaks, add("Less", [*node_of, 0], stop)))
    if model.is_multilabel:
        is_cited = any_in_groups(
            graph, present, np.pad(model.nodes[0].weights > 0, ((0, 1), (0, 0)))
        )
        found = add("Not", _any(graph, add("And", answers.chosen, add("Not", is_cited))))
    if model.normal is None:
        return found
    is_sign = np.concatenate([*((node.weights > 0).any(axis=1) for node in model.nodes), [False]])
    is_normal = add("And", add("Equal", answers.label, model.normal), add("Not", answers.stopped))
    has_sign = _any(graph, add("And", present, is_sign))
    return add(
        "Or", add("And", is_normal, add("Not", has_sign)), add("And", add("Not", is_normal), found)
    )


def _add_handover(scores: Scores, how: Decoding, answers: _Answers, has_reason: str) -> None:
    graph, add, model = scores.graph, scores.graph.add, scores.model
    graph.output("unfamiliar", unfamiliar(graph, model), kind=bool)
    review = add("Or", "unfamiliar", answers.stopped)
    if how.coverage is not None:
        bars = coverage_bars(model, how.coverage)
        chances = _probabilities(graph, model, scores.of_classes(model))
        members = add("GreaterOrEqual", chances, bars[: len(model.classes)])
        is_unsettled = add("Xor", members, answers.chosen)
        if model.is_multilabel:
            may_lack = add("GreaterOrEqual", add("Sub", 1.0, chances), bars[len(model.classes) :])
            may_have = add("And", members, is_unsettled)
            is_unsettled = add("Or", may_have, add("And", may_lack, answers.chosen))
            is_unsettled = add("And", is_unsettled, np.arange(len(model.classes)) != model.normal)
            members = add("Or", is_unsettled, answers.chosen)
        review = add("Or", review, _any(graph, is_unsettled))
        if model.is_gated:
            review = add("Or", review, add("Not", has_reason))
        graph.output("set", members, len(model.classes), kind=bool)
    graph.output("review", review, kind=bool)


def _any(graph: Graph, flags: str) -> str:
    highest = graph.add("ReduceMax", as_floats(graph, flags), axes=[1], keepdims=0)
    return graph.add("Cast", highest, to=TYPE_CODES["bool"])


def _picked(graph: Graph, matrix: str, column: str) -> str:
    """One column for each image."""
    return graph.add("GatherND", matrix, graph.reshape(column, -1, 1), batch_dims=1)
