import numpy as np
import onnx
import onnxruntime
import pytest

from whytree.encode.onnx_tower import image_tower_onnx


@pytest.mark.parametrize("family", ["clip", "siglip", "dinov2"])
def test_onnx_gives_the_same_vectors_at_any_batch_size(tiny, photos, family):
    encoder, paths = tiny(family), photos(7)
    model = image_tower_onnx(encoder)
    onnx.checker.check_model(model)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for batch in (paths[:1], paths):
        pixels = np.stack([encoder.preprocess(path) for path in batch])
        (vectors,) = session.run(["embedding"], {"pixels": pixels})
        np.testing.assert_allclose(vectors, encoder.encode_images(batch), atol=1e-5)
