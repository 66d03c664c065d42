"""A network as a list of ONNX operations, with its weights held apart and never copied."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Style: TypeAlias = Literal["standard", "fused", "apart"]
"""Opset 17 spells GELU and attention out, and runtimes find them again in the `standard` spelling.

torch does not, so `fused` has each as one step. `apart` spells GELU so that it is not found: in
float32, OpenVINO would fuse it into the product before it, which then gets a slower kernel.
"""

TYPE_CODES = {"float32": 1, "int64": 7, "bool": 9, "float16": 10}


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

    def add(
        self, operation: str, *inputs: ArrayLike, results: int = 1, **attributes: Any
    ) -> "Tensor":
        """Append an operation, and return the last of its results."""
        names = [str(one) if isinstance(one, str) else self._constant(one) for one in inputs]
        outputs = [f"{self.prefix}/{operation}{len(self.steps)}.{n}" for n in range(results)]
        self.steps.append(Step(operation, names, outputs, attributes))
        return self[outputs[-1]]

    def input(self, name: str, *shape: int | str, kind: DTypeLike = np.float32) -> "Tensor":
        """Declare a batch of that shape."""
        self.inputs[name] = Form(("batch", *shape), kind)
        return self[name]

    def output(
        self, name: str, result: str, *shape: int | str | None, kind: DTypeLike = np.float32
    ) -> None:
        """Give a batch of results its public name."""
        self.steps.append(Step("Identity", [str(result)], [name], {}))
        self.outputs[name] = Form(("batch", *shape), kind)

    def shape(self, *lengths: int | str) -> ArrayLike:
        """A shape, of which some lengths may be tensors of one element."""
        if all(isinstance(one, int) for one in lengths):
            return np.array(lengths)
        parts = (one if isinstance(one, str) else [one] for one in lengths)
        return self.add("Concat", *parts, axis=0)

    def __getitem__(self, name: str) -> "Tensor":
        tensor = Tensor(name)
        tensor.graph = self
        return tensor

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"{self.prefix}/constant{len(self.constants)}"
        self.constants[name] = array.astype({"f": "f4", "b": "?"}.get(array.dtype.kind, "i8"))
        return name


def _operator(operation: str, *, reflected: bool = False) -> Callable[[Any, Any], "Tensor"]:
    def apply(own: "Tensor", other: ArrayLike) -> "Tensor":
        return own.graph.add(operation, *((other, own) if reflected else (own, other)))

    return apply


class Tensor(str):
    """A result's name. As in NumPy, but for `==`, its operators and methods add to its graph."""

    graph: Graph

    __array_ufunc__ = None  # So that an array on the left leaves the work to this class.
    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", reflected=True)
    __truediv__ = __floordiv__ = _operator("Div")
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")
    __lt__, __gt__ = _operator("Less"), _operator("Greater")  # type: ignore[assignment]
    __le__, __ge__ = _operator("LessOrEqual"), _operator("GreaterOrEqual")  # type: ignore[assignment]

    def __invert__(self) -> "Tensor":
        return self.graph.add("Not", self)

    def astype(self, kind: DTypeLike) -> "Tensor":
        return self.graph.add("Cast", self, to=TYPE_CODES[np.dtype(kind).name])

    def reshape(self, *lengths: int | str) -> "Tensor":
        """A length of 0 stays as it was."""
        return self.graph.add("Reshape", self, self.graph.shape(*lengths))

    def transpose(self, *order: int) -> "Tensor":
        return self.graph.add("Transpose", self, perm=list(order))

    def take(self, indices: ArrayLike, axis: int = 0) -> "Tensor":
        indices = indices if isinstance(indices, str) else np.asarray(indices, np.int64)
        return self.graph.add("Gather", self, indices, axis=axis)

    def any(self) -> "Tensor":
        """Whether each row of flags has one that is set."""
        highest = self.graph.add("ReduceMax", self.astype(np.float32), axes=[1], keepdims=0)
        return highest > 0.0

    def length(self, axis: int) -> "Tensor":
        return self.graph.add("Shape", self).take([axis])
