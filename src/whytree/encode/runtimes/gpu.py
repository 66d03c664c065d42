"""Running a fused graph in torch, for the sake of its GPUs."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from numpy.typing import NDArray

from whytree.encode.libraries import first_line, import_torch
from whytree.encode.networks.graph import Graph
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.network import Network, Outputs
from whytree.errors import WhytreeError, warn

torch = import_torch("Encoding on a GPU or with torch")
functional = torch.nn.functional

_GPU_BATCH_SIZE = 32

# Each as far as `networks` uses it. Whole numbers, which are shapes and indices, stay on the CPU.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Attention": lambda q, k, v, bias=None, *, scale: functional.scaled_dot_product_attention(
        q.expand(len(k), -1, -1, -1), k, v, bias, scale=scale
    ),
    "Cast": lambda x, to: x.float(),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda *inputs, strides: functional.conv2d(*inputs, stride=strides),
    "Gather": lambda x, indices, axis=0: x[(slice(None),) * axis + (indices,)],
    "Gelu": functional.gelu,
    "Gemm": lambda *inputs, **_: functional.linear(*inputs),
    "Greater": torch.gt,
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, *affine, epsilon: functional.layer_norm(
        x, x.shape[-1:], *affine, eps=epsilon
    ),
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "Pad": lambda x, pads: functional.pad(x, (0, 0, int(pads[1]), 0)),
    "Relu": torch.relu,
    "Reshape": lambda x, shape: x.reshape(shape.tolist()),
    "Shape": lambda x: torch.tensor(x.shape),
    "Sigmoid": torch.sigmoid,
    "Slice": lambda x, start, end, axis: x[(slice(None),) * int(axis) + (slice(start, end),)],
    "Transpose": lambda x, perm: x.permute(perm),
}


def torch_network(graph: Graph, runtime: Runtime) -> Network:
    """On a GPU, inputs of one shape go in batches."""
    device = _present_device(runtime.device)
    ((shape, _),) = graph.inputs.values()
    is_batched = device.type != "cpu" and all(isinstance(length, int) for length in shape[1:])
    return Network(_Runner(graph, runtime, device), _GPU_BATCH_SIZE if is_batched else 1, lanes=1)


class _Runner:
    """A graph on a device. A GPU can fail at any batch, as when its memory runs out."""

    def __init__(self, graph: Graph, runtime: Runtime, device: Any) -> None:
        self._graph, self._runtime, self._device = graph, runtime, device
        self._last_use = {name: step for step in graph.steps for name in step.inputs}
        self._weights: dict[str, Any] = {}

    def __call__(self, batch: NDArray[Any]) -> Outputs:
        try:
            return self._run_on_device(batch)
        except RuntimeError as error:
            if self._device.type == "cpu":
                raise
            cause = f"The GPU {self._device} failed ({first_line(error).partition('. ')[0]})"
            if not self._runtime.may_leave_gpu:
                raise WhytreeError(
                    f"{cause}. Free its memory, install a torch built for it, or use --device cpu."
                ) from error
        warn(f"{cause}, so the CPU takes over. Next time, --device cpu will be faster.")
        self._device, self._weights = torch.device("cpu"), {}
        return self._run_on_device(batch)

    def _run_on_device(self, batch: NDArray[Any]) -> Outputs:
        graph, device = self._graph, self._device
        self._weights = self._weights or {
            name: torch.from_numpy(array).to(device if array.dtype.kind == "f" else "cpu")
            for name, array in (graph.weights | graph.constants).items()
        }
        values = self._weights | dict.fromkeys(graph.inputs, torch.from_numpy(batch).to(device))
        is_halved = self._runtime.precision == "bfloat16"
        halved = torch.autocast(device.type, torch.bfloat16) if is_halved else nullcontext()
        with torch.inference_mode(), halved:
            for step in graph.steps:
                inputs = [values[name] for name in step.inputs]
                values[step.outputs[0]] = _OPERATIONS[step.operation](*inputs, **step.attributes)
                for name in step.inputs:
                    if self._last_use[name] is step:
                        values.pop(name, None)
        return {name: values[name].float().cpu().numpy() for name in graph.outputs}


def _present_device(name: str) -> Any:
    device = torch.device(name)
    count = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count(), "cpu": 1}
    if (device.index or 0) >= count[device.type]:
        raise WhytreeError(f"torch finds no device {name} on this machine. Use --device auto.")
    return device
