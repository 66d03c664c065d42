"""The manual says what the product does today."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import by_hand
import numpy as np
import onnxruntime
import pytest
from releases import surface

import whytree

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = surface.flags()


def flags_of(command):
    return set(COMMANDS[command]["flags"])


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("writer", ["settings_page.py", "python_page.py"])
def test_a_generated_page_is_current(writer):
    script = runpy.run_path(str(ROOT / "scripts" / writer))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run: make docs"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_flag(command):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    wanted = {flag for flag in flags_of(command) if flag.startswith("--")} - {"--output"}
    assert f"`{command}" in reference
    assert wanted <= set(re.findall(r"--[a-z-]+", reference))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_settings_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), (target, anchor)
    for command, rest in re.findall(r"(?:^ *|\$ |`)whytree ([a-z]+) ([^`\n]*)", text, re.MULTILINE):
        if command in COMMANDS:
            assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= flags_of(command) | {"--help"}, (
                rest
            )
    settings = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    for key in re.findall(r"--set ([a-z_]+\.[a-z_0-9]+)=", text):
        assert f"`{key}`" in settings, key


def python_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_architectures_method_and_kind_work_as_single_files(tmp_path, toy_files):
    package = shutil.copytree(Path(whytree.__file__).parent, tmp_path / "whytree")
    method, kind = python_examples("docs/architecture.md")
    (package / "research" / "methods" / "nearest_mean.py").write_text(method)
    (package / "model" / "kinds" / "squared.py").write_text(kind)
    settings = package / "settings" / "__init__.py"
    settings.write_text(settings.read_text().replace('"nbdt",', '"nbdt", "nearest-mean",', 1))

    def run(*arguments):
        command = [sys.executable, "-m", "whytree", *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    run("fit", toy_files / "train.npz", "--method", "nearest-mean", "-o", "means")
    assert json.loads(run("evaluate", "means", toy_files / "test.npz", "--json"))["accuracy"] > 0.8

    by_hand.saved(tmp_path / "squared", by_hand.pets(kind="squared"))
    np.savez(tmp_path / "image.npz", embeddings=(image := by_hand.floats([[0.8, 0.6, 0]])))
    (explanation,) = json.loads(run("explain", "squared", "image.npz", "--json"))
    assert explanation["path"][0]["reasons"][0]["seen"] == pytest.approx(0.64)
    run("export", "squared", "--head-only", "-o", "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (probability,) = session.run(["probability"], {"embedding": image})
    assert probability == pytest.approx([explanation["probability"]], abs=1e-3)
