"""From pixels: the manual's script, the features, and the size of the file."""

import ast
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tiny_encoders
from PIL import Image, ImageDraw

from whytree.encode.checkpoint import DEFAULT_BACKBONE, SMALL_BACKBONE
from whytree.encode.encoder import Encoder
from whytree.encode.onnx_file import serialised
from whytree.encode.quantisation import dead_leaves
from whytree.model.bank import Bank
from whytree.model.file import load_model, save_model
from whytree.model.kinds.parts import Parts, Support
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.settings.encoder import EncoderSettings
from whytree.views.onnx.features import encoding_graph

MANUAL = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
(SCRIPT,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


def by_the_manual(exported, photo):
    alone = "import sys; sys.modules['whytree'] = None\n"
    command = [sys.executable, "-c", alone + SCRIPT, exported, photo]
    return ast.literal_eval(subprocess.check_output(command, text=True))


def spotted(path, colour, seed):
    random = np.random.default_rng(seed)
    mottle = Image.fromarray(random.integers(60, 200, (9, 12), dtype=np.uint8))
    picture = mottle.resize((160, 120), Image.Resampling.BICUBIC).convert("RGB")
    x, y = random.integers(20, 100, 2).tolist()
    ImageDraw.Draw(picture).rectangle((x - 6, y - 6, x + 6, y + 6), colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    return path


def test_the_manual_s_script_gives_the_answers_and_their_boxes(cli, tmp_path):
    for seed in range(32):
        name, colour = [("dent", "magenta"), ("rust", "yellow")][seed % 2]
        spotted(tmp_path / "train" / name / f"{seed}.png", colour, seed)
    (tmp_path / "words.txt").write_text("smooth\nrough\n")
    model, encoder = tmp_path / "model", tiny_encoders.tiny_clip(tmp_path / "encoder")
    options = "--backbone", encoder, "--concepts", tmp_path / "words.txt", "--precision", "float32"
    cli("fit", tmp_path / "train", "-o", model, *options)
    cli("export", model, "-o", tmp_path / "m.onnx", "--coverage", 0.9)
    assert len([line for line in SCRIPT.splitlines() if line]) <= 10

    for seed, colour in enumerate(["magenta", "yellow"], 100):
        photo = spotted(tmp_path / "new.png", colour, seed)
        (told,) = cli("explain", model, photo, "--json", "--coverage", 0.9).json
        ours, fitted = by_the_manual(tmp_path / "m.onnx", photo), load_model(model)
        assert fitted.classes[ours["label"]] == told["label"]
        assert ours["probability"] == pytest.approx(told["probability"], abs=0.01)
        for key in "explained", "unfamiliar", "review":
            assert ours[key] == told[key]
        part = f"{told['label']} part 1"
        (expected,) = (r["boxes"] for r in told["path"][0]["reasons"] if r["concept"] == part)
        boxes = np.multiply(ours["boxes"][fitted.concepts.index(part)], (160, 120, 160, 120))
        np.testing.assert_allclose(boxes[boxes.any(axis=1)], expected, atol=1.01)


@pytest.mark.parametrize("family", ["siglip", "dinov2"])
def test_the_features_are_the_encoder_s_in_any_batch_and_at_any_scale(tmp_path, family):
    folder = getattr(tiny_encoders, f"tiny_{family}")(tmp_path)
    encoder = Encoder(EncoderSettings(backbone=str(folder), precision="float32", cache=False))
    tokens = encoder.token_name(2, scale=1), encoder.token_name(1, size=40)
    names = ["embedding", "patches", *tokens, f"colours:{tokens[1]}"]
    content = serialised(encoding_graph(encoder, names)[0])
    onnx.checker.check_model(content)
    session = onnxruntime.InferenceSession(content)
    sources = {"pixels": "embedding", "picture": tokens[1], "picture2": tokens[0]}
    for count, size in (1, (8, 8)), (2, (400, 264)), (1, (528, 40)):
        pictures = [dead_leaves(seed).resize(size) for seed in range(count)]
        inputs = {
            source: np.stack([encoder.preprocess(one, name) for one in pictures])
            for source, name in sources.items()
        }
        vectors, *others = session.run(names, inputs)
        expected = encoder.encode(pictures, names)
        np.testing.assert_allclose(vectors, expected.vectors, atol=1e-3)
        for name, found in zip(names[1:], others, strict=True):
            # A value near the middle between two levels may round either way.
            assert np.mean(abs(found - list(expected.named[name])) < 3e-3) > 0.95


@pytest.mark.parametrize("backbone", [DEFAULT_BACKBONE, SMALL_BACKBONE])
def test_a_model_that_needs_only_the_small_encoder_weighs_under_50_mb(cli, tmp_path, backbone):
    encoder, random = Encoder(EncoderSettings(backbone=backbone)), np.random.default_rng(0)
    name = encoder.token_name(6, size=224, backbone=SMALL_BACKBONE)
    weights = random.normal(0, 0.02, (384, 1)).astype(np.float32)
    parts = Parts(
        ("a spot",), name, weights, *np.float32([[0], [-1]]), (Support(1, 1, 1, 0, 1, ()),)
    )
    node = Node.build(parts.names, [[1, 0], [0, 1]], unnamed=[0], scaler="gated")
    bank = Bank((parts,), np.eye(1, encoder.width, dtype=np.float32))
    model, path = Model.build("ab", Tree.flat(2), bank, [node]), tmp_path / "model"
    save_model(replace(model, encoder=encoder.record()), path)

    said = cli("export", path, "--reasons-only", "-o", tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 50e6
    photo = spotted(tmp_path / "new.png", "yellow", 0)
    ours = by_the_manual(tmp_path / "m.onnx", photo)
    (row,) = cli("predict", path, photo, "--reasons-only", "--scores", "--json").json
    assert ours["concept_scores"] == pytest.approx([row["scores"]["a spot"]], abs=0.01)
    assert ("unfamiliar" in ours) == ("left out" not in said.err) == (backbone == SMALL_BACKBONE)
