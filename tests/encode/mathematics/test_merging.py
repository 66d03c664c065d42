"""Merging tokens keeps twins exact, and spares those that draw attention."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from whytree.encode.networks.graph import Graph
from whytree.encode.networks.images import picture_graph
from whytree.encode.networks.merging import merge_tokens
from whytree.encode.networks.transformer import Layer
from whytree.encode.runtimes.cpu import onnxruntime_network

OUTPUTS = ("embedding", "patches", "regions")


def test_merging_twins_changes_no_output_however_many_each_has(tiny, checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["siglip"], tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    # Without positions, equal tiles give equal tokens.
    weights["vision_model.embeddings.position_embedding.weight"][:] = 0
    save_file(weights, folder / "model.safetensors")
    tiles = np.random.default_rng(0).normal(size=(5, 3, 8, 8)).astype(np.float32)
    layout = np.array([[0, 0, 0, 1], [0, 0, 2, 1], [0, 3, 0, 0], [4, 0, 1, 0]])
    pixels = tiles[layout].transpose(2, 0, 3, 1, 4).reshape(1, 3, 32, 32)
    checkpoint = tiny(backbone=str(folder)).checkpoint
    plain, merged = (
        onnxruntime_network(picture_graph(checkpoint, "standard", OUTPUTS, merging=one)).forward(
            pixels
        )
        for one in (False, True)
    )
    for name in OUTPUTS:
        np.testing.assert_allclose(merged[name], plain[name], atol=1e-4)


@pytest.mark.parametrize(("watched", "apart"), [(0, [0, 1]), (2, [2, 3])])
def test_of_two_equally_close_pairs_the_one_that_draws_less_attention_merges(watched, apart):
    angles = np.float32([0.0, 0.2, 2.0, 2.2, 2.0, 0.0])
    keys, graph = np.stack([np.cos(angles), np.sin(angles)], axis=1), Graph()
    layer = Layer(keys, 3 * keys[None, None, [watched] * 6], graph.input("keys", 1, 6, 2))
    merged, sizes, places = merge_tokens(layer, np.ones((1, 6)), 6, 2**-0.5)
    graph.output("sizes", sizes, 3)
    graph.output("unmerged", graph.add("Gather", merged, places), 2)
    found = onnxruntime_network(graph).forward(keys[None, None])
    assert sorted(found["sizes"][0]) == [1, 2, 3]
    np.testing.assert_allclose(found["unmerged"][apart], keys[apart], atol=1e-6)
