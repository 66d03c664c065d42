"""The named features: against transformers, in tiles, and in the few bits that keep them."""

import gc

import numpy as np
import psutil
import pytest
import tiny_encoders
import torch
import transformers
from PIL import Image

from whytree import WhytreeError
from whytree.arrays import unit_rows
from whytree.data.cache import VectorCache
from whytree.data.grids import TokenGrids
from whytree.encode.encoder import Encoder
from whytree.encode.features.patches import pack_patches, unpack_patches
from whytree.encode.features.tiles import spans
from whytree.settings.encoder import EncoderSettings


def body_of(checkpoint):
    model = transformers.AutoModel.from_pretrained(checkpoint.folder)
    return model, getattr(model, "vision_model", model)


def grids(encoder, sources, name):
    return encoder.encode(sources, [name]).named[name]


@torch.no_grad()
def assert_like_transformers(found, encoder, picture, name):
    (reading,) = encoder.passes([name])
    (small, _), checkpoint = reading.read(picture), reading.checkpoint
    pixels = checkpoint.preprocessing.pixels(small, small.size, (0, 0, *small.size))
    _, body = body_of(checkpoint)
    options = {} if "dinov2" in checkpoint.model_type else {"interpolate_pos_encoding": True}
    states = body(torch.tensor(pixels)[None], output_hidden_states=True, **options).hidden_states
    tokens = states[reading.tokens.layer][0, -found.shape[0] * found.shape[1] :]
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
def test_tokens_keep_the_picture_s_shape_and_equal_transformers(tiny, pictures, family, runtime):
    encoder = tiny(family, runtime=runtime)
    name, pictures = "tokens:layer=1:size=40", [pictures[1], pictures[2].resize((50, 200))]
    found = grids(encoder, pictures, name)
    assert [grid.shape for grid in found] == [(4, 6, 32), (10, 2, 32)]
    assert found.sizes.tolist() == [[401, 263], [50, 200]]
    for grid, picture in zip(found, pictures, strict=True):
        assert_like_transformers(grid, encoder, picture, name)


def test_the_small_encoder_equals_transformers(pictures):
    encoder = Encoder(EncoderSettings(cache=False, precision="float32"))
    name = str(encoder.usual_tokens)
    revision = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    assert name == f"tokens:facebook/dinov2-small@{revision}:layer=6:size=224"
    (grid,) = grids(encoder, pictures[1:2], name)
    assert (grid.shape, grid.dtype) == ((13, 20, 384), np.float32)
    assert_like_transformers(grid, encoder, pictures[1], name)


def test_each_patch_comes_from_the_tile_where_it_is_most_central(tiny, pictures, encoded):
    encoder, picture = tiny("dinov2", runtime="onnxruntime"), pictures[0].resize((8 * 70, 8 * 40))
    name = "tokens:layer=2:scale=1.0"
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


