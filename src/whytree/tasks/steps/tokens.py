"""The patch tokens in which a fit looks for parts."""

import os
from dataclasses import replace
from itertools import count

import numpy as np

from whytree.arrays import Ints
from whytree.data.features import TOKENS, Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.encode.checkpoint import SMALL_BACKBONE
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.learn.parts.covers import COVERED_PICTURES, with_random_covers
from whytree.learn.parts.finding import LEAST_GROUPS
from whytree.names import listed

_PART_LAYER, _PART_SIZE = 6, 224


def with_tokens(images: ImageSet, groups: Ints, encoder: Encoder) -> ImageSet:
    """An encoder in a folder lends its own middle layer, so that it needs no network."""
    if images.sources is None:
        return images
    counts = np.bincount(np.unique(np.c_[images.labels, groups], axis=0)[:, 0])
    if (is_few := np.minimum(counts, counts.sum() - counts) < LEAST_GROUPS).any():
        few = "any class" if is_few.all() else listed(np.array(images.classes)[is_few].tolist())
        note(
            f"Too few pictures to find a part of {few}: that takes {LEAST_GROUPS} unrelated ones "
            f"of the class, and {LEAST_GROUPS} of others."
        )
    if is_few.all():
        return images
    try:
        if os.path.isabs(encoder.name):
            depth = encoder.checkpoint.config("images")["num_hidden_layers"]
            name = encoder.token_name(max(depth // 2, 1), size=_PART_SIZE)
        else:
            name = encoder.token_name(_PART_LAYER, size=_PART_SIZE, backbone=SMALL_BACKBONE)
        tokens = encoder.encode(images.sources, [name]).named
    except WhytreeError as error:
        warn(f"The fit goes on without parts. {error}")
        return images
    return replace(images, encoded=Features(images.vectors, {**images.features.named, **tokens}))


def covered_tokens(images: ImageSet, encoder: Encoder) -> dict[str, TokenGrids]:
    """Chosen by content, so that the order of the pictures makes no difference."""
    name = next((name for name in images.features.named if name.startswith(TOKENS)), None)
    if name is None or images.sources is None:
        return {}
    rows = np.argsort(images.keys)[:COVERED_PICTURES].tolist()
    pictures = (
        prepare_image(images.sources[row], encoder.preparation, at_least=_PART_SIZE) for row in rows
    )
    with quietly():
        grids = encoder.encode(map(with_random_covers, pictures, count()), [name]).named[name]
    return {images.keys[row]: grids[[at]] for at, row in enumerate(rows)}
