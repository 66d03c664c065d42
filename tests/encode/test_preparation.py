"""How pictures and phrases are prepared, now and for a model of an earlier release."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import whytree
from whytree.data.preparation import FIRST, Preparation
from whytree.encode.encoder import Encoder
from whytree.model.file import load_model


@pytest.fixture
def deep(tmp_path):
    """Write the same 16-bit ramp, with a bright end that peaks at that value."""

    def write(peak, name=None):
        values = np.tile(np.linspace(0, 1000, 32), (32, 1)).astype(np.uint16)
        values[:, -1] = peak
        path = tmp_path / (name or f"{peak}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(path)
        return path

    return write


def earlier(encoder):
    return Encoder.for_record(replace(encoder.record(), preparation=FIRST), encoder.settings)


def test_a_stored_model_has_the_first_preparation():
    model = load_model(Path(__file__).parents[1] / "formats" / "2" / "model.whytree")
    assert model.encoder.preparation == FIRST


def test_each_kind_of_deep_value_gets_one_range(tiny, deep, scenes, tmp_path):
    floats = [np.linspace(-1, top, 64).reshape(8, 8) for top in (0.5, 2.9)]
    sources = [deep(1020), deep(1030), *floats, scenes[0], tmp_path / "absent.png"]
    encoder = tiny().ranged_on(sources)
    assert encoder.preparation.levels == (("floats", -1, 3), ("integers", 0, 4095))
    first, second = (encoder.preprocess(source)[:, :, :28] for source in sources[:2])
    assert np.array_equal(first, second)


def test_only_pictures_that_are_prepared_anew_are_encoded_again(tiny, photos, deep, encoded):
    changed = [deep(1020), np.asarray(Image.open(deep(1021)))]
    same = photos(1)
    for colour, sources in (("white", changed), ("red", same)):
        picture = Image.new("RGBA", (32, 32))
        picture.paste(colour, (8, 8, 24, 24))
        sources.append(same[0].with_name(f"{colour}.png"))
        picture.save(sources[-1])
    old = earlier(tiny()).encode_images(changed + same)
    new = tiny().ranged_on([deep(1030)]).encode_images(changed + same)
    assert len(encoded) == 5 + 3
    assert (old != new).any(axis=1).tolist() == [True] * 3 + [False] * 2
    blank = Image.new("RGB", (32, 32), "white")
    assert np.array_equal(old[2:3], tiny().encode_images([blank]))


@pytest.mark.parametrize(
    ("phrase", "now", "before"),
    [
        ("3-5 lobes", "3 5 lobes", "35 lobes"),
        ("red/green,blue_ish", "red green blue ish", "redgreenblueish"),
        ("a bird's 1,000 (small) spots.", *["a birds 1000 small spots"] * 2),
    ],
)
def test_punctuation_that_parts_words_still_parts_them(tiny, phrase, now, before):
    for encoder, spelling in ((earlier(tiny("siglip")), before), (tiny("siglip"), now)):
        assert np.array_equal(*encoder.encode_texts([phrase, spelling]))
    assert tiny("clip").spelling(phrase) == phrase


def test_a_model_reads_every_later_picture_with_the_range_of_its_training_set(
    cli, refused, deep, checkpoints, cache, tmp_path
):
    for peak in range(4):
        deep(1010 + peak, f"train/dim/{peak}.png")
        deep(3000 + 300 * peak, f"train/bright/{peak}.png")
    later, model, file = deep(1020), tmp_path / "m.whytree", tmp_path / "later.npz"
    encoder = ["--backbone", checkpoints["dinov2"]]
    cli("embed", tmp_path / "train", "-o", tmp_path / "train.npz", *encoder)
    cli("embed", later, "-o", file, *encoder, "--set", "encoder.levels=[0,4095]")
    for data in ("train", "train.npz"):
        cli("fit", tmp_path / data, "-o", model, "--method", "probe", *encoder)
        assert load_model(model).encoder.preparation == Preparation(2, (("integers", 0, 4095),))
        answers = [whytree.load(model).predict_proba(one) for one in ([later], file)]
        np.testing.assert_allclose(*answers, atol=1e-5)

    cli("embed", later, "-o", file, *encoder)
    assert "read from 0 to 1023, not 0 to 4095" in refused("predict", model, file)
    joined = ["-o", tmp_path / "all.npz", *encoder]
    assert "encoder.levels='[0.0,4095.0]'" in refused(
        "embed", tmp_path / "train.npz", file, *joined
    )
