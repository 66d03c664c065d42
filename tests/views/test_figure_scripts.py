"""Figures of classes that are not named in Latin letters."""

import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest
import toy
from matplotlib import font_manager


@pytest.fixture
def draw(cli, toy_model, tmp_path, monkeypatch):
    """Explain an image of a class of this name. Returns what was said, and the title's contours."""
    # Matplotlib's list, as it is when the machine's fonts were installed after it was made.
    listed = font_manager.fontManager.ttflist
    bundled = [font for font in listed if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    image = toy.written(tmp_path / "one.npz", toy.images().take(np.array([0])))

    def figure_of(name):
        (tmp_path / "m.whytree").unlink(missing_ok=True)
        cli("edit", toy_model, "--rename", f"cat={name}", "-o", tmp_path / "m.whytree")
        said = cli("explain", tmp_path / "m.whytree", image, "-o", tmp_path / "figure.svg").err
        svg = (tmp_path / "figure.svg").read_text("utf-8")
        outline = re.search(r'id="text_1">\s*<path d="([^"]+)"', svg)[1]
        # A contour's commands tell its letter, wherever on the line it is.
        return said, re.sub("[^A-Za-z]", "", outline).split("z")[:-1]

    return figure_of


@pytest.mark.parametrize(("language", "names"), [("zh-cn", ["猫", "狗"]), ("hi", ["गज", "खग"])])
def test_an_installed_font_is_found(draw, language, names):
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", f":lang={language}"])):
        pytest.skip(f"needs a font for {language}")
    (said, one), (_, other) = map(draw, names)
    assert "warning" not in said
    assert one != other  # Boxes would be alike.


def test_a_percentage_keeps_its_order_and_place_after_an_arabic_name(draw):
    (_, arabic), (_, left_to_right) = draw("قطة"), draw("猫")
    contours_in_percent_and_bracket = 6
    ending = slice(-contours_in_percent_and_bracket, None)
    assert arabic[ending] == left_to_right[ending]


@pytest.mark.parametrize(
    ("name", "font"), [("猫", "Noto Sans CJK"), ("गज", "Noto Sans Devanagari")]
)
def test_without_a_font_one_line_names_one(draw, monkeypatch, name, font):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    said, _ = draw(name)
    (line,) = (line for line in said.splitlines() if not line.startswith("Drew"))
    assert f"Install {font}" in line
