import time
from types import SimpleNamespace

import pytest
from servers import ScriptedServer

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
    """Makes a `SourceContext` from classes, dotted settings and its other fields."""

    def make(classes=("cat", "dog"), settings=(), **fields):
        return SourceContext(classes, real_encoder, updated(Settings(), dict(settings)), **fields)

    return make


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
