"""From a heat map to the boxes that are worth covering."""

import numpy as np
from PIL import Image

from whytree.tasks.steps import where


def test_boxes_lie_in_what_the_encoder_saw_and_never_on_a_blank():
    heat, shown = np.zeros((4, 4)), Image.effect_noise((100, 100), 60).convert("RGB")
    heat[0, 3], heat[3, 0] = 1, 5
    shown.paste("white", (0, 50, 50, 100))
    assert where._proposal(heat, shown, np.array([100, 0, 200, 100])) == [(162, 0, 200, 38)]
