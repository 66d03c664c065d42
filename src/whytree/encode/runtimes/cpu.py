"""Running a graph on the CPU, one picture on each core.

That is faster than batches shared among the cores, as each core's work stays in its cache.
"""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from numpy.typing import NDArray

from whytree.encode.libraries import import_onnxruntime, import_openvino
from whytree.encode.networks.graph import Graph
from whytree.encode.networks.onnx_file import serialised
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.network import Network, Outputs
from whytree.encode.streams import thread_limit, usable_cores

# OpenVINO's bindings set NumPy up on first use, and deadlock if two threads get there together.
_first_run = threading.Lock()


def openvino_model(graph: Graph) -> Any:
    """The graph for a batch of one. It shares the weights' memory."""
    openvino = import_openvino()
    model = openvino.Core().read_model(serialised(graph, "inputs"))
    for parameter in model.get_parameters()[len(graph.inputs) :]:
        name = parameter.friendly_name
        for use in parameter.output(0).get_target_inputs():  # int8 may treat each use differently.
            constant = openvino.op.Constant(graph.weights[name], shared_memory=True)
            constant.friendly_name = f"{name}/{use.get_node().name}"
            use.replace_source_output(constant.output(0))
        model.remove_parameter(parameter)
    ((shape, _),) = graph.inputs.values()
    model.reshape([1, *(length if isinstance(length, int) else -1 for length in shape[1:])])
    return model


def openvino_network(model: Any, names: Sequence[str], runtime: Runtime) -> Network:
    """Compile a model whose results have those names."""
    is_halved = runtime.unquantised().precision == "bfloat16"
    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "INFERENCE_PRECISION_HINT": "bf16" if is_halved else "f32",
        "ENABLE_CPU_PINNING": False,  # Two processes would pin themselves to the same cores.
        "INFERENCE_NUM_THREADS": thread_limit() or 0,
    }
    if model.is_dynamic():  # Its fused kernels go wrong on other shapes after one of one token.
        options["SNIPPETS_MODE"] = "DISABLE"
    compiled = import_openvino().Core().compile_model(model, "CPU", options)
    lanes = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    has_run = threading.Event()

    def forward(batch: NDArray[Any]) -> Outputs:
        with nullcontext() if has_run.is_set() else _first_run:
            results = compiled.create_infer_request().infer([batch]).to_tuple()
        has_run.set()
        return dict(zip(names, results, strict=True))

    return Network(forward, batch_size=1, lanes=lanes, memory=model)


def onnxruntime_network(graph: Graph) -> Network:
    """The weights are handed over in memory, as a serialised model may not pass 2 GB."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, graph.weights.values()))
    options.add_external_initializers(list(graph.weights), values)
    session = onnxruntime.InferenceSession(
        serialised(graph, "external"), options, providers=["CPUExecutionProvider"]
    )
    (source,), names = graph.inputs, list(graph.outputs)

    def forward(batch: NDArray[Any]) -> Outputs:
        return dict(zip(names, session.run(names, {source: batch}), strict=True))

    return Network(forward, batch_size=1, lanes=usable_cores(), memory=values)
