"""A network as a list of ONNX operations, with its weights held apart and never copied."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whytree.encode.libraries import import_onnx_messages

if TYPE_CHECKING:
    from onnx import ModelProto

OPSET = 17
IR_VERSION = 8
_TYPE_CODES = {"float32": 1, "int64": 7}
_ATTRIBUTES: dict[type, Any] = {float: ("FLOAT", "f"), int: ("INT", "i"), list: ("INTS", "ints")}


class Step(NamedTuple):
    operation: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Graph:
    """Collects operations. An input is an earlier result's name, or a constant.

    A `fused` graph has GELU and attention as one step each, which opset 17 lacks. OpenVINO and
    ONNX Runtime find them again by themselves; torch does not.
    """

    def __init__(self, *, fused: bool = False) -> None:
        self.fused = fused
        self.steps: list[Step] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self.weights: dict[str, NDArray[Any]] = {}
        self.inputs: dict[str, tuple[type[np.generic], tuple[int | str, ...]]] = {}
        self.outputs: dict[str, tuple[int | str | None, ...]] = {}

    def add(self, operation: str, *inputs: ArrayLike, results: int = 1, **attributes: Any) -> str:
        """The name of the operation's last result."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        outputs = [f"encoder/{operation}{len(self.steps)}.{number}" for number in range(results)]
        self.steps.append(Step(operation, names, outputs, attributes))
        return outputs[-1]

    def input(self, name: str, *shape: int | str, kind: type[np.generic] = np.float32) -> str:
        """Declare a batch of that shape."""
        self.inputs[name] = kind, ("batch", *shape)
        return name

    def output(self, name: str, result: str, *shape: int | str | None) -> None:
        """Give a batch of results its public name."""
        self.steps.append(Step("Identity", [result], [name], {}))
        self.outputs[name] = ("batch", *shape)

    def shape(self, *lengths: int | str) -> str | list[int]:
        """A shape, of which some lengths may be results of one element."""
        known = [one for one in lengths if isinstance(one, int)]
        if len(known) == len(lengths):
            return known
        parts = (one if isinstance(one, str) else [one] for one in lengths)
        return self.add("Concat", *parts, axis=0)

    def reshape(self, values: str, *lengths: int | str) -> str:
        return self.add("Reshape", values, self.shape(*lengths))

    def length(self, values: str, axis: int) -> str:
        return self.add("Gather", self.add("Shape", values), [axis])

    def gelu(self, values: str, *, tanh: bool) -> str:
        add = self.add
        if self.fused:
            return add("Gelu", values, approximate="tanh" if tanh else "none")
        if tanh:
            cubic = add("Add", values, add("Mul", add("Pow", values, 3.0), 0.044715))
            curve = add("Tanh", add("Mul", cubic, np.sqrt(2 / np.pi)))
        else:
            curve = add("Erf", add("Div", values, np.sqrt(2)))
        return add("Mul", values, add("Mul", add("Add", curve, 1.0), 0.5))

    def attention(self, queries: ArrayLike, keys: str, values: str, bias: Any, scale: float) -> str:
        """Each is (batch, heads, tokens, width of a head). `bias` is added to the logits."""
        if self.fused:
            biases = [] if bias is None else [bias]
            return self.add("Attention", queries, keys, values, *biases, scale=scale)
        return self.add("MatMul", self.attention_shares(queries, keys, bias, scale), values)

    def attention_shares(self, queries: ArrayLike, keys: str, bias: Any, scale: float) -> str:
        logits = self.add("MatMul", queries, self.add("Transpose", keys, perm=[0, 1, 3, 2]))
        logits = self.add("Mul", logits, scale)
        return self.add(
            "Softmax", logits if bias is None else self.add("Add", logits, bias), axis=3
        )

    def to_onnx(self, weights: Literal["inside", "inputs", "external"]) -> "ModelProto":
        """Weights that are not inside are for the caller to fill in."""
        model: ModelProto = import_onnx_messages().ModelProto(ir_version=IR_VERSION)
        model.opset_import.add(version=OPSET)
        graph = model.graph
        graph.name = "whytree"
        for step in self.steps:
            node = graph.node.add(op_type=step.operation, input=step.inputs, output=step.outputs)
            for name, value in step.attributes.items():
                kind, field = _ATTRIBUTES[type(value)]
                node.attribute.add(name=name, type=kind, **{field: value})
        for name, form in self.inputs.items():
            _declare(graph.input, name, *form)
        for name, shape in self.outputs.items():
            _declare(graph.output, name, np.float32, shape)
        for name, array in (self.constants | self.weights).items():
            if name in self.weights and weights == "inputs":
                _declare(graph.input, name, np.float32, array.shape)
                continue
            tensor = graph.initializer.add(name=name, dims=array.shape)
            tensor.data_type = _TYPE_CODES[array.dtype.name]
            if name in self.weights and weights == "external":
                tensor.data_location = tensor.EXTERNAL
                tensor.external_data.add(key="location", value="memory")
            else:
                tensor.raw_data = array.tobytes()
        return model

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"encoder/constant{len(self.constants)}"
        self.constants[name] = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        return name


def _declare(values: Any, name: str, kind: type[np.generic], shape: tuple[Any, ...]) -> None:
    tensor = values.add(name=name).type.tensor_type
    tensor.elem_type = _TYPE_CODES[np.dtype(kind).name]
    for length in shape:
        tensor.shape.dim.add(**{"dim_param" if isinstance(length, str) else "dim_value": length})
