"""The figure of `explain -o`, where there are several labels or none."""

import re

import numpy as np
import toy
from PIL import Image

from whytree.model.explaining import explain
from whytree.model.explanation import Locations
from whytree.views.figure import draw_figure

from .helpers import fitted_on_signs, scenes


def test_every_label_has_a_card_and_a_strip_keeps_its_detail(cli, tmp_path):
    model, figure = fitted_on_signs(tmp_path, several=True), tmp_path / "figure.svg"
    images = scenes([["bird", "cat"], []], model)
    cli(
        "explain", tmp_path / "signs.whytree", toy.written(tmp_path / "x.npz", images), "-o", figure
    )
    texts = re.findall("<!-- (.*) -->", figure.read_text())
    assert {"bird", "beak", "cat", "whiskers"} <= set(texts)
    assert any(text.startswith("Looked for and not seen: ") for text in texts)

    strip = Image.new("RGB", (1600, 200), "grey")
    strip.paste("lime", (1500, 100, 1504, 104))
    places = Locations(strip.size, {"beak": [(1490, 90, 1514, 114)], "whiskers": [(0, 0, 20, 20)]})
    one = explain(model, images.features, images.ids)[0].located(places)
    draw_figure(tmp_path / "figure.png", [(one, strip)], {}, top=3)
    pixels = np.asarray(Image.open(tmp_path / "figure.png").convert("RGB"), dtype=int)
    rows, columns = np.nonzero(pixels[..., 1] - pixels[..., 0] - pixels[..., 2] > 150)
    is_in_strip = columns > 1500
    assert is_in_strip.sum() >= 9  # Neither the outline nor its number hides it.
    assert len(set(rows[~is_in_strip])) >= 12  # The crop magnifies it.
