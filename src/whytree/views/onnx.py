"""A model as an ONNX graph, from embeddings or from pixels."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from numpy.typing import ArrayLike

from whytree import __version__
from whytree.data.features import PATCHES
from whytree.encode.encoder import Encoder
from whytree.encode.graph import IR_VERSION, OPSET
from whytree.encode.onnx_tower import image_tower_onnx
from whytree.encode.patches import GRID
from whytree.model.bank import SUREST, Bank
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.model.node import PER_IMAGE_EPSILON, Node
from whytree.model.places import public_name

if TYPE_CHECKING:
    from onnx import ModelProto

_EMBEDDING = "embedding"


def to_onnx(model: Model, encoder: Encoder | None = None) -> "ModelProto":
    """Outputs `probabilities`, `concept_scores`, `unfamiliar` and `contributions`.

    A model of the default method also gives `explained`, and one with parts `part_logits`.
    With an encoder it takes `pixels`, and `picture` for parts; without, what the encoder gives.
    """
    graph = _Graph()
    bank_scores = _bank_scores(graph, model.bank)
    inputs_of_nodes = _strengths(graph, model.bank, bank_scores) if model.is_gated else bank_scores
    scaled = [
        _scaled(graph, node, graph.columns(inputs_of_nodes, columns))
        for node, columns in zip(model.nodes, model.columns, strict=True)
    ]
    class_scores = _class_scores(graph, model, scaled)
    contributions = _contributions(graph, model, scaled, class_scores)
    named = [model.bank.column_of[concept] for concept in model.concepts]
    outputs = [
        graph.output(
            "probabilities", graph.add("Softmax", class_scores, axis=1), len(model.classes)
        ),
        graph.output("concept_scores", graph.columns(bank_scores, named), len(named)),
        graph.output("unfamiliar", _unfamiliar(graph, model), kind=onnx.TensorProto.BOOL),
        graph.output("contributions", contributions, len(named)),
    ]
    if model.is_gated:
        alone = _class_scores(graph, model.reasons_only, scaled)
        labels = (graph.add("ArgMax", own, axis=1, keepdims=0) for own in (class_scores, alone))
        total = graph.add(
            "ReduceSum", graph.add("Pad", contributions, [0, 0, 0, 1]), [1], keepdims=0
        )
        explained = graph.add("And", graph.add("Equal", *labels), graph.add("Greater", total, 0.0))
        outputs.append(graph.output("explained", explained, kind=onnx.TensorProto.BOOL))
    inputs = [graph.batch_of(_EMBEDDING, model.width)]
    for name in model.bank.needs:
        sides = (GRID, GRID) if name == PATCHES else ("rows", "columns")
        inputs.append(graph.batch_of(name, *sides, "depth"))
    blocks = [block for block in model.bank.blocks if isinstance(block, Parts)]
    parts = {n: float(f) for one in blocks for n, f in zip(one.names, one.faint, strict=True)}
    if parts:
        logits = graph.add("Concat", *(block.maps_to_onnx(graph) for block in blocks), axis=3)
        outputs.append(graph.output("part_logits", logits, "rows", "columns", len(parts)))

    helper = onnx.helper
    head = helper.make_graph(graph.nodes, "whytree", inputs, outputs, graph.constants)
    if encoder is None:
        proto = helper.make_model(
            head, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
    else:
        proto = image_tower_onnx(encoder, (_EMBEDDING, *model.bank.needs))
        # The tower's outputs are the head's inputs, by name.
        proto.graph.node.extend(head.node)
        proto.graph.initializer.extend(head.initializer)
        del proto.graph.output[:]
        proto.graph.output.extend(head.output)
    proto.producer_name, proto.producer_version = "whytree", __version__
    record = model.encoder if encoder is None else encoder.record()
    metadata = {
        "classes": model.classes,
        "concepts": model.concepts,
        "method": model.method,
        "model": model.fingerprint,
        "backbone": public_name(record.name),
        "revision": record.revision,
        "preprocessing": record.preprocessing,
        **({"parts": [*parts], "faint": [*parts.values()]} if parts else {}),
    }
    for key, value in metadata.items():
        proto.metadata_props.add(key=key, value=json.dumps(value))
    result: ModelProto = proto
    return result


class _Graph:
    """Collects operations. An input is an earlier result's name, or a constant."""

    def __init__(self) -> None:
        self._onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operation: str, *inputs: ArrayLike, **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"head/{operation}{len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def columns(self, matrix: str, columns: ArrayLike) -> str:
        return self.add("Gather", matrix, np.asarray(columns, dtype=np.int64), axis=1)

    def batch_of(self, name: str, *shape: int | str, kind: int | None = None) -> Any:
        kind = kind or self._onnx.TensorProto.FLOAT
        return self._onnx.helper.make_tensor_value_info(name, kind, ["batch", *shape])

    def output(self, name: str, result: str, *shape: int | str, kind: int | None = None) -> Any:
        """Give a result its public name."""
        self.nodes.append(self._onnx.helper.make_node("Identity", [result], [name]))
        return self.batch_of(name, *shape, kind=kind)

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"head/constant{len(self.constants)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name


