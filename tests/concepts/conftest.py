import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
import toy
from servers import ScriptedServer

import whytree
from whytree.concepts.context import SourceContext
from whytree.encode.encoder import Encoder
from whytree.settings import Settings
from whytree.settings.parsing import updated


@pytest.fixture(autouse=True)
def answers_folder(tmp_path, monkeypatch):
    """Each test starts with no saved answers, and with none of the developer's own servers."""
    monkeypatch.setattr("whytree.concepts.saved.cache_folder", lambda: tmp_path / "answers")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1", prepend=",")
    return tmp_path / "answers"


@pytest.fixture(scope="session")
def real_encoder():
    return Encoder()


@pytest.fixture
def context(real_encoder):
    """Makes a `SourceContext`, for what no command shows, such as an offline refit."""

    def make(classes=("cat", "dog"), settings=(), **fields):
        return SourceContext(classes, real_encoder, updated(Settings(), dict(settings)), **fields)

    return make


@pytest.fixture
def embeddings(tmp_path):
    """Writes one image of each class. Without a backbone, nodes are named by their classes."""

    def write(classes, vectors=None, backbone=toy.BACKBONE):
        vectors = np.eye(len(classes), toy.WIDTH) if vectors is None else np.array(vectors)
        images = toy.image_set(vectors, range(len(classes)), classes, backbone=backbone)
        (tmp_path / "images.npz").unlink(missing_ok=True)
        return toy.written(tmp_path / "images.npz", images)

    return write


@pytest.fixture
def listed(embeddings, tmp_path):
    """What `write_candidates` writes for these sources, with no cleaning."""

    def write(sources, classes=("cat", "dog"), settings=(), data=None):
        settings = {"cleaning.class_names": False, "cleaning.similarity": None, **dict(settings)}
        (output := tmp_path / "listed.json").unlink(missing_ok=True)
        data = data or embeddings(classes)
        whytree.write_candidates(data, output=output, source=sources, settings=settings)
        return json.loads(output.read_text(encoding="utf-8"))

    return write


@pytest.fixture
def node_names(embeddings, tmp_path):
    """The names that a fit gives to the nodes of a tree, which is lists of the classes' numbers."""

    def fit(nested, classes, vectors=None, settings=(), backbone=toy.BACKBONE):
        def spelled(one):
            return classes[one] if isinstance(one, int) else list(map(spelled, one))

        (tmp_path / "tree.json").write_text(json.dumps(spelled(nested)))
        settings = {
            "hierarchy.taxonomy": tmp_path / "tree.json",
            "holdout.enabled": False,
            **dict(settings),
        }
        classifier = whytree.ConceptFlowClassifier("nbdt", settings=settings)
        classifier.fit(embeddings(classes, vectors, backbone))
        return tuple(node["name"] for node in classifier.to_dict()["nodes"])

    return fit


@pytest.fixture
def waits(monkeypatch):
    """The seconds that ConceptNet's client would have slept."""
    asked = []
    clock = SimpleNamespace(sleep=asked.append, time=time.time, monotonic=lambda: 1000.0)
    for module in ("whytree.concepts.conceptnet", "urllib3.util.retry"):
        monkeypatch.setattr(f"{module}.time", clock)
    return asked


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()
