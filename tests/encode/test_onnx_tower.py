import json

import numpy as np
import onnx
import pytest

from whytree.encode.checkpoint import SMALL_BACKBONE
from whytree.encode.encoder import Encoder
from whytree.encode.libraries import import_onnxruntime
from whytree.encode.onnx_tower import image_tower_onnx


def session_of(model):
    onnx.checker.check_model(model)
    return import_onnxruntime().InferenceSession(model.SerializeToString())


@pytest.mark.parametrize("family", ["clip", "siglip", "dinov2"])
def test_onnx_gives_the_same_features_at_any_batch_size(tiny, photos, family):
    encoder, paths, names = tiny(family, precision="float32"), photos(7), ["embedding", "patches"]
    session = session_of(image_tower_onnx(encoder, names))
    for batch in (paths[:1], paths):
        pixels = np.stack([encoder.preprocess(path) for path in batch])
        vectors, patches = session.run(names, {"pixels": pixels})
        expected = encoder.encode(batch, names)
        np.testing.assert_allclose(vectors, expected.vectors, atol=1e-5)
        # A value halfway between two levels may round either way.
        assert np.mean(np.abs(patches - expected.named["patches"]) < 2e-3) > 0.995


@pytest.mark.parametrize("family", ["siglip", "dinov2_with_registers"])
def test_onnx_gives_the_same_tokens_at_any_size(tiny, scenes, family):
    encoder = tiny(family, precision="float32")
    name = encoder.token_name(2, scale=1)
    model = image_tower_onnx(encoder, [name])
    assert json.loads(model.metadata_props[0].value).items() >= {"scale": 1, "patch": 8}.items()
    session = session_of(model)
    for size in [(8, 8), (80, 48), (400, 264), (528, 40)]:
        pictures = [scene.resize(size) for scene in scenes[:2]]
        pixels = np.stack([encoder.preprocess(one, name) for one in pictures])
        (found,) = session.run([name], {"picture": pixels})
        expected = list(encoder.encode(pictures, [name]).named[name])
        assert np.mean(np.abs(found - expected) < 1e-4) > 0.995


def test_six_layers_of_the_small_encoder_weigh_under_50_mb():
    name = Encoder().token_name(6, size=224, backbone=SMALL_BACKBONE)
    assert image_tower_onnx(Encoder(), [name]).ByteSize() < 50e6