def _bank_scores(graph: _Graph, bank: Bank) -> str:
    """As `Bank.scores`, with a last column of zeros, so that no matrix is empty."""
    others = np.vstack([bank.unnamed, np.zeros((1, bank.width))])
    named = [part.to_onnx(graph) for part in bank.blocks]
    return graph.add("Concat", *named, graph.add("MatMul", _EMBEDDING, others.T), axis=1)


def _strengths(graph: _Graph, bank: Bank, scores: str) -> str:
    """As `Bank.strengths`."""
    clipped = graph.add("Clip", scores, 1 - SUREST, SUREST)
    log_odds = graph.add("Log", graph.add("Div", clipped, graph.add("Sub", 1.0, clipped)))
    is_probability = graph.add("Greater", np.append(bank.is_probability, 0.0), 0.0)
    strengths = graph.add("Where", is_probability, graph.add("Add", log_odds, SEEN_ABOVE), scores)
    if not bank.contests:
        return strengths
    wins = [graph.add("Hardmax", graph.columns(scores, own), axis=1) for own in bank.contests]
    to_columns = np.concatenate(bank.contests)[:, None] == range(len(bank.is_probability) + 1)
    defeats = graph.add("Sub", 1.0, graph.add("Concat", *wins, axis=1))
    has_lost = graph.add("Greater", graph.add("MatMul", defeats, 1.0 * to_columns), 0.0)
    return graph.add("Where", has_lost, 0.0, strengths)


def _scaled(graph: _Graph, node: Node, scores: str) -> str:
    """As `Node.scaled`."""
    if not len(node.weights):
        return scores
    scores = graph.add("Div", graph.add("Sub", scores, node.centre), node.spread)
    if node.scaler == "sigmoid":
        return graph.add("Sigmoid", scores)
    if node.scaler == "gated":
        bars = [SEEN_ABOVE] * len(node.concepts) + [-np.inf] * len(node.unnamed)
        return graph.add("Where", graph.add("Greater", scores, bars), scores, 0.0)
    if node.scaler == "per_image":
        scores = graph.add("Sub", scores, graph.add("ReduceMean", scores, axes=[1]))
        length = graph.add("ReduceL2", scores, axes=[1])
        deviation = graph.add("Div", length, np.sqrt(len(node.weights) - 1.0))
        return graph.add("Div", scores, graph.add("Add", deviation, PER_IMAGE_EPSILON))
    return scores


def _class_scores(graph: _Graph, model: Model, scaled: list[str]) -> str:
    steps = []
    for node, scores in zip(model.nodes, scaled, strict=True):
        if len(node.weights):
            step = graph.add("Gemm", scores, node.weights, node.bias)
        else:  # An edit may have dropped all of a node's concepts.
            step = graph.add("Gemm", _EMBEDDING, np.zeros((model.width, len(node.bias))), node.bias)
        is_routed = model.combine == "routed"
        steps.append(_routed(graph, step, len(node.bias), model.beam) if is_routed else step)
    return graph.add(
        "Gemm", graph.add("Concat", *steps, axis=1), model.tree.membership, model.class_bias
    )


def _unfamiliar(graph: _Graph, model: Model) -> str:
    if model.familiarity is not None:
        return model.familiarity.to_onnx(graph)
    return graph.add("Less", graph.add("ReduceL2", _EMBEDDING, axes=[1], keepdims=0), 0.0)


def _contributions(graph: _Graph, model: Model, scaled: list[str], class_scores: str) -> str:
    """(images, concepts): each score times its weight, summed along the predicted path."""
    labels = graph.add("ArgMax", class_scores, axis=1, keepdims=0)
    terms, starts = [graph.add("MatMul", _EMBEDDING, np.zeros((model.width, 1)))], [1]
    for index, (node, scores) in enumerate(zip(model.nodes, scaled, strict=True)):
        starts.append(starts[-1] + len(node.weights))
        if len(node.weights):
            # The first row serves the classes that are not under this node.
            weights = np.vstack([np.zeros(len(node.weights)), node.weights.T])
            branches = graph.add("Gather", model.tree.branch_of[index] + 1, labels)
            terms.append(graph.add("Mul", scores, graph.add("Gather", weights, branches)))
    # Each concept gathers its terms, padded with the column of zeros.
    places = [[starts[index] + row for index, row in own] for own in model.places.values()]
    padded = np.zeros((len(places), max(map(len, places), default=1)), dtype=np.int64)
    for row, own in enumerate(places):
        padded[row, : len(own)] = own
    gathered = graph.columns(graph.add("Concat", *terms, axis=1), padded)
    return graph.add("ReduceSum", gathered, [2], keepdims=0)


def _routed(graph: _Graph, scores: str, n_branches: int, beam: int | None) -> str:
    """Log-probabilities. Branches outside the beam get one that rounds to a probability of 0."""
    logs = graph.add("LogSoftmax", scores, axis=1)
    if beam is None or beam >= n_branches:
        return logs
    best = graph.add("TopK", logs, [beam], axis=1)
    graph.nodes[-1].output.append(f"{best}/indices")
    is_kept = graph.add("GreaterOrEqual", logs, graph.add("ReduceMin", best, axes=[1]))
    return graph.add("Where", is_kept, logs, -1e6)
