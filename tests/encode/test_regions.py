"""Heat maps: what each patch stands for, and where a map lies on the picture."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from whytree.encode.regions import centred
from whytree.tasks.steps import where


@torch.no_grad()
def each_patch_alone(encoder, source):
    """What transformers' own modules give when a patch is all that there is to attend to."""
    model = transformers.AutoModel.from_pretrained(encoder.checkpoint.folder)
    body = getattr(model, "vision_model", model)
    result = body(torch.tensor(encoder.preprocess(source))[None], output_hidden_states=True)
    last, before = (one[0, -16:, None] for one in (result[0], result.hidden_states[-2]))
    if encoder.checkpoint.family == "siglip":
        return body.head(last)
    if encoder.checkpoint.family == "images":
        return last
    layer = body.encoder.layers[-1]
    offered, _ = layer.self_attn(layer.layer_norm1(before))
    return model.visual_projection(body.post_layernorm(offered))


@pytest.mark.parametrize(
    ("family", "runtime"), [("clip", "auto"), ("siglip", "torch"), ("dinov2", "torch")]
)
def test_a_region_is_its_patch_s_own_embedding(tiny, scenes, encoded, family, runtime):
    encoder = tiny(family, runtime=runtime, precision="float32")
    found = encoder.encode(scenes[1:2], ["embedding", "regions"])
    expected = centred(each_patch_alone(encoder, scenes[1]).numpy().reshape(1, 4, 4, -1))
    np.testing.assert_allclose(found.named["regions"], expected, atol=1e-3)
    assert np.array_equal(found.vectors, encoder.encode_images(scenes[1:2]))
    assert len(encoded) == 1


@pytest.mark.parametrize(
    ("family", "size", "shape", "peak"),
    [
        ("siglip", (300, 100), (4, 4), (0, 3)),
        ("clip", (300, 100), (4, 12), (0, 7)),
        ("clip", (100, 200), (8, 4), (2, 3)),
    ],
)
def test_a_map_covers_the_whole_picture_and_is_cold_where_it_was_cropped(
    tiny, family, size, shape, peak
):
    top_right = np.zeros((4, 4))
    top_right[0, 3] = 1
    box = where._visible_share(tiny(family), Image.new("RGB", size))
    heat = where._over_whole_picture(top_right, box)
    assert heat.shape == shape
    assert heat[peak] == heat.sum() == 1


def test_a_long_thin_picture_gets_a_small_map_that_still_has_its_peak(tiny):
    box = where._visible_share(tiny("clip"), Image.new("RGB", (9000, 10)))
    heat = where._over_whole_picture(np.outer([1.0, 0, 0, 0], np.ones(4)), box)
    assert heat.size < 300
    assert heat[0, heat.shape[1] // 2] == 1
