"""From pixels: the manual's script, and the size of the file."""

import json

import numpy as np
import onnx
import pytest
import tiny_encoders
from tiny_encoders import by_the_manual, spotted


def metadata(path):
    return {one.key: json.loads(one.value) for one in onnx.load(path).metadata_props}


def test_the_manual_s_script_gives_the_answers_and_their_boxes(cli, tmp_path):
    for seed in range(32):
        name, colour = [("dent", "magenta"), ("rust", "yellow")][seed % 2]
        spotted(tmp_path / "train" / name / f"{seed}.png", colour, seed)
    (tmp_path / "words.txt").write_text("smooth\nrough\n")
    model, encoder = tmp_path / "model", tiny_encoders.tiny_clip(tmp_path / "encoder")
    options = "--backbone", encoder, "--concepts", tmp_path / "words.txt", "--precision", "float32"
    cli("fit", tmp_path / "train", "-o", model, *options)
    cli("export", model, "-o", tmp_path / "m.onnx", "--coverage", 0.9)
    assert len([line for line in tiny_encoders.manual_script().splitlines() if line]) <= 10

    for seed, colour in enumerate(["magenta", "yellow"], 100):
        photo = spotted(tmp_path / "new.png", colour, seed)
        (told,) = cli("explain", model, photo, "--json", "--coverage", 0.9).json
        ours, about = by_the_manual(tmp_path / "m.onnx", photo), metadata(tmp_path / "m.onnx")
        assert about["classes"][ours["label"]] == told["label"]
        assert ours["probability"] == pytest.approx(told["probability"], abs=0.01)
        for key in "explained", "unfamiliar", "review":
            assert ours[key] == told[key]
        part = f"{told['label']} part 1"
        (expected,) = (r["boxes"] for r in told["path"][0]["reasons"] if r["concept"] == part)
        boxes = np.multiply(ours["boxes"][about["concepts"].index(part)], (160, 120, 160, 120))
        np.testing.assert_allclose(boxes[boxes.any(axis=1)], expected, atol=1.01)
