"""A plain install, away from the checkout, runs the main job."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.manual, pytest.mark.timeout(1800)]

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs(source, programs, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(programs / "pip", "uninstall", "--yes", "whytree", cwd=tmp_path)
    run(
        programs / "pip", "install", "--constraint", ROOT / "constraints.txt", package, cwd=tmp_path
    )

    assert "Held-out accuracy" in run(programs / "whytree", "demo", "-o", "out", cwd=tmp_path)
    explained = run(
        programs / "whytree", "explain", "out/model.whytree", "out/sample/test/cat", cwd=tmp_path
    )
    assert ": cat (" in explained
    assert (tmp_path / "out" / "report.html").is_file()
    run(programs / "whytree", "export", "out/model.whytree", "-o", "m.onnx", cwd=tmp_path)
    assert (tmp_path / "m.onnx").is_file()
    installed = run(programs / "pip", "list", "--format=freeze", cwd=tmp_path).split()
    assert not {line.partition("==")[0] for line in installed} & {"torch", "transformers", "onnx"}
