"""Copies of a few pictures with plain boxes on them, on which no other label's part may be seen.

Without them a part that is a line or a smooth patch takes a cover for itself, and is still
seen when its place is covered.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PIL import Image, ImageStat

from whytree.data.grids import TokenGrids
from whytree.learn.parts.sample import Labelled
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


def with_covered(data: Labelled, covered: Mapping[str, TokenGrids]) -> Labelled:
    """With a further row for each of its pictures that has a covered copy, by its key."""
    rows = [row for row, key in enumerate(data.keys) if key in covered]
    return replace(
        data,
        grids=TokenGrids.joined([data.grids, *(covered[data.keys[row]] for row in rows)]),
        present=np.vstack([data.present, np.zeros_like(data.present[rows])]),
        absent=np.vstack([data.absent, data.absent[rows]]),
        groups=np.append(data.groups, data.groups[rows]),
    )
