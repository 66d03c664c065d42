import pytest
from PIL import Image

from whytree.encode.encoder import Encoder
from whytree.settings.encoder import EncoderSettings


@pytest.fixture
def tiny(checkpoints, cache):
    """Make an encoder from a tiny checkpoint."""

    def make(family="clip", **settings):
        defaults = {"backbone": str(checkpoints[family]), "device": "cpu", "precision": "float32"}
        return Encoder(EncoderSettings(**defaults | settings))

    return make


@pytest.fixture(scope="session")
def pictures(scenes):
    return [Image.open(path).copy() for path in scenes]
