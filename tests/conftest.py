"""Fixtures for every test."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from whytree.cli.main import main

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Kept between runs, so that the real encoder is converted once. Tests of the cache use their own.
os.environ.setdefault("WHYTREE_CACHE", str(ROOT / "build" / "test-cache"))


@pytest.fixture(scope="session")
def shared():
    """Real photos and embeddings that are not ours to ship, if they lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "embeddings").is_dir():
        pytest.skip("needs the reference data beside the checkout")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit status (0 unless `status=` says so)."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must end in one line of error and exit status 2; return that line."""

    def run(*arguments):
        lines = cli(*arguments, status=2).err.splitlines()
        errors = [line for line in lines if line.startswith("error: ")]
        assert errors == lines[-1:] != []
        return errors[0]

    return run


@pytest.fixture(scope="session")
def toy_files(tmp_path_factory):
    """A folder with `train.npz`, `test.npz` and `concepts.npz` of the world in `toy.py`."""
    import toy

    return toy.write_files(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_model(toy_files):
    """The default method's model of the toy world, as a file."""
    from whytree import ConceptFlowClassifier

    classifier = ConceptFlowClassifier(concepts=toy_files / "concepts.npz", nec=4)
    classifier.fit(toy_files / "train.npz").save(toy_files / "model.whytree")
    return toy_files / "model.whytree"
