"""Copies of a few pictures with plain boxes on them, on which no other label's part may be seen.

Without them a part that is a line or a smooth patch takes a cover for itself, and is still
seen when its place is covered.
"""

import numpy as np
from PIL import Image, ImageStat

from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.errors import quietly
from whytree.learn.parts.pictures import part_feature
from whytree.model.kinds.parts import COVER

COVERED_PICTURES = 32
_BOXES = 3
_LONGEST_SIDE = 1024


def covered_tokens(images: ImageSet, encoder: Encoder) -> dict[str, TokenGrids]:
    """By key. The pictures are chosen by content, so that their order makes no difference."""
    if not (name := part_feature(images.features.named)) or not images.sources:
        return {}
    covered, size = {}, Tokens.named(name).size
    for seed, row in enumerate(np.argsort(images.keys)[:COVERED_PICTURES].tolist()):
        picture = prepare_image(images.sources[row], encoder.preparation, at_least=size).copy()
        if size:
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        with quietly():
            grids = encoder.encode([_with_random_covers(picture, seed)], [name]).named[name]
        covered[images.keys[row]] = grids.held(len(images))
    return covered


def _with_random_covers(picture: Image.Image, seed: int) -> Image.Image:
    """The boxes are grey, or of the picture's mean colour."""
    random, covered = np.random.default_rng(seed), picture.copy()
    colours = COVER, tuple(map(round, ImageStat.Stat(covered).mean))
    for _ in range(_BOXES):
        centre, reach = random.random(2), random.uniform(0.05, 0.35, 2)
        corners = np.clip([centre - reach, centre + reach], 0, 1) * covered.size
        covered.paste(colours[seed % len(colours)], tuple(corners.astype(int).flat))
    return covered
