"""How pictures and phrases are prepared, now and for a model of an earlier release."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import whytree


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


def test_each_kind_of_deep_value_gets_one_range(cli, checkpoints, cache, deep, encoded, tmp_path):
    deep(1020, "all/1.png")
    deep(1030, "all/2.png")
    for top in (0.5, 2.9):
        ramp = np.linspace(-1, top, 64, dtype=np.float32).reshape(8, 8)
        Image.fromarray(ramp).save(tmp_path / "all" / f"up to {top}.tif")
    Image.new("RGB", (8, 8), "teal").save(tmp_path / "all" / "usual.png")
    (tmp_path / "all" / "void.png").write_bytes(b"")
    options = "--backbone", checkpoints["siglip"], "--set", "encoder.runtime=onnxruntime"
    said = cli("embed", tmp_path / "all", "-o", tmp_path / "all.npz", *options).err
    assert "deep floats are read with -1 as black and 3 as white" in said
    assert "deep integers are read with 0 as black and 4095 as white" in said
    assert len({pixels[:, :, :28].tobytes() for pixels in encoded}) == len(encoded) - 1


def test_an_earlier_model_still_lays_a_white_shape_on_white(vectors, tmp_path):
    paths, shape = [tmp_path / "shape.png", tmp_path / "blank.png"], Image.new("RGBA", (32, 32))
    shape.paste("white", (8, 8, 24, 24))
    shape.save(paths[0])
    Image.new("RGB", (32, 32), "white").save(paths[1])
    assert not np.array_equal(*vectors(paths))
    earlier = whytree.load(Path(__file__).parents[1] / "formats" / "2" / "model.whytree")
    np.testing.assert_allclose(*earlier.predict_proba(paths), atol=1e-6)


@pytest.mark.parametrize(
    ("phrase", "spelling"),
    [
        ("3-5 lobes", "3 5 lobes"),
        ("red/green,blue_ish", "red green blue ish"),
        ("a bird's 1,000 (small) spots.", "a birds 1000 small spots"),
    ],
)
def test_punctuation_that_parts_words_still_parts_them(vectors, phrase, spelling):
    for family, is_same in (("siglip", True), ("clip", False)):  # CLIP reads punctuation.
        pair = (vectors((), family, texts=[one]) for one in (phrase, spelling))
        assert np.array_equal(*pair) == is_same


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
        answers = [whytree.load(model).predict_proba(one) for one in ([later], file)]
        np.testing.assert_allclose(*answers, atol=1e-5)

    cli("embed", later, "-o", file, *encoder)
    assert "read from 0 to 1023, not 0 to 4095" in refused("predict", model, file)
    joined = ["-o", tmp_path / "all.npz", *encoder]
    assert "encoder.levels='[0.0,4095.0]'" in refused(
        "embed", tmp_path / "train.npz", file, *joined
    )
