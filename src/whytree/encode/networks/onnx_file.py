"""A graph in ONNX's file format. Writing it takes so little of protobuf that no library is used."""

import struct
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whytree.encode.networks.graph import TYPE_CODES, Form, Graph
from whytree.version import __version__

Weights: TypeAlias = Literal["inside", "inputs", "external"]
"""Weights that are not inside are for the caller to fill in."""

_OPSET, _IR_VERSION = 17, 8
# The numbers of the fields that are used, from onnx.proto.
_MODEL = {"ir": 1, "producer": 2, "version": 3, "graph": 7, "opset": 8, "metadata": 14}
_GRAPH = {"node": 1, "name": 2, "initializer": 5, "input": 11, "output": 12}
_NODE = {"input": 1, "output": 2, "op_type": 4, "attribute": 5}
_ATTRIBUTE = {"name": 1, "f": 2, "i": 3, "s": 4, "g": 6, "ints": 8, "type": 20}
_TENSOR = {"dims": 1, "type": 2, "name": 8, "raw_data": 9, "external_data": 13, "location": 14}
_ATTRIBUTE_TYPES = {
    float: (1, "f"),
    int: (2, "i"),
    str: (3, "s"),
    bytes: (5, "g"),
    list: (7, "ints"),
}


def serialised(
    graph: Graph, weights: Weights = "inside", metadata: Mapping[str, str] | None = None
) -> bytes:
    return _message(
        _MODEL,
        ir=_IR_VERSION,
        producer="whytree",
        version=__version__,
        graph=_graph(graph, weights),
        opset=_pair("", _OPSET),
        metadata=[_pair(*entry) for entry in (metadata or {}).items()],
    )


def _graph(graph: Graph, weights: Weights = "inside") -> bytes:
    nodes = [
        _message(
            _NODE,
            input=step.inputs,
            output=step.outputs,
            op_type=step.operation,
            attribute=[_attribute(*entry) for entry in step.attributes.items()],
        )
        for step in graph.steps
    ]
    inputs, tensors = graph.inputs, [_tensor(*entry) for entry in graph.constants.items()]
    if weights == "inputs":
        inputs = inputs | {name: Form(array.shape) for name, array in graph.weights.items()}
    else:
        tensors += [_tensor(*entry, weights == "external") for entry in graph.weights.items()]
    return _message(
        _GRAPH,
        node=nodes,
        name=graph.prefix,
        initializer=tensors,
        input=[_declared(*entry) for entry in inputs.items()],
        output=[_declared(*entry) for entry in graph.outputs.items()],
    )


def _attribute(name: str, value: Any) -> bytes:
    value = _graph(value) if isinstance(value, Graph) else value
    code, field = next(form for kind, form in _ATTRIBUTE_TYPES.items() if isinstance(value, kind))
    return _message(_ATTRIBUTE, name=name, type=code, **{field: value})


def _tensor(name: str, array: NDArray[Any], is_external: bool = False) -> bytes:
    data: dict[str, Any] = {"external_data": _pair("location", "memory"), "location": 1}
    data = data if is_external else {"raw_data": array.tobytes()}
    return _message(
        _TENSOR, dims=[*array.shape], type=TYPE_CODES[array.dtype.name], name=name, **data
    )


def _declared(name: str, form: Form) -> bytes:
    dims = [_pair(None, one) if isinstance(one, str) else _pair(one, None) for one in form.shape]
    tensor = _pair(TYPE_CODES[np.dtype(form.kind).name], _pair(dims, None))
    return _pair(name, _pair(tensor, None))


def _pair(first: Any, second: Any) -> bytes:
    """Any of the small messages, whose fields are numbered 1 and 2."""
    return _message({"first": 1, "second": 2}, first=first, second=second)


def _message(numbers: Mapping[str, int], /, **fields: Any) -> bytes:
    """A list is a repeated field, bytes may be a message, and None is left out."""
    pieces = []
    for name, values in fields.items():
        key = numbers[name] << 3
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                pieces += [_varint(key), _varint(value % 2**64)]
            elif isinstance(value, float):
                pieces += [_varint(key | 5), struct.pack("<f", value)]
            elif value is not None:
                data = value.encode() if isinstance(value, str) else value
                pieces += [_varint(key | 2), _varint(len(data)), data]
    return b"".join(pieces)


def _varint(number: int) -> bytes:
    *low, high = (number >> shift & 127 for shift in range(0, number.bit_length() or 1, 7))
    return bytes([*(bits | 128 for bits in low), high])
