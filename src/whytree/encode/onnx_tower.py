"""The networks behind some features as one ONNX model, which rounds them as the cache does."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from whytree.data.features import EMBEDDING, PATCHES
from whytree.encode.encoder import Encoder
from whytree.encode.features import passes, tokens_of
from whytree.encode.graph import Graph
from whytree.encode.networks import ImageNetwork
from whytree.encode.patches import GRID, bits_per_value
from whytree.encode.tiles import KNEE, OVERLAP, STEPS, TILE
from whytree.errors import WhytreeError

if TYPE_CHECKING:
    from onnx import ModelProto

_FLOAT, _HALF = 1, 10
_MOST_BYTES = 2_000_000_000


def image_tower_onnx(encoder: Encoder, names: Sequence[str] = (EMBEDDING,)) -> "ModelProto":
    """A model in float32 with an output for each name, and inputs as from `Encoder.preprocess`.

    Features of the whole picture take `pixels`. Tokens take `picture`, of any height and width in
    whole patches; further tokens take `picture2` and so on. The metadata has a key for each such
    input, which says how to resize and normalise it.
    """
    graph, metadata = Graph(), dict[str, str]()
    for group in passes(names):
        checkpoint = encoder.checkpoint_for(group[0])
        network = ImageNetwork(graph, checkpoint)
        if tokens := tokens_of(group[0]):
            source = f"picture{len(metadata) + 1 if metadata else ''}"
            pixels = graph.input(source, 3, f"{source}_height", f"{source}_width")
            grid = _rounded_tokens(graph, _in_tiles(network, pixels, tokens.layer))
            graph.output(group[0], grid, None, None, network.width)
            colours = checkpoint.preprocessing.describe()
            zoom = {"size": tokens.size, "scale": tokens.scale, "patch": checkpoint.patch_size}
            kept = {key: colours[key] for key in ("resample", "rescale", "mean", "std")}
            metadata[source] = json.dumps(zoom | kept)
            continue
        for name, result in network.whole_picture(group).items():
            if name == EMBEDDING:
                unit = graph.add("Div", result, graph.add("ReduceL2", result, axes=[1]))
                graph.output(name, unit, checkpoint.width)
            elif name == PATCHES:
                depth = 2 * network.width
                graph.output(name, _rounded_patches(graph, result, depth), GRID, GRID, depth)
    if sum(weight.nbytes for weight in graph.weights.values()) > _MOST_BYTES:
        raise WhytreeError(f"{encoder.name}: is too large for one ONNX file. Use --head-only.")
    model = graph.to_onnx("inside")
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)
    return model


def _in_tiles(network: ImageNetwork, pixels: str, depth: int) -> str:
    """As `tiles.stream_tokens`, with all the tiles in one batch."""
    graph, add, width = network.graph, network.graph.add, network.width
    patches = network.patches(pixels)
    down, rows, own_rows = _spans(graph, graph.length(patches, 1))
    across, columns, own_columns = _spans(graph, graph.length(patches, 2))
    tiles = add("Gather", add("Gather", patches, across, axis=2), down, axis=1)
    tiles = add("Transpose", tiles, perm=[0, 1, 3, 2, 4, 5])
    tokens = network.tokens(graph.reshape(tiles, -1, rows, columns, width), depth)
    tokens = add("Transpose", add("Reshape", tokens, add("Shape", tiles)), perm=[0, 1, 3, 2, 4, 5])
    height = add("Mul", graph.length(down, 0), rows)
    tokens = graph.reshape(tokens, 0, height, -1, width)
    return add("Gather", add("Gather", tokens, own_rows, axis=1), own_columns, axis=2)


def _spans(graph: Graph, length: str) -> tuple[str, str, str]:
    """As `tiles.spans`: the tiles' patches, their size, and each patch's place among them all."""
    add = graph.add

    def counting(stop: str) -> str:
        return add("Range", 0, add("Squeeze", stop), 1)

    size = add("Min", length, TILE)
    spare = add("Sub", length, size)
    gaps = add("Div", add("Add", spare, TILE - OVERLAP - 1), TILE - OVERLAP)
    starts = add("Div", add("Mul", counting(add("Add", gaps, 1)), spare), add("Max", gaps, 1))
    within = add("Sub", graph.reshape(counting(length), -1, 1), starts)
    off_centre = add("Abs", add("Sub", add("Add", add("Mul", within, 2), 1), size))
    owners = add("ArgMin", add("Cast", off_centre, to=_FLOAT), axis=1, keepdims=0)
    places = add("Sub", counting(length), add("Gather", starts, owners))
    members = add("Add", graph.reshape(starts, -1, 1), counting(size))
    return members, size, add("Add", add("Mul", owners, size), places)


def _rounded_tokens(graph: Graph, tokens: str) -> str:
    add = graph.add
    codes = add("Round", add("Mul", add("Asinh", add("Div", tokens, KNEE)), STEPS))
    return add("Mul", add("Sinh", add("Div", add("Clip", codes, -127.0, 127.0), STEPS)), KNEE)


def _rounded_patches(graph: Graph, patches: str, depth: int) -> str:
    add, top = graph.add, 2.0 ** bits_per_value(depth) - 1
    low, high = (
        add("Cast", add("Cast", add(end, patches, axes=[1, 2]), to=_HALF), to=_FLOAT)
        for end in ("ReduceMin", "ReduceMax")
    )
    step = add("Max", add("Div", add("Sub", high, low), top), 1e-6)
    codes = add("Clip", add("Round", add("Div", add("Sub", patches, low), step)), 0.0, top)
    return add("Add", low, add("Mul", step, codes))
