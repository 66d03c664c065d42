"""A network as a list of ONNX operations, with its weights held apart and never copied."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Style: TypeAlias = Literal["standard", "fused", "apart"]
"""Opset 17 spells GELU and attention out, and runtimes find them again in the `standard` spelling.

torch does not, so `fused` has each as one step. `apart` spells GELU so that it is not found: in
float32, OpenVINO would fuse it into the product before it, which then gets a slower kernel.
"""

OPSET = 17
IR_VERSION = 8


class Step(NamedTuple):
    operation: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Form(NamedTuple):
    """Of an input or an output. A length that varies is a name."""

    shape: tuple[int | str | None, ...]
    kind: DTypeLike = np.float32


class Graph:
    """Collects operations. An input is an earlier result's name, or a constant."""

    def __init__(self, prefix: str = "encoder", style: Style = "standard") -> None:
        self.prefix, self.style = prefix, style
        self.steps: list[Step] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self.weights: dict[str, NDArray[Any]] = {}
        self.inputs: dict[str, Form] = {}
        self.outputs: dict[str, Form] = {}

    def add(self, operation: str, *inputs: ArrayLike, results: int = 1, **attributes: Any) -> str:
        """The name of the operation's last result."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        outputs = [f"{self.prefix}/{operation}{len(self.steps)}.{n}" for n in range(results)]
        self.steps.append(Step(operation, names, outputs, attributes))
        return outputs[-1]

    def input(self, name: str, *shape: int | str, kind: DTypeLike = np.float32) -> str:
        """Declare a batch of that shape."""
        self.inputs[name] = Form(("batch", *shape), kind)
        return name

    def output(
        self, name: str, result: str, *shape: int | str | None, kind: DTypeLike = np.float32
    ) -> None:
        """Give a batch of results its public name."""
        self.steps.append(Step("Identity", [result], [name], {}))
        self.outputs[name] = Form(("batch", *shape), kind)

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
        add, slope = self.add, np.sqrt(2 / np.pi)
        if self.style == "fused":
            return add("Gelu", values, approximate="tanh" if tanh else "none")
        if tanh:
            cubic = add("Add", values, add("Mul", add("Pow", values, 3.0), 0.044715))
            if self.style == "apart":
                return add("Mul", values, add("Sigmoid", add("Mul", cubic, 2 * slope)))
            curve = add("Tanh", add("Mul", cubic, slope))
        else:
            curve = add("Erf", add("Div", values, np.sqrt(2)))
        return add("Mul", values, add("Mul", add("Add", curve, 1.0), 0.5))

    def attention(self, queries: ArrayLike, keys: str, values: str, bias: Any, scale: float) -> str:
        """Each is (batch, heads, tokens, width of a head). `bias` is added to the logits."""
        if self.style == "fused":
            biases = [] if bias is None else [bias]
            return self.add("Attention", queries, keys, values, *biases, scale=scale)
        return self.add("MatMul", self.attention_shares(queries, keys, bias, scale), values)

    def attention_shares(self, queries: ArrayLike, keys: str, bias: Any, scale: float) -> str:
        logits = self.add("MatMul", queries, self.add("Transpose", keys, perm=[0, 1, 3, 2]))
        logits = self.add("Mul", logits, scale)
        return self.add(
            "Softmax", logits if bias is None else self.add("Add", logits, bias), axis=3
        )

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"{self.prefix}/constant{len(self.constants)}"
        self.constants[name] = array.astype({"f": "f4", "b": "?"}.get(array.dtype.kind, "i8"))
        return name
