"""The manual says what the product does today."""

import re
import runpy
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import by_hand
import numpy as np
import onnxruntime
import pytest
import toy
import typer

from whytree.cli.app import app
from whytree.learn.recipes import run_recipe
from whytree.model import kinds, packing
from whytree.model.explaining import explain
from whytree.model.file import load_model, save_model
from whytree.research import methods
from whytree.settings import Settings
from whytree.views.onnx import to_onnx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def flags_of(command):
    return {flag for parameter in COMMANDS[command].params for flag in parameter.opts}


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


def test_the_architectures_method_and_kind_work_as_single_files(tmp_path, monkeypatch):
    method, kind = python_examples("docs/architecture.md")
    for package, name, code in ((methods, "nearest_mean", method), (kinds, "squared", kind)):
        (folder := tmp_path / name).mkdir()
        (folder / f"{name}.py").write_text(code)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setattr(packing, "_kinds", packing._kinds.__wrapped__)
    test = toy.images(seed=2)

    model = run_recipe(toy.task(), Settings.model_construct(method="nearest-mean"))
    assert (model.predict(test.vectors) == test.labels).mean() > 0.8

    model = by_hand.model()
    (part,), squared = model.bank.blocks, import_module("whytree.model.kinds.squared").KIND
    bank = replace(model.bank, blocks=(squared(part.names, part.directions),))
    save_model(replace(model, bank=bank), tmp_path / "m")
    model, image = load_model(tmp_path / "m"), np.array([[0.9, 0.8, 0]], dtype=np.float32)
    assert explain(model, image, ["a"])[0].main_reasons()[0].seen == pytest.approx(0.81)
    session = onnxruntime.InferenceSession(to_onnx(model).content)
    assert session.run(None, {"embedding": image})[0] == pytest.approx(model.probabilities(image))
