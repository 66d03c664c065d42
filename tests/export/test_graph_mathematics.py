"""The graph's features and boxes against NumPy's, and models whose parts are set by hand."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import tiny_encoders
from scipy.ndimage import gaussian_filter
from tiny_encoders import by_the_manual, spotted

from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder
from whytree.encode.features.names import USUAL_TOKENS
from whytree.encode.networks.onnx_file import serialised
from whytree.model.bank import Bank
from whytree.model.file import save_model
from whytree.model.kinds.parts import Parts, Support
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree
from whytree.settings.encoder import EncoderSettings
from whytree.views.onnx.features import encoding_graph


def pixels_for(tokens, picture):
    image, _ = tokens.read(picture)
    return tokens.checkpoint.preprocessing.pixels(image, image.size, (0, 0, *image.size))


@pytest.mark.parametrize("family", ["siglip", "dinov2"])
def test_the_features_are_the_encoder_s_in_any_batch_and_at_any_scale(tmp_path, family):
    folder = getattr(tiny_encoders, f"tiny_{family}")(tmp_path)
    encoder = Encoder(EncoderSettings(backbone=str(folder), precision="float32", cache=False))
    own, small = "tokens:layer=2:scale=1.0", "tokens:layer=1:size=40"
    names = ["embedding", "patches", own, small, f"colours:{small}"]
    whole, at_own_scale, made_small, _ = encoder.passes(names)
    content = serialised(encoding_graph(encoder, names)[0])
    onnx.checker.check_model(content)
    session = onnxruntime.InferenceSession(content)
    for count, size in (1, (8, 8)), (2, (400, 264)), (1, (528, 40)):
        pictures = [tiny_encoders.scene(seed, size) for seed in range(count)]
        inputs = {
            "pixels": np.stack([whole.read(one) for one in pictures]),
            "picture": np.stack([pixels_for(made_small, one) for one in pictures]),
            "picture2": np.stack([pixels_for(at_own_scale, one) for one in pictures]),
        }
        vectors, *others = session.run(names, inputs)
        expected = encoder.encode(pictures, names)
        np.testing.assert_allclose(vectors, expected.vectors, atol=1e-3)
        for name, found in zip(names[1:], others, strict=True):
            # A value near the middle between two levels may round either way.
            assert np.mean(abs(found - list(expected.named[name])) < 3e-3) > 0.95


@pytest.mark.parametrize("backbone", [DEFAULT_BACKBONE, USUAL_TOKENS.backbone])
def test_a_model_that_needs_only_the_small_encoder_weighs_under_50_mb(cli, tmp_path, backbone):
    encoder, random = Encoder(EncoderSettings(backbone=backbone)), np.random.default_rng(0)
    name = str(USUAL_TOKENS)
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
    assert (
        ("unfamiliar" in ours)
        == ("left out" not in said.err)
        == (backbone == USUAL_TOKENS.backbone)
    )


def test_boxes_follow_places_of_any_shape_on_grids_of_any_size(cli, tmp_path):
    """Each part reads one channel, so that the tokens are its logits."""
    support, shapes = (Support(1.0, 1, 1, 0, 1, ()),) * 2, {"ab": (23, 31), "cd": (1, 9)}
    blocks = [
        Parts(
            tuple(names),
            f"tokens:layer={at + 1}:size=9",
            np.eye(2, dtype=np.float32),
            np.zeros(2, np.float32),
            np.float32([-0.4, -1.6]),
            support,
        )
        for at, names in enumerate(shapes)
    ]
    node = Node.build("dcab", np.eye(4), scaler="gated")
    bank = Bank(tuple(blocks), np.zeros((0, 2), np.float32))
    save_model(Model.build("wxyz", Tree.flat(4), bank, [node]), tmp_path / "model")
    cli("export", tmp_path / "model", "--head-only", "-o", tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")

    random, size, counts = np.random.default_rng(0), (3100, 2300), set()
    inputs = {"embedding": np.ones((30, 2), np.float32)}
    for block, shape in zip(blocks, shapes.values(), strict=True):
        noise = gaussian_filter(random.normal(size=(30, *shape, 2)), (0, 1, 1, 0))
        levels = np.linspace(-5, 0, 30)[:, None, None, None]
        inputs[block.feature] = np.float32(noise / noise.std() + levels)
    found = session.run(["boxes"], inputs)[0] * np.tile(size, 2)
    for block in blocks:
        grids = {block.feature: TokenGrids.of(inputs[block.feature], [size] * 30)}
        for ours, theirs in zip(
            found, block.boxes(Features(inputs["embedding"], grids)), strict=True
        ):
            for name, expected in zip(block.names, theirs, strict=True):
                boxes = ours[node.concepts.index(name)]
                np.testing.assert_allclose(
                    boxes[: len(expected)], np.reshape(expected, (-1, 4)), atol=1.01
                )
                assert not boxes[len(expected) :].any()
                counts.add(len(expected))
    assert {0, 1, 2, 5} <= counts
    assert not session.run(["boxes"], {name: one[:1] for name, one in inputs.items()})[0].any()
