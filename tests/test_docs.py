"""The manual says what the product does today."""

import re
import runpy
from pathlib import Path

import pytest
import typer

from whytree.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def flags_of(command):
    return {flag for parameter in COMMANDS[command].params for flag in parameter.opts}


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))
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
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for command, rest in re.findall(r"(?:^ *|\$ |`)whytree ([a-z]+) ([^`\n]*)", text, re.MULTILINE):
        if command in COMMANDS:
            assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= flags_of(command) | {"--help"}, (
                rest
            )
    settings = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    for key in re.findall(r"--set ([a-z_]+\.[a-z_0-9]+)=", text):
        assert f"`{key}`" in settings, key
