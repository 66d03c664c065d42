"""Middle-layer features: what they are, that they change nothing else, and what they cost."""

import numpy as np
import pytest
import torch
import transformers

from whytree.encode.cache import VectorCache
from whytree.encode.patches import averaging_matrix, pack, tapped_layers, unpack

BOTH = ["embedding", "patches"]


@torch.no_grad()
def plain_patches(encoder, sources):
    """The tiny checkpoints have two layers, and four by four patches."""
    model = transformers.AutoModel.from_pretrained(encoder.checkpoint.folder)
    body = getattr(model, "vision_model", model)
    pixels = torch.tensor(np.stack([encoder.preprocess(source) for source in sources]))
    layers = body(pixels, output_hidden_states=True).hidden_states
    tokens = np.stack([layers[1][:, -16:], layers[2][:, -16:]], axis=2)
    tokens = (tokens - tokens.mean(-1, keepdims=True)) / np.sqrt(
        tokens.var(-1, keepdims=True) + 1e-5
    )
    fine = tokens.reshape(-1, 4, 4, 64).repeat(7, axis=1).repeat(7, axis=2)
    return fine.reshape(-1, 7, 4, 7, 4, 64).mean(axis=(2, 4))


@pytest.mark.parametrize(
    ("family", "runtime"),
    [("clip", "torch"), ("siglip", "auto"), ("dinov2_with_registers", "torch"), ("vit", "torch")],
)
def test_patches_are_the_middle_layers_and_leave_the_vector_alone(tiny, scenes, family, runtime):
    encoder = tiny(family, runtime=runtime, precision="float32", cache=False)
    found = encoder.encode(scenes, BOTH)
    assert found.named["patches"].dtype == np.float16
    np.testing.assert_allclose(found.named["patches"], plain_patches(encoder, scenes), atol=0.02)
    assert np.array_equal(found.vectors, encoder.encode_images(scenes))
    assert encoder.encode([], BOTH).named["patches"].shape == (0, 7, 7, 64)


def test_one_pass_fills_both_caches_and_a_plain_pass_only_one(tiny, photos, cache, encoded):
    paths = photos(5)
    assert not tiny().encode(paths[4:]).named
    assert len(list(cache.glob("vectors/*"))) == 1
    fresh, cached = (tiny().encode(paths, BOTH) for _ in range(2))
    assert np.array_equal(cached.named["patches"], fresh.named["patches"])
    assert np.array_equal(tiny().encode_images(paths), fresh.vectors)
    assert len(encoded) == 6


def test_the_layers_and_the_grid_of_a_base_model():
    assert tapped_layers(12) == (6, 9)
    tokens = np.arange(196.0).reshape(14, 14)
    expected = tokens.reshape(7, 2, 7, 2).mean(axis=(1, 3))
    assert np.array_equal(averaging_matrix(14, 14) @ tokens.ravel(), expected.ravel())


@pytest.mark.parametrize(("depth", "error"), [(768, 0.01), (1536, 0.1), (2304, 0.5)])
def test_an_image_takes_50_kb_and_large_channels_do_not_blur_small_ones(tmp_path, depth, error):
    random = np.random.default_rng(0)
    spread = np.exp(random.uniform(-3, 2, depth))
    patches = (spread * (3 + random.normal(size=(7, 7, depth)))).astype(np.float32)
    patches[..., 0] = 1.5
    packed = pack(patches)
    assert np.sqrt(np.mean(((unpack(packed, depth) - patches) / spread) ** 2)) < error
    keys = [f"{number:064}" for number in range(100)]
    VectorCache(tmp_path / "patches", "u1").put(dict.fromkeys(keys, packed))
    VectorCache(tmp_path / "vectors").put(dict.fromkeys(keys, np.ones(depth // 2)))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 100 * 50_000
