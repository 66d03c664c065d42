"""Every runtime and family against plain transformers in float32."""

import functools
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import whytree
from whytree.arrays import unit_rows
from whytree.encode.checkpoints.finding import _described
from whytree.encode.checkpoints.tokenizer import Tokenizer, canonical
from whytree.encode.encoder import Encoder
from whytree.settings.encoder import EncoderSettings

PHRASES = ["red", "a long, striped tail with a white tip"]


@functools.lru_cache(maxsize=1)
def plain_model(folder):
    return transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)


@torch.no_grad()
def plain_images(encoder, images):
    folder = encoder.checkpoint.folder
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    model = plain_model(folder)
    pixels = processor(images=images, return_tensors="pt")
    if not encoder.reads_text:
        return unit_rows(model(**pixels).last_hidden_state[:, 0].numpy())
    return unit_rows(model.get_image_features(**pixels).pooler_output.numpy())


@torch.no_grad()
def plain_texts(encoder, texts):
    folder = encoder.checkpoint.folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    fixed = {"padding": "max_length", "max_length": 64}
    padding = fixed if encoder.checkpoint.family == "siglip" else {"padding": True}
    tokens = tokenizer(texts, return_tensors="pt", **padding)
    return unit_rows(plain_model(folder).get_text_features(**tokens).pooler_output.numpy())


def cosines(first, second):
    return (first * second).sum(axis=1)


@pytest.mark.parametrize("runtime", ["torch", "onnxruntime", "auto"])
@pytest.mark.parametrize("family", ["clip", "siglip", "dinov2"])
def test_float32_equals_transformers(tiny, pictures, family, runtime):
    encoder = tiny(family, runtime=runtime)
    vectors = encoder.encode_images(pictures)
    np.testing.assert_allclose(vectors, plain_images(encoder, pictures), atol=1e-3)
    assert vectors.shape == (3, encoder.width)
    if family != "dinov2":
        expected = plain_texts(encoder, PHRASES)
        np.testing.assert_allclose(encoder.encode_texts(PHRASES), expected, atol=1e-4)


@pytest.mark.parametrize("family", ["dinov2_with_registers", "vit", "swiglu"])
def test_other_encoders_of_images(tiny, pictures, family):
    encoder = tiny(family)
    expected = plain_images(encoder, pictures)
    np.testing.assert_allclose(encoder.encode_images(pictures), expected, atol=1e-3)


def test_bfloat16_on_torch_is_close_but_not_the_same(tiny, pictures):
    full, half = (
        tiny(runtime="torch", precision=one).encode_images(pictures)
        for one in ("float32", "bfloat16")
    )
    assert cosines(full, half).min() > 0.999
    assert not np.array_equal(full, half)


class TestDefaultEncoder:
    @pytest.fixture(scope="class")
    @staticmethod
    def encoder():
        return Encoder(EncoderSettings(cache=False))

    def test_what_is_written_out_about_it_matches_its_files(self, encoder):
        default = encoder.checkpoint
        found = _described(default.name, default.folder, default.revision)
        assert (found.preprocessing, found.drops_punctuation) == (default.preprocessing, True)
        assert found.logit_scale == pytest.approx(default.logit_scale)
        for side in ("images", "texts"):
            assert default.config(side).items() <= found.config(side).items()

    def test_images_agree_with_transformers(self, encoder, pictures):
        found, expected = encoder.encode_images(pictures[1:2]), plain_images(encoder, pictures[1:2])
        assert cosines(found, expected) > 0.9998

    def test_phrases_are_cut_into_the_pieces_that_transformers_gives(self, encoder):
        odd = ["(wet) nose", "a - b", "café 5 µm", "猫 🐈", "?!", "very " * 99]
        shipped = np.load(Path(whytree.__file__).parent / "concepts" / "vectors.npz")["texts"]
        phrases = [canonical(text) for text in (*shipped.tolist()[::10], *odd)]
        plain = transformers.AutoTokenizer.from_pretrained(encoder.checkpoint.description)
        expected = plain(phrases, padding="max_length", max_length=64, truncation=True).input_ids
        assert np.array_equal(list(map(Tokenizer(encoder.checkpoint), phrases)), expected)

    def test_phrases_agree_with_transformers(self, encoder):
        assert cosines(encoder.encode_texts(PHRASES), plain_texts(encoder, PHRASES)).min() > 0.999

    def test_a_vector_does_not_depend_on_its_batch(self, encoder, pictures):
        assert np.array_equal(
            encoder.encode_images(pictures[1:])[1:], encoder.encode_images(pictures[2:])
        )
        assert np.array_equal(encoder.encode_texts(PHRASES)[:1], encoder.encode_texts(["red"]))

    def test_a_phrase_keeps_its_vector_across_dependency_versions(self, encoder):
        """These values come from transformers 5.27 in float32."""
        expected = [-0.0053, 0.032, 0.0096, -0.0078, -0.0123, -0.0051, 0.0274, 0.0075]
        np.testing.assert_allclose(encoder.encode_texts(["red"])[0, :8], expected, atol=1.5e-3)

    def test_a_large_jpeg_decoded_small_agrees_with_transformers(self, encoder, shared, tmp_path):
        photo = Image.open(min(Path(shared, "photos/clothing/test").glob("*/*.jpg")))
        photo.resize((3000, 4000)).save(tmp_path / "large.jpg", quality=92)
        expected = plain_images(encoder, [Image.open(tmp_path / "large.jpg")])
        assert cosines(encoder.encode_images([tmp_path / "large.jpg"]), expected) > 0.999

    @pytest.mark.manual
    def test_int8_stays_close(self, x86, encoder, shared):
        paths = sorted(Path(shared, "photos/clothing/test").glob("*/*.jpg"))[::6]
        exact = encoder.encode_images(paths)
        for merge_tokens, least in ((False, 0.99), (True, 0.97)):
            settings = EncoderSettings(precision="int8", merge_tokens=merge_tokens, cache=False)
            assert cosines(Encoder(settings).encode_images(paths), exact).mean() > least


def test_the_logit_scale_is_the_checkpoint_s(tiny):
    assert tiny().logit_scale == pytest.approx(1 / 0.07, rel=1e-3)


def test_nothing_in_gives_no_rows(tiny):
    assert tiny().encode_images([]).shape == tiny().encode_texts([]).shape == (0, 16)
    assert tiny().encode([], ["patches"]).named["patches"].shape == (0, 7, 7, 64)
