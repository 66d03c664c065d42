"""Tiny checkpoints, made-up photos, and a count of what really gets encoded."""

import numpy as np
import pytest
import tiny_encoders
from PIL import Image

from whytree.encode.encoder import Encoder
from whytree.encode.quantisation import dead_leaves
from whytree.encode.tower import Tower
from whytree.settings.encoder import EncoderSettings


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return {
        "clip": tiny_encoders.tiny_clip(folder / "clip"),
        "siglip": tiny_encoders.tiny_siglip(folder / "siglip"),
        "swiglu": tiny_encoders.tiny_dinov2(folder / "swiglu", use_swiglu_ffn=True, image_size=56),
        **{
            kind: tiny_encoders.tiny_dinov2(folder / kind, model_type=kind)
            for kind in ("dinov2", "dinov2_with_registers", "vit")
        },
    }


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tiny(checkpoints, cache):
    """Make an encoder from a tiny checkpoint."""

    def make(family="clip", **settings):
        defaults = {"backbone": str(checkpoints[family]), "device": "cpu"}
        return Encoder(EncoderSettings(**defaults | settings))

    return make


@pytest.fixture
def photos(tmp_path):
    """Write different pictures into two class folders, and return their paths in order."""

    def write(count):
        paths = []
        for number in range(count):
            path = tmp_path / "photos" / "ab"[2 * number // count] / f"{number:04}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(number).integers(0, 256, (5, 7, 3), dtype=np.uint8)
            Image.fromarray(pixels).resize((70, 50)).save(path)
            paths.append(path)
        return paths

    return write


@pytest.fixture(scope="session")
def scenes():
    """Detailed pictures in three shapes, none of which int8 is calibrated on."""
    sizes = [(448, 448), (401, 263), (230, 440)]
    return [dead_leaves(100 + seed).crop((0, 0, *size)) for seed, size in enumerate(sizes)]


@pytest.fixture
def encoded(monkeypatch):
    """A list that grows by one for every image or phrase that goes through a network."""
    seen, run = [], Tower._outputs

    def counting(tower, rows):
        seen.extend(rows)
        return run(tower, rows)

    monkeypatch.setattr(Tower, "_outputs", counting)
    return seen
