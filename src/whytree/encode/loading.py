"""From a checkpoint to a network that is ready to run."""

from collections.abc import Sequence

from whytree.data.features import EMBEDDING, PATCHES, REGIONS, TOKENS
from whytree.encode.cache import entry_name
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.converted import stored_model
from whytree.encode.engines import onnxruntime_tower, openvino_model, openvino_tower
from whytree.encode.features import tokens_of
from whytree.encode.graph import Graph, Style
from whytree.encode.libraries import import_nncf, import_openvino
from whytree.encode.networks import ImageNetwork, text_network
from whytree.encode.patches import PATCH_RECIPE
from whytree.encode.quantisation import CALIBRATION_WITH_MERGING, quantise
from whytree.encode.runtime import Runtime
from whytree.encode.tower import Tower

TEXTS = ("texts",)
"""Stands for the text network, among the names of the image network's features."""
_ALL = (EMBEDDING, PATCHES, REGIONS)


def load_tower(
    checkpoint: Checkpoint,
    names: Sequence[str],
    runtime: Runtime,
    calibration: str | None,
    *,
    may_leave_gpu: bool,
) -> Tower:
    """The network for one of the `passes`. `calibration` names the way to int8."""
    with checkpoint.reading():
        if runtime.precision == "int8":
            return _int8_tower(checkpoint, names, runtime, calibration)
        if runtime.engine == "torch":
            from whytree.encode.torch_engine import torch_tower

            graph = build_graph(checkpoint, names, "fused")
            return torch_tower(graph, runtime, may_leave_gpu=may_leave_gpu)
        if runtime.engine == "onnxruntime":
            return onnxruntime_tower(build_graph(checkpoint, names))
        graph = build_graph(
            checkpoint, names, "apart" if runtime.precision == "float32" else "standard"
        )
        return openvino_tower(openvino_model(graph), list(graph.outputs), runtime)


def build_graph(
    checkpoint: Checkpoint,
    names: Sequence[str],
    style: Style = "standard",
    *,
    merging: bool = False,
) -> Graph:
    graph = Graph(style=style)
    if names == TEXTS:
        results = text_network(graph, checkpoint)
    elif tokens := tokens_of(names[0]):
        network, tile = ImageNetwork(graph, checkpoint), graph.input("tile", 3, "height", "width")
        results = {TOKENS: network.tokens(network.patches(tile), tokens.layer)}
    else:
        results = ImageNetwork(graph, checkpoint).whole_picture(names, merging=merging)
    for name, result in results.items():
        graph.output(name, result, *[None] * (1 if name == EMBEDDING else 3))
    return graph


def _int8_tower(
    checkpoint: Checkpoint, names: Sequence[str], runtime: Runtime, calibration: str | None
) -> Tower:
    """One stored network gives all that it can, so that it is calibrated only once."""

    def build() -> object:
        import_nncf()  # So that a missing extra is refused before any download.
        graph = build_graph(checkpoint, _ALL, merging=calibration == CALIBRATION_WITH_MERGING)
        return quantise(openvino_model(graph), checkpoint.preprocessing)

    identity = {
        "revision": checkpoint.revision,
        "openvino": import_openvino().get_version(),
        "calibration": calibration,
        "readouts": f"{PATCH_RECIPE}, regions 1",
    }
    model = stored_model(entry_name(f"{checkpoint.label}-images-int8", identity), build)
    for name, result in zip(_ALL, model.get_results(), strict=True):
        if name not in names:
            model.remove_result(result)  # What only it needs is then never computed.
    return openvino_tower(model, [name for name in _ALL if name in names], runtime)
