"""Every patch's token: against transformers, in tiles, and through the cache."""

import gc
import shutil

import numpy as np
import psutil
import pytest
import torch
import transformers
from PIL import Image

from whytree import WhytreeError, WhytreeWarning
from whytree.data.grids import TokenGrids
from whytree.encode import features
from whytree.encode.checkpoint import SMALL_BACKBONE, SMALL_REVISION
from whytree.encode.encoder import Encoder
from whytree.encode.tiles import spans
from whytree.settings.encoder import EncoderSettings


def grids(encoder, sources, name):
    return encoder.encode(sources, [name]).named[name]


@torch.no_grad()
def assert_like_transformers(found, checkpoint, pixels, layer):
    model = transformers.AutoModel.from_pretrained(checkpoint.folder)
    options = {} if "dinov2" in checkpoint.model_type else {"interpolate_pos_encoding": True}
    body = getattr(model, "vision_model", model)
    states = body(torch.tensor(pixels)[None], output_hidden_states=True, **options).hidden_states
    tokens = states[layer][0, -found.shape[0] * found.shape[1] :]
    expected = torch.nn.functional.layer_norm(tokens, tokens.shape[-1:]).reshape(found.shape)
    np.testing.assert_allclose(found, expected, rtol=0.025, atol=0.007)  # Half a step of 8 bits.


@pytest.mark.parametrize(
    ("family", "runtime"),
    [
        ("clip", "auto"),
        ("siglip", "onnxruntime"),
        ("dinov2", "torch"),
        ("dinov2_with_registers", "auto"),
        ("vit", "auto"),
    ],
)
def test_tokens_keep_the_picture_s_shape_and_equal_transformers(tiny, scenes, family, runtime):
    encoder = tiny(family, runtime=runtime, precision="float32")
    name, pictures = encoder.token_name(1, size=40), [scenes[1], scenes[2].resize((50, 200))]
    found = grids(encoder, pictures, name)
    assert [grid.shape for grid in found] == [(4, 6, 32), (10, 2, 32)]
    assert found.sizes.tolist() == [[401, 263], [50, 200]]
    for grid, picture in zip(found, pictures, strict=True):
        assert_like_transformers(grid, encoder.checkpoint, encoder.preprocess(picture, name), 1)


def test_the_small_encoder_equals_transformers(scenes):
    encoder = Encoder(EncoderSettings(cache=False, precision="float32"))
    name = encoder.token_name(6, size=224, backbone=SMALL_BACKBONE)
    assert name == f"tokens:facebook/dinov2-small@{SMALL_REVISION}:layer=6:size=224"
    (grid,) = grids(encoder, scenes[1:2], name)
    assert (grid.shape, grid.dtype) == ((13, 20, 384), np.float32)
    pixels = encoder.preprocess(scenes[1], name)
    assert_like_transformers(grid, encoder.checkpoint_for(name), pixels, 6)


def test_each_patch_comes_from_the_tile_where_it_is_most_central(tiny, scenes, encoded):
    encoder, picture = tiny("dinov2"), scenes[0].resize((8 * 70, 8 * 40))
    name = encoder.token_name(2, scale=1)
    (whole,) = grids(encoder, [picture], name)
    assert [tile.shape for tile in encoded] == [(3, 8 * 21, 8 * 25)] * 6
    for top, rows in ((0, range(20)), (19, range(20, 40))):
        for left, columns in ((0, range(24)), (22, range(24, 46)), (45, range(46, 70))):
            box = 8 * np.array([left, top, left + 25, top + 21])
            (tile,) = grids(encoder, [picture.crop(box.tolist())], name)
            own = tile[np.ix_(np.array(rows) - top, np.array(columns) - left)]
            assert np.array_equal(whole[np.ix_(rows, columns)], own)


def test_tiles_cover_any_side_and_no_patch_comes_from_a_seam_s_edge():
    for length in range(1, 200):
        tiles = spans(length)
        assert np.concatenate([own for _, own in tiles]).tolist() == list(range(length))
        assert sum(len(patches) for patches, _ in tiles) < length + 3 * len(tiles) - 2
        for patches, own in tiles:
            assert len(patches) <= 32
            assert own[0] > patches[0] or own[0] == 0
            assert own[-1] < patches[-1] or own[-1] == patches[-1] == length - 1


def test_the_size_is_the_upright_picture_s_own_however_it_was_decoded(tiny, scenes, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    scenes[0].resize((1601, 800)).save(tmp_path / "sideways.jpg", exif=exif)
    found = grids(tiny(), [tmp_path / "sideways.jpg"], tiny().token_name(1, size=45))
    assert (found.sizes.tolist(), found[0].shape) == ([[800, 1601]], (8, 4, 32))


def test_only_what_the_cache_lacks_is_encoded_and_it_reads_the_same(tiny, photos, encoded):
    paths, name = photos(4), tiny().token_name(1, size=32, backbone=tiny("dinov2").name)
    tiny().encode_images(paths[:3])
    grids(tiny(), paths[1:], name)
    cached = tiny().encode(paths, ["embedding", name])
    assert len(encoded) == 8
    fresh = tiny(cache=False).encode(paths, ["embedding", name])
    assert np.array_equal(cached.vectors, fresh.vectors)
    assert np.array_equal(list(cached.named[name]), list(fresh.named[name]))
    for other in (name.replace("layer=1", "layer=2"), tiny().token_name(1, size=32)):
        assert not np.array_equal(grids(tiny(), paths[:1], other)[0], cached.named[name][0])


def test_an_unreadable_picture_keeps_its_place(tiny, photos):
    paths, name = photos(3), tiny().token_name(1, scale=0.5)
    paths[1].write_bytes(paths[1].read_bytes()[:700])
    _, failure, last = tiny(cache=False).stream_images(paths, ["embedding", name])
    assert paths[1].name in str(failure)
    assert np.array_equal(TokenGrids([last.outputs[name]])[0], grids(tiny(), paths[2:], name)[0])


def test_where_the_cache_fails_grids_go_to_a_file_that_ends_with_them(
    tiny, scenes, cache, monkeypatch
):
    def open_files():
        return psutil.Process().num_fds()

    monkeypatch.setattr(features, "_SPOOLED_IN_MEMORY", 1)
    encoder, name = tiny(), tiny().token_name(1, size=32)
    expected = grids(encoder, scenes, name)[2]
    shutil.rmtree(cache)
    cache.write_text("a file is in the way")
    gc.collect()
    before = open_files()
    with pytest.warns(WhytreeWarning, match="set WHYTREE_CACHE"):
        found = grids(encoder, scenes, name)[1:]
    assert np.array_equal(found[1], expected)
    assert open_files() == before + 1
    del found
    gc.collect()
    assert open_files() == before


@pytest.mark.parametrize(
    ("name", "message"),
    [("tokens:layer=3:size=32", "has 2 layers"), ("tokens:layer=1", "knows no feature")],
)
def test_a_name_that_cannot_be_served(tiny, scenes, name, message):
    with pytest.raises(WhytreeError, match=message):
        grids(tiny(), scenes, name)


def test_grids_are_indexed_like_an_array():
    some = TokenGrids.of([np.full((n, 1, 2), n) for n in (1, 2, 3)], [(n, 9) for n in (1, 2, 3)])
    for rows in (np.array([0, 2]), np.array([True, False, True]), slice(0, 3, 2)):
        assert [len(grid) for grid in some[rows]] == some[rows].sizes[:, 0].tolist() == [1, 3]
    assert TokenGrids.joined([some[:1], some])[np.int64(3)].dtype == np.float32
