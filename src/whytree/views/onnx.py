"""A model as an ONNX graph, from embeddings or from pixels."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from whytree import __version__
from whytree.encode.encoder import Encoder
from whytree.encode.libraries import import_onnx
from whytree.encode.onnx_tower import OPSET, image_tower_onnx
from whytree.model.model import Model
from whytree.model.node import PER_IMAGE_EPSILON, Node

if TYPE_CHECKING:
    import onnx

_IR_VERSION = 8
_EMBEDDING = "embedding"


def to_onnx(model: Model, encoder: Encoder | None = None) -> "onnx.ModelProto":
    """Outputs `probabilities`, then `concept_scores`. With an encoder it takes `pixels`."""
    graph = _Graph()
    graph.add("Softmax", _class_scores(graph, model), axis=1, output="probabilities")
    outputs = [graph.matrix("probabilities", len(model.classes))]
    if model.concepts:
        graph.add("MatMul", _EMBEDDING, model.concept_directions.T, output="concept_scores")
    else:  # runtimes dislike an empty matrix, but can slice nothing out of one
        graph.add("Slice", _EMBEDDING, [0], [0], [1], output="concept_scores")
    outputs.append(graph.matrix("concept_scores", len(model.concepts)))

    helper = import_onnx().helper
    head = helper.make_graph(
        graph.nodes, "whytree", [graph.matrix(_EMBEDDING, model.width)], outputs, graph.constants
    )
    if encoder is None:
        proto = helper.make_model(
            head, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_IR_VERSION
        )
    else:
        proto = image_tower_onnx(encoder)  # its output is the head's input, by name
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
        "backbone": record.name,
        "revision": record.revision,
        "preprocessing": record.preprocessing,
    }
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in metadata.items()})
    result: onnx.ModelProto = proto
    return result


class _Graph:
    """Collects operations. An input is an earlier result's name, or a constant."""

    def __init__(self) -> None:
        self._onnx = import_onnx()
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operation: str, *inputs: ArrayLike, output: str = "", **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = output or f"head/{operation}{len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def matrix(self, name: str, columns: int) -> Any:
        float32 = self._onnx.TensorProto.FLOAT
        return self._onnx.helper.make_tensor_value_info(name, float32, ["batch", columns])

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"head/constant{len(self.constants)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name


def _class_scores(graph: _Graph, model: Model) -> str:
    if model.collapsed is not None:
        return graph.add("Gemm", _EMBEDDING, *model.collapsed)
    steps = [_branch_scores(graph, node) for node in model.nodes]
    if model.combine == "routed":
        steps = [
            _routed(graph, step, len(node.bias), model.beam)
            for step, node in zip(steps, model.nodes, strict=True)
        ]
    return graph.add(
        "Gemm", graph.add("Concat", *steps, axis=1), model.tree.membership, model.class_bias
    )


def _branch_scores(graph: _Graph, node: Node) -> str:
    """As `Node.branch_scores`."""
    if not len(node.directions):  # an edit may have dropped them all
        return graph.add(
            "Gemm", _EMBEDDING, np.zeros((node.directions.shape[1], len(node.bias))), node.bias
        )
    scores = graph.add("MatMul", _EMBEDDING, node.directions.T)
    scores = graph.add("Div", graph.add("Sub", scores, node.centre), node.spread)
    if node.scaler == "sigmoid":
        scores = graph.add("Sigmoid", scores)
    elif node.scaler == "per_image":
        scores = graph.add("Sub", scores, graph.add("ReduceMean", scores, axes=[1]))
        length = graph.add("ReduceL2", scores, axes=[1])
        deviation = graph.add("Div", length, np.sqrt(len(node.directions) - 1.0))
        scores = graph.add("Div", scores, graph.add("Add", deviation, PER_IMAGE_EPSILON))
    return graph.add("Gemm", scores, node.weights, node.bias)


def _routed(graph: _Graph, scores: str, n_branches: int, beam: int | None) -> str:
    """Log-probabilities. Branches outside the beam get one that rounds to a probability of 0."""
    logs = graph.add("LogSoftmax", scores, axis=1)
    if beam is None or beam >= n_branches:
        return logs
    best = graph.add("TopK", logs, [beam], axis=1)
    graph.nodes[-1].output.append(f"{best}/indices")
    is_kept = graph.add("GreaterOrEqual", logs, graph.add("ReduceMin", best, axes=[1]))
    return graph.add("Where", is_kept, logs, -1e6)
