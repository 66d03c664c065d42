"""Every runtime and family against plain transformers in float32."""

import functools
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from whytree import WhytreeError, WhytreeWarning
from whytree.arrays import unit_rows
from whytree.concepts.builtin import shipped_texts
from whytree.encode.encoder import Encoder
from whytree.encode.runtime import choose_runtime
from whytree.encode.tokens import Tokenizer, canonical
from whytree.settings.encoder import EncoderSettings

PHRASES = ["red", "a long, striped tail with a white tip"]
HAS_OPENVINO = choose_runtime(EncoderSettings(device="cpu")).engine == "openvino"
needs_openvino = pytest.mark.skipif(not HAS_OPENVINO, reason="OpenVINO is used on x86 only")
RUNTIMES = ["torch", "onnxruntime", pytest.param("openvino", marks=needs_openvino)]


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


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("family", ["clip", "siglip", "dinov2"])
def test_float32_equals_transformers(tiny, scenes, family, runtime):
    encoder = tiny(family, runtime=runtime, precision="float32")
    vectors = encoder.encode_images(scenes)
    np.testing.assert_allclose(vectors, plain_images(encoder, scenes), atol=1e-3)
    assert vectors.shape == (3, encoder.width)
    if family != "dinov2":
        expected = plain_texts(encoder, PHRASES)
        np.testing.assert_allclose(encoder.encode_texts(PHRASES), expected, atol=1e-4)


@pytest.mark.parametrize("family", ["dinov2_with_registers", "vit", "swiglu"])
def test_other_encoders_of_images(tiny, scenes, family):
    encoder = tiny(family, precision="float32")
    expected = plain_images(encoder, scenes)
    np.testing.assert_allclose(encoder.encode_images(scenes), expected, atol=1e-3)


def test_bfloat16_on_torch_is_close_but_not_the_same(tiny, scenes):
    full, half = (
        tiny(runtime="torch", precision=one).encode_images(scenes)
        for one in ("float32", "bfloat16")
    )
    assert cosines(full, half).min() > 0.999
    assert not np.array_equal(full, half)


class TestDefaultEncoder:
    @pytest.fixture(scope="class")
    @staticmethod
    def encoder():
        return Encoder(EncoderSettings(cache=False))

    def test_images_agree_with_transformers(self, encoder, scenes):
        found, expected = encoder.encode_images(scenes[1:2]), plain_images(encoder, scenes[1:2])
        assert cosines(found, expected) > 0.9998

    def test_phrases_are_cut_into_the_pieces_that_transformers_gives(self, encoder):
        odd = ["(wet) nose", "a - b", "café 5 µm", "猫 🐈", "?!", "very " * 99]
        phrases = [canonical(text) for text in (*sorted(shipped_texts())[::10], *odd)]
        plain = transformers.AutoTokenizer.from_pretrained(encoder.checkpoint.description)
        expected = plain(phrases, padding="max_length", max_length=64, truncation=True).input_ids
        assert np.array_equal(list(map(Tokenizer(encoder.checkpoint), phrases)), expected)

    def test_phrases_agree_with_transformers(self, encoder):
        assert cosines(encoder.encode_texts(PHRASES), plain_texts(encoder, PHRASES)).min() > 0.999

    def test_a_vector_does_not_depend_on_its_batch(self, encoder, scenes):
        assert np.array_equal(
            encoder.encode_images(scenes[1:])[1:], encoder.encode_images(scenes[2:])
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

    @needs_openvino
    @pytest.mark.manual
    def test_int8_stays_close(self, encoder, shared):
        paths = sorted(Path(shared, "photos/clothing/test").glob("*/*.jpg"))[::6]
        exact = encoder.encode_images(paths)
        for merge_tokens, least in ((False, 0.99), (True, 0.97)):
            settings = EncoderSettings(precision="int8", merge_tokens=merge_tokens, cache=False)
            assert cosines(Encoder(settings).encode_images(paths), exact).mean() > least


@needs_openvino
def test_int8_is_recorded_cached_apart_and_leaves_phrases_alone(tiny, scenes, capfd):
    plain = tiny("siglip", runtime="auto")
    quantised = tiny("siglip", runtime="auto", precision="int8", merge_tokens=True)
    exact, rough = plain.encode_images(scenes), quantised.encode_images(scenes)
    assert cosines(exact, rough).min() > 0.97
    assert not np.array_equal(exact, rough)
    assert np.array_equal(plain.encode_texts(PHRASES), quantised.encode_texts(PHRASES))
    assert capfd.readouterr().out == ""
    assert "dead-leaves" in quantised.record().calibration
    assert plain.record().calibration is None
    assert Encoder.for_record(quantised.record(), EncoderSettings()).record() == quantised.record()


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_case_spacing_and_unicode_form_make_no_difference(tiny, encoded, family):
    vectors = tiny(family).encode_texts(["Striped  Café", "striped cafe\u0301 ", "spotted"])
    assert np.array_equal(vectors[0], vectors[1])
    assert not np.allclose(vectors[0], vectors[2])
    assert len(encoded) == 2


@pytest.mark.parametrize("family", ["clip", "siglip"])
@pytest.mark.parametrize("phrase", ["very " * 199 + "long", " ".join(map(str, range(900, 940)))])
def test_a_long_phrase_is_cut_with_a_warning_even_from_the_cache(tiny, encoded, family, phrase):
    for _ in range(2):
        with pytest.warns(WhytreeWarning, match=f"'{phrase[:20]}.*too long") as caught:
            tiny(family).encode_texts(["short", phrase])
        assert len([one for one in caught if one.category is WhytreeWarning]) == 1
    assert len(encoded) == 2


def test_an_encoder_of_images_refuses_phrases(tiny):
    with pytest.raises(WhytreeError, match="dinov2: encodes images only"):
        tiny("dinov2").encode_texts(["red"])


def test_without_torch_what_needs_it_gives_the_install_line(tiny, scenes, monkeypatch):
    encoder = tiny(runtime="torch")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "whytree.encode.torch_engine", raising=False)
    with pytest.raises(WhytreeError, match=r"pip install '.\[torch\]'"):
        encoder.encode_images(scenes)


def test_nothing_in_gives_no_rows(tiny):
    assert tiny().encode_images([]).shape == tiny().encode_texts([]).shape == (0, 16)


def test_a_bad_image_is_named(tiny, tmp_path):
    with pytest.raises(WhytreeError, match="absent.jpg"):
        tiny().encode_images([tmp_path / "absent.jpg"])


def test_a_loaded_encoder_can_be_sent_to_another_process(tiny, scenes):
    encoder = tiny(cache=False)
    vectors = encoder.encode_images(scenes)
    assert np.array_equal(pickle.loads(pickle.dumps(encoder)).encode_images(scenes), vectors)
