"""From pixels to features, tiled and rounded as the encoder and its cache do it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.data.features import EMBEDDING, PATCHES
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.colour import colours_to_onnx
from whytree.encode.encoder import Encoder
from whytree.encode.features import passes, tokens_of
from whytree.encode.graph import Graph, Step
from whytree.encode.networks import ImageNetwork
from whytree.encode.onnx_file import TYPE_CODES
from whytree.encode.patches import GRID, bits_per_value
from whytree.encode.tiles import KNEE, OVERLAP, STEPS, TILE, Tokens
from whytree.errors import WhytreeError
from whytree.model.model import Model
from whytree.model.subject import COLOURS

_MOST_BYTES = 2_000_000_000


def given_features(model: Model) -> Graph:
    """A graph whose inputs are the features themselves."""
    graph = Graph()
    graph.input(EMBEDDING, model.width)
    for name in model.bank.needs:
        sides = (GRID, GRID) if name == PATCHES else (f"{name} rows", f"{name} columns")
        graph.input(name, *sides, f"{name} depth")
    return graph


def encoding_graph(encoder: Encoder, names: Sequence[str]) -> tuple[Graph, dict[str, Any]]:
    """A graph with an output for each name, and how to make each of its inputs from a picture.

    Features of the whole picture take `pixels`. Tokens take `picture`, then `picture2` and so on.
    """
    graph, recipes = Graph(), dict[str, Any]()
    for group in passes(name.removeprefix(COLOURS) for name in names):
        checkpoint = encoder.checkpoint_for(group[0])
        if tokens := tokens_of(group[0]):
            number = len(recipes.keys() - {"pixels"}) + 1
            source = f"picture{number}" if number > 1 else "picture"
            graph.input(source, 3, f"{source}_height", f"{source}_width")
            grid = _in_tiles(ImageNetwork(graph, checkpoint), source, tokens.layer)
            graph.output(group[0], _rounded_tokens(graph, grid), None, None, None)
            if (name := COLOURS + group[0]) in names:
                graph.output(name, colours_to_onnx(graph, source, checkpoint), None, None, None)
            recipes[source] = _recipe(checkpoint, tokens)
            continue
        recipes["pixels"] = _recipe(checkpoint)
        for name, result in ImageNetwork(graph, checkpoint).whole_picture(group).items():
            if name == EMBEDDING:
                unit = graph.add("Div", result, graph.add("ReduceL2", result, axes=[1]))
                graph.output(name, unit, checkpoint.width)
            else:
                depth = 2 * checkpoint.token_width
                graph.output(name, _rounded_patches(graph, result, depth), GRID, GRID, depth)
    _halve_matrices(graph)
    if sum(weight.nbytes for weight in graph.weights.values()) > _MOST_BYTES:
        raise WhytreeError(f"{encoder.name}: is too large for one ONNX file. Use --head-only.")
    return graph, recipes


def _recipe(checkpoint: Checkpoint, tokens: Tokens | None = None) -> dict[str, Any]:
    """In Pillow's terms, with colours from 0 to 255."""
    how = checkpoint.preprocessing
    recipe = {
        "shape": None if tokens else how.shape[:0:-1],
        "area": tokens and tokens.size and tokens.size**2,
        "scale": tokens and tokens.scale,
        "patch": checkpoint.patch_size,
        "filter": int(how.filter),
        "mean": [mean / how.rescale for mean in how.mean],
        "std": [std / how.rescale for std in how.std],
    }
    if not tokens and isinstance(how.resize, int):
        recipe["bleed"] = (1 - max(how.shape[1:]) / how.resize) / 2
    return recipe


def _halve_matrices(graph: Graph) -> None:
    """They are stored in float16, and a runtime widens them again as it loads the file."""
    for name, weight in list(graph.weights.items()):
        if weight.ndim > 1 and max(weight.max(), -weight.min()) < np.finfo(np.float16).max:
            graph.weights[f"{name}/half"] = graph.weights.pop(name).astype(np.float16)
            graph.steps.insert(
                0, Step("Cast", [f"{name}/half"], [name], {"to": TYPE_CODES["float32"]})
            )


def _in_tiles(network: ImageNetwork, pixels: str, depth: int) -> str:
    """As `tiles.stream_tokens`. One tile at a time, since each one's attention takes 25 MB."""
    graph, add, width = network.graph, network.graph.add, network.width
    patches = network.patches(pixels)
    down, rows, own_rows = _spans(graph, graph.length(patches, 1))
    across, columns, own_columns = _spans(graph, graph.length(patches, 2))
    tiles = add("Gather", add("Gather", patches, across, axis=2), down, axis=1)
    tiles = add("Transpose", tiles, perm=[0, 1, 3, 2, 4, 5])

    body = Graph(f"{pixels}/tile")
    tile = body.input(f"{body.prefix}/patches", f"{pixels}_rows", f"{pixels}_columns", width)
    tokens = ImageNetwork(body, network.checkpoint).tokens(tile, depth)
    body.output(f"{body.prefix}/tokens", tokens, None, None, width)
    graph.weights, body.weights = graph.weights | body.weights, {}  # Other features may share them.
    each = graph.reshape(tiles, -1, 1, rows, columns, width)
    tokens = add("Scan", each, body=body, num_scan_inputs=1)

    tokens = add("Transpose", add("Reshape", tokens, add("Shape", tiles)), perm=[0, 1, 3, 2, 4, 5])
    height = add("Mul", graph.length(down, 0), rows)
    tokens = graph.reshape(tokens, 0, height, -1, width)
    return add("Gather", add("Gather", tokens, own_rows, axis=1), own_columns, axis=2)


def _spans(graph: Graph, length: str) -> tuple[str, str, str]:
    """As `tiles.spans`: the tiles' patches, their size, and each patch's place among them all."""
    add = graph.add

    def counting(stop: str) -> str:
        return add("Range", 0, add("Squeeze", stop), 1)

    gaps = add("Div", add("Max", add("Sub", length, OVERLAP + 1), 0), TILE - OVERLAP)
    size = add("Div", add("Add", length, add("Mul", gaps, OVERLAP + 1)), add("Add", gaps, 1))
    spare = add("Sub", length, size)
    starts = add("Div", add("Mul", counting(add("Add", gaps, 1)), spare), add("Max", gaps, 1))
    within = add("Sub", graph.reshape(counting(length), -1, 1), starts)
    off_centre = add("Abs", add("Sub", add("Add", add("Mul", within, 2), 1), size))
    owners = add("ArgMin", add("Cast", off_centre, to=TYPE_CODES["float32"]), axis=1, keepdims=0)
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
        add(
            "Cast",
            add("Cast", add(end, patches, axes=[1, 2]), to=TYPE_CODES["float16"]),
            to=TYPE_CODES["float32"],
        )
        for end in ("ReduceMin", "ReduceMax")
    )
    step = add("Max", add("Div", add("Sub", high, low), top), 1e-6)
    codes = add("Clip", add("Round", add("Div", add("Sub", patches, low), step)), 0.0, top)
    return add("Add", low, add("Mul", step, codes))
