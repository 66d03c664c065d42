"""Tiny checkpoints, made-up photos, and a count of what really gets encoded."""

import json
import platform
import sys

import numpy as np
import pytest
import tiny_encoders
from PIL import Image

import whytree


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
def vectors(checkpoints, cache, tmp_path):
    """What `whytree.embed` writes of some files or phrases.

    `backbone` may name a tiny checkpoint. The runtime is the one that `encoded` watches.
    """

    def embed(inputs=(), backbone="clip", *, texts=None, **settings):
        if texts is not None:
            (tmp_path / "phrases.json").write_text(json.dumps(texts))
        whytree.embed(
            inputs,
            texts=texts and tmp_path / "phrases.json",
            output=tmp_path / "vectors.npz",
            backbone=checkpoints.get(backbone, backbone),
            settings={"encoder": {"device": "cpu", "runtime": "onnxruntime"} | settings},
        )
        with np.load(tmp_path / "vectors.npz") as file:
            return file["embeddings"]

    return embed


@pytest.fixture
def fit(cli, checkpoints, cache, photos, tmp_path):
    """Fit a probe on a few photos, and return the model's file."""

    def run(backbone, *flags):
        photos(4)
        model, backbone = tmp_path / "m.whytree", checkpoints.get(backbone, backbone)
        quick = "--method", "probe", "--set", "holdout.enabled=false"
        cli("fit", tmp_path / "photos", "-o", model, "--backbone", backbone, *quick, *flags)
        return model

    return run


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
def scenes(tmp_path_factory):
    """The files of detailed pictures in three shapes."""
    folder = tmp_path_factory.mktemp("scenes")
    for seed, size in enumerate([(448, 448), (401, 263), (230, 440)]):
        tiny_encoders.scene(100 + seed, size).save(folder / f"{seed}.png")
    return sorted(folder.iterdir())


@pytest.fixture
def encoded(monkeypatch):
    return tiny_encoders.watch_networks(monkeypatch)


@pytest.fixture(scope="session")
def x86():
    if platform.machine().lower() not in ("x86_64", "amd64") or sys.platform == "darwin":
        pytest.skip("OpenVINO is used on x86 only")
