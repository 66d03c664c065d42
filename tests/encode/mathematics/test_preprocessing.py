import json

import numpy as np
import pytest
import transformers
from PIL import Image

from whytree.data.preparation import FIRST
from whytree.encode.checkpoints.preprocessing import Preprocessing
from whytree.encode.encoder import Encoder

PROCESSORS = {
    "clip": ("CLIPImageProcessorPil", {}),
    "siglip": ("SiglipImageProcessorPil", {}),
    "oblong": ("SiglipImageProcessorPil", {"size": {"height": 64, "width": 96}, "resample": 2}),
    "dinov2": ("BitImageProcessorPil", {"size": {"shortest_edge": 256}}),
    "raw": ("ViTImageProcessorPil", {"do_normalize": False}),
}


def stripes(width, height):
    columns, rows = np.meshgrid(np.arange(width), np.arange(height))
    channels = [columns % 3 * 127, rows % 7 * 40, (columns + rows) % 256]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


@pytest.mark.parametrize("size", [(224, 224), (1501, 700), (333, 1000), (20, 31)])
@pytest.mark.parametrize("kind", PROCESSORS)
def test_pixels_equal_those_of_transformers(kind, size):
    name, options = PROCESSORS[kind]
    processor = getattr(transformers, name)(**options)
    ours = Preprocessing.from_config(json.loads(processor.to_json_string()), "vit")
    expected = processor(images=stripes(*size), return_tensors="np")["pixel_values"][0]
    levels = np.abs(ours(stripes(*size)) - expected) * min(ours.std) * 255
    assert ours.shape == expected.shape
    # Resizing only the cropped part rounds a few pixels the other way.
    assert levels.max() < (2.1 if ours.crop else 0.01)
    assert levels.mean() < 0.05


@pytest.mark.parametrize(
    ("maker", "model_type"),
    [("ViT", "vit"), ("CLIP", "clip"), ("Siglip", "siglip"), ("Bit", "dinov2_with_registers")],
)
def test_what_a_configuration_omits_is_what_transformers_assumes(maker, model_type):
    whole = json.loads(getattr(transformers, f"{maker}ImageProcessorPil")().to_json_string())
    expected = Preprocessing.from_config(whole, model_type)
    assert expected.resample == ("bilinear" if maker == "ViT" else "bicubic")
    assert Preprocessing.from_config({}, model_type) == expected
    named = {"feature_extractor_type": f"{maker}FeatureExtractor"}
    assert Preprocessing.from_config(named, "dinov2") == expected


def test_older_configurations_give_sizes_as_numbers():
    config = {"size": 224, "crop_size": 224, "image_mean": 0.5, "image_std": 0.5}
    assert Preprocessing.from_config(config, "clip").resize == 224
    assert Preprocessing.from_config(config, "siglip").resize == (224, 224)


def test_a_long_thin_image_is_cropped_without_being_blown_up():
    crop = Preprocessing(224, (224, 224), "bicubic", 1, (0,) * 3, (1,) * 3)
    ribbon = Image.new("RGB", (60_000, 1), "black")
    ribbon.paste("white", (29_000, 0, 31_000, 1))
    assert (crop(ribbon) == 255).all()


def test_the_description_survives_json(tiny):
    description = tiny().record().preprocessing
    assert json.loads(json.dumps(description)) == description
    assert description["crop"] == [32, 32]


def test_the_first_preparation_joins_words_across_punctuation(tiny):
    earlier = Encoder(tiny("siglip").settings, preparation=FIRST)
    assert np.array_equal(*earlier.encode_texts(["3-5 red/green", "35 redgreen"]))


def test_only_pictures_that_a_new_preparation_changes_are_encoded_again(
    tiny, photos, encoded, tmp_path
):
    ramp = np.tile(np.linspace(0, 1020, 32), (32, 1)).astype(np.uint16)
    Image.fromarray(ramp).save(tmp_path / "deep.png")
    changed, same = [tmp_path / "deep.png", ramp + 1], photos(1)
    for colour, sources in (("white", changed), ("red", same)):
        picture = Image.new("RGBA", (32, 32))
        picture.paste(colour, (8, 8, 24, 24))
        sources.append(tmp_path / f"{colour}.png")
        picture.save(sources[-1])
    encoder = tiny(runtime="onnxruntime")
    old = Encoder(encoder.settings, preparation=FIRST).encode_images(changed + same)
    new = encoder.ranged_on([ramp + 10]).encode_images(changed + same)
    assert len(encoded) == 5 + 3
    assert (old != new).any(axis=1).tolist() == [True] * 3 + [False] * 2
