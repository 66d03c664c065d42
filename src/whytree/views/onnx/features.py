"""The graph that gives the features: as inputs, or from pictures as the encoder does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.data.features import EMBEDDING, PATCHES
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.encode.features.tokens import PatchTokens
from whytree.encode.networks.graph import TYPE_CODES, Graph, Step
from whytree.encode.networks.images import GRID
from whytree.errors import WhytreeError
from whytree.model.model import Model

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
    """A graph with an output for each feature, and how to make each of its inputs from a picture.

    Features of the whole picture take `pixels`. Tokens take `picture`, then `picture2` and so on.
    """
    graph, passes, recipes = Graph(), encoder.passes(names), {}
    scales = sorted({str(one.tokens) for one in passes if isinstance(one, PatchTokens)})
    for one in passes:
        if isinstance(one, PatchTokens):
            number = scales.index(str(one.tokens)) + 1
            source = f"picture{number}" if number > 1 else "picture"
            one.to_onnx(graph.input(source, 3, f"{source}_height", f"{source}_width"))
            recipes[source] = _recipe(one.checkpoint, one.tokens)
        else:
            one.to_onnx(graph.input("pixels", *one.checkpoint.preprocessing.shape))
            recipes["pixels"] = _recipe(one.checkpoint)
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
            widening = Step("Cast", [f"{name}/half"], [name], {"to": TYPE_CODES["float32"]})
            graph.steps.insert(0, widening)
