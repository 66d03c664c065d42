"""Merging tokens: what it keeps exact, and which models get it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from whytree import WhytreeError
from whytree.encode import cluster
from whytree.encode.encoder import Encoder
from whytree.encode.engines import onnxruntime_tower
from whytree.encode.graph import Graph
from whytree.encode.loading import build_graph
from whytree.encode.merging import merge_tokens
from whytree.encode.runtime import choose_runtime
from whytree.encode.transformer import Layer
from whytree.settings.encoder import EncoderSettings

OUTPUTS = ("embedding", "patches", "regions")
needs_openvino = pytest.mark.skipif(
    choose_runtime(EncoderSettings(device="cpu")).engine != "openvino",
    reason="int8 is for x86 only",
)


def test_merging_twins_changes_no_output_however_many_each_has(tiny, checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["siglip"], tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    weights["vision_model.embeddings.position_embedding.weight"][:] = (
        0  # Equal tiles, equal tokens.
    )
    save_file(weights, folder / "model.safetensors")
    tiles = np.random.default_rng(0).normal(size=(5, 3, 8, 8)).astype(np.float32)
    layout = np.array([[0, 0, 0, 1], [0, 0, 2, 1], [0, 3, 0, 0], [4, 0, 1, 0]])
    pixels = tiles[layout].transpose(2, 0, 3, 1, 4).reshape(1, 3, 32, 32)
    checkpoint = tiny(backbone=str(folder)).checkpoint
    plain, merged = (
        onnxruntime_tower(build_graph(checkpoint, OUTPUTS, merging=merging)).forward(pixels)
        for merging in (False, True)
    )
    for name in OUTPUTS:
        np.testing.assert_allclose(merged[name], plain[name], atol=1e-4)


@pytest.mark.parametrize(("watched", "apart"), [(0, [0, 1]), (2, [2, 3])])
def test_of_two_equally_close_pairs_the_one_that_draws_less_attention_merges(watched, apart):
    angles = np.float32([0.0, 0.2, 2.0, 2.2, 2.0, 0.0])
    keys, graph = np.stack([np.cos(angles), np.sin(angles)], axis=1), Graph()
    layer = Layer(keys, 3 * keys[None, None, [watched] * 6], graph.input("keys", 1, 6, 2))
    network = SimpleNamespace(graph=graph, scale=2**-0.5)
    merged, sizes, places = merge_tokens(network, layer, np.ones((1, 6)), 6)
    graph.output("sizes", sizes, 3)
    graph.output("unmerged", graph.add("Gather", merged, places), 2)
    found = onnxruntime_tower(graph).forward(keys[None, None])
    assert sorted(found["sizes"][0]) == [1, 2, 3]
    np.testing.assert_allclose(found["unmerged"][apart], keys[apart], atol=1e-6)


@needs_openvino
def test_a_model_encodes_as_it_was_fitted_and_so_do_its_ray_workers(tiny):
    for merges in (True, False):
        record = tiny("siglip", runtime="auto", precision="int8", merge_tokens=merges).record()
        assert ("merged" in record.calibration) == merges
        again = Encoder.for_record(record, EncoderSettings(device="cpu"))
        assert again.record() == cluster._pinned(again).record() == record


@needs_openvino
def test_a_model_with_merged_tokens_still_runs_in_another_precision(tiny):
    record = tiny("siglip", runtime="auto", precision="int8", merge_tokens=True).record()
    assert Encoder.for_record(record, EncoderSettings(runtime="torch")).record().calibration is None


@needs_openvino
@pytest.mark.parametrize(("family", "precision"), [("clip", "int8"), ("siglip", "auto")])
def test_merging_is_refused_where_it_would_do_nothing(tiny, scenes, family, precision):
    with pytest.raises(WhytreeError, match="needs precision int8 and a SigLIP encoder"):
        tiny(family, runtime="auto", precision=precision, merge_tokens=True).encode_images(scenes)
