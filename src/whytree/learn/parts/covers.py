"""Copies of a few pictures with plain boxes on them, on which no other label's part may be seen.

Without them a part that is a line or a smooth patch takes a cover for itself, and is still
seen when its place is covered.
"""

import numpy as np
from PIL import Image, ImageStat

from whytree.model.kinds.parts import COVER

COVERED_PICTURES = 32
_BOXES = 3


def with_random_covers(picture: Image.Image, seed: int) -> Image.Image:
    """The boxes are grey, or of the picture's mean colour."""
    random, covered = np.random.default_rng(seed), picture.copy()
    colours = COVER, tuple(map(round, ImageStat.Stat(covered).mean))
    for _ in range(_BOXES):
        centre, reach = random.random(2), random.uniform(0.05, 0.35, 2)
        corners = np.clip([centre - reach, centre + reach], 0, 1) * covered.size
        covered.paste(colours[seed % len(colours)], tuple(corners.astype(int).flat))
    return covered
