import json
from pathlib import Path

import numpy as np
import pytest
import toy
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from servers import ScriptedServer
from tiny_encoders import tiny_siglip

import whytree


@pytest.fixture(autouse=True)
def answers_folder(tmp_path, monkeypatch):
    """Each test starts with no saved answers, and with none of the developer's own servers."""
    monkeypatch.setattr("whytree.concepts.saved.cache_folder", lambda: tmp_path / "answers")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1", prepend=",")
    return tmp_path / "answers"


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """For tests in which no vector matters."""
    return tiny_siglip(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def shipped():
    """The vectors that come with the package, by text."""
    with np.load(Path(whytree.__file__).parent / "concepts" / "vectors.npz") as file:
        return dict(zip(file["texts"].tolist(), file["vectors"].astype(np.float32), strict=True))


@pytest.fixture(scope="session")
def pictures_of(shipped):
    """The vector of "a photo of a THING" stands in for photos of it."""
    return lambda *things: np.array(
        [shipped[f"a photo of {'an' if thing[0] in 'aeiou' else 'a'} {thing}"] for thing in things]
    )


@pytest.fixture
def encoded(tmp_path):
    """The default encoder's vectors of some texts."""

    def encode(*texts):
        (tmp_path / "texts.json").write_text(json.dumps(texts))
        whytree.embed(texts=tmp_path / "texts.json", output=tmp_path / "texts.npz")
        with np.load(tmp_path / "texts.npz") as file:
            return file["embeddings"]

    return encode


@pytest.fixture
def embeddings(tmp_path):
    """Writes one image of each class. Without a backbone, nodes are named by their classes."""

    def write(classes, vectors=None, backbone=toy.BACKBONE, labels=None):
        vectors = np.eye(len(classes), toy.WIDTH) if vectors is None else np.array(vectors)
        np.savez(
            tmp_path / "images.npz",
            embeddings=vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
            labels=range(len(classes)) if labels is None else labels,
            classes=list(classes),
            ids=[f"{row}.jpg" for row in range(len(vectors))],
            backbone=str(backbone),
        )
        return tmp_path / "images.npz"

    return write


@pytest.fixture
def tiny_images(embeddings, tiny_encoder):
    return embeddings(["cat", "dog"], np.eye(2, 32), tiny_encoder)


@pytest.fixture
def phrase_file(tmp_path):
    """Writes phrases with their vectors, and with the class that each is listed under, if any."""

    def write(texts, vectors, owners=None, backbone=toy.BACKBONE):
        owners = owners or [None] * len(texts)
        classes = sorted(set(owners) - {None})
        np.savez(
            tmp_path / "phrases.npz",
            embeddings=vectors,
            texts=list(texts),
            labels=[classes.index(owner) if owner else -1 for owner in owners],
            classes=np.array(classes, dtype=str),
            backbone=backbone,
        )
        return tmp_path / "phrases.npz"

    return write


@pytest.fixture
def listed(embeddings, tmp_path):
    """What `write_candidates` writes for these sources, by default with no cleaning."""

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
            if isinstance(one, dict):
                return {name: spelled(below) for name, below in one.items()}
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
def server():
    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()


@pytest.fixture
def audit_of_old_model(tmp_path):
    """The command that audits a model of format 1, which names its source but holds no list."""
    folder = Path(__file__).parents[1] / "formats" / "1"

    def command(source, **options):
        with safe_open(folder / "model.whytree", "np") as file:
            header = json.loads(file.metadata()["whytree"])
        header["card"]["settings"]["concepts"] = [source]
        header["card"]["settings"][source] |= options
        model, images = tmp_path / "old.whytree", folder / "images.npz"
        save_file(load_file(folder / "model.whytree"), model, {"whytree": json.dumps(header)})
        return "audit", model, "--train", images, "--test", images, "--resamples", 0

    return command