def test_the_size_is_the_upright_picture_s_own_however_it_was_decoded(tiny, pictures, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    pictures[0].resize((1601, 800)).save(tmp_path / "sideways.jpg", exif=exif)
    found = grids(tiny(), [tmp_path / "sideways.jpg"], "tokens:layer=1:size=45")
    assert (found.sizes.tolist(), found[0].shape) == ([[800, 1601]], (8, 4, 32))


def test_each_encoder_and_layer_has_tokens_of_its_own(tiny, pictures):
    other = tiny("dinov2").checkpoint
    lent = f"tokens:{other.name}@{other.revision}"
    names = f"{lent}:layer=1:size=32", f"{lent}:layer=2:size=32", "tokens:layer=1:size=32"
    assert len({grids(tiny(), pictures[:1], name)[0].tobytes() for name in names}) == 3


def test_without_a_cache_grids_go_to_a_file_that_ends_with_them(tiny, pictures, monkeypatch):
    monkeypatch.setattr("whytree.data.grid_cache._SPOOLED_IN_MEMORY", 1)
    encoder, name = tiny(cache=False), "tokens:layer=1:size=32"
    expected = grids(encoder, pictures, name)[2]
    gc.collect()
    before, found = psutil.Process().num_fds(), grids(encoder, pictures, name)[1:]
    assert np.array_equal(found[1], expected)
    assert psutil.Process().num_fds() == before + 1
    del found
    gc.collect()
    assert psutil.Process().num_fds() == before


@pytest.mark.parametrize(
    ("name", "message"),
    [("tokens:layer=3:size=32", "has 2 layers"), ("tokens:layer=1", "knows no feature")],
)
def test_a_name_that_cannot_be_served(tiny, pictures, name, message):
    with pytest.raises(WhytreeError, match=message):
        grids(tiny(), pictures, name)


def test_grids_are_indexed_like_an_array():
    some = TokenGrids.of([np.full((n, 1, 2), n) for n in (1, 2, 3)], [(n, 9) for n in (1, 2, 3)])
    for rows in (np.array([0, 2]), np.array([True, False, True]), slice(0, 3, 2)):
        assert [len(grid) for grid in some[rows]] == some[rows].sizes[:, 0].tolist() == [1, 3]
    assert TokenGrids.joined([some[:1], some])[np.int64(3)].dtype == np.float32


@torch.no_grad()
def plain_patches(checkpoint, pictures, taps=(1, 2)):
    """The tiny checkpoints have two layers, and four by four patches."""
    pixels = torch.tensor(np.stack([checkpoint.preprocessing(one) for one in pictures]))
    layers = body_of(checkpoint)[1](pixels, output_hidden_states=True).hidden_states
    tokens = np.stack([layers[at][:, -16:] for at in taps], axis=2)
    tokens = (tokens - tokens.mean(-1, keepdims=True)) / np.sqrt(
        tokens.var(-1, keepdims=True) + 1e-5
    )
    fine = tokens.reshape(-1, 4, 4, 64).repeat(7, axis=1).repeat(7, axis=2)
    return fine.reshape(-1, 7, 4, 7, 4, 64).mean(axis=(2, 4))


@pytest.mark.parametrize(
    ("family", "runtime"),
    [("clip", "torch"), ("siglip", "auto"), ("dinov2_with_registers", "torch"), ("vit", "torch")],
)
def test_patches_are_the_middle_layers_and_leave_the_vector_alone(tiny, pictures, family, runtime):
    encoder = tiny(family, runtime=runtime, cache=False)
    found = encoder.encode(pictures, ["embedding", "patches"])
    assert found.named["patches"].dtype == np.float16
    np.testing.assert_allclose(
        found.named["patches"], plain_patches(encoder.checkpoint, pictures), atol=0.02
    )
    assert np.array_equal(found.vectors, encoder.encode_images(pictures))


def test_one_pass_fills_both_caches_and_a_plain_pass_only_one(tiny, photos, cache, encoded):
    paths, encoder = photos(5), tiny(runtime="onnxruntime")
    assert not encoder.encode(paths[4:]).named
    assert len(list(cache.glob("vectors/*"))) == 1
    fresh, cached = (encoder.encode(paths, ["embedding", "patches"]) for _ in range(2))
    assert np.array_equal(cached.named["patches"], fresh.named["patches"])
    assert np.array_equal(encoder.encode_images(paths), fresh.vectors)
    assert len(encoded) == 6


def test_patches_of_a_deeper_network_come_from_half_and_three_quarters(tiny, pictures, tmp_path):
    folder = tiny_encoders.tiny_dinov2(tmp_path / "deep", num_hidden_layers=12)
    encoder = tiny(backbone=str(folder), runtime="onnxruntime")
    found = encoder.encode(pictures[:1], ["embedding", "patches"]).named["patches"]
    expected = plain_patches(encoder.checkpoint, pictures[:1], taps=(6, 9))
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize(("depth", "error"), [(768, 0.01), (1536, 0.1), (2304, 0.5)])
def test_an_image_takes_50_kb_and_large_channels_do_not_blur_small_ones(tmp_path, depth, error):
    random = np.random.default_rng(0)
    spread = np.exp(random.uniform(-3, 2, depth))
    patches = (spread * (3 + random.normal(size=(7, 7, depth)))).astype(np.float32)
    patches[..., 0] = 1.5
    packed = pack_patches(patches)
    assert np.sqrt(np.mean(((unpack_patches([packed], depth) - patches) / spread) ** 2)) < error
    keys = [f"{number:064}" for number in range(100)]
    VectorCache(tmp_path / "patches", "u1").put(dict.fromkeys(keys, packed))
    VectorCache(tmp_path / "vectors").put(dict.fromkeys(keys, np.ones(depth // 2)))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 100 * 50_000


@torch.no_grad()
def each_patch_alone(checkpoint, picture):
    """What transformers' own modules give when a patch is all that there is to attend to."""
    model, body = body_of(checkpoint)
    result = body(torch.tensor(checkpoint.preprocessing(picture))[None], output_hidden_states=True)
    last, before = (one[0, -16:, None] for one in (result[0], result.hidden_states[-2]))
    if checkpoint.family == "siglip":
        return body.head(last)
    if checkpoint.family == "images":
        return last
    layer = body.encoder.layers[-1]
    offered, _ = layer.self_attn(layer.layer_norm1(before))
    return model.visual_projection(body.post_layernorm(offered))


@pytest.mark.parametrize(
    ("family", "runtime"), [("clip", "auto"), ("siglip", "torch"), ("dinov2", "torch")]
)
def test_a_region_is_its_patch_s_own_embedding(tiny, pictures, family, runtime):
    encoder = tiny(family, runtime=runtime)
    found = encoder.encode(pictures[1:2], ["embedding", "regions"])
    own = unit_rows(each_patch_alone(encoder.checkpoint, pictures[1]).numpy().reshape(1, 4, 4, -1))
    expected = own - own.mean(axis=(1, 2))
    np.testing.assert_allclose(found.named["regions"], expected, atol=0.02)  # A byte a value.
    plain = tiny(family, runtime=runtime, cache=False).encode_images(pictures[1:2])
    assert np.array_equal(found.vectors, plain)
    with_a_new_one = encoder.encode(pictures[:2], ["regions"])
    assert np.array_equal(with_a_new_one.named["regions"][1:], found.named["regions"])
