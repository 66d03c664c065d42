"""The figure of `explain -o`, where there are several labels or none."""

import re

from .helpers import fitted_on_signs, scenes


def test_every_label_has_a_card(cli, tmp_path):
    model, figure = fitted_on_signs(tmp_path, several=True), tmp_path / "figure.svg"
    images = scenes(tmp_path / "x.npz", [["bird", "cat"], []], several=True)
    cli("explain", model, images, "-o", figure)
    texts = re.findall("<!-- (.*) -->", figure.read_text())
    assert {"bird", "beak", "cat", "whiskers"} <= set(texts)
    assert any(text.startswith("Looked for and not seen: ") for text in texts)
