"""What each patch stands for, and where that lies in the picture."""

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
    np.testing.assert_allclose(found.named["regions"], expected, atol=0.02)  # A byte a value.
    assert np.array_equal(found.vectors, encoder.encode_images(scenes[1:2]))
    assert len(encoded) == 1
    with_a_new_one = encoder.encode(scenes[:2], ["regions"])
    assert np.array_equal(with_a_new_one.named["regions"][1:], found.named["regions"])
    assert len(encoded) == 2


def test_boxes_lie_in_what_the_encoder_saw_and_never_on_a_blank():
    heat, shown = np.zeros((4, 4)), Image.effect_noise((100, 100), 60).convert("RGB")
    heat[0, 3], heat[3, 0] = 1, 5
    shown.paste("white", (0, 50, 50, 100))
    assert where._proposal(heat, shown, np.array([100, 0, 200, 100])) == [(162, 0, 200, 38)]
