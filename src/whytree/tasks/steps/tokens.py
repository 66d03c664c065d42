"""The patch tokens in which a fit looks for parts."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Ints, as_label_sets
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.encode.embed import token_grids
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.errors import WhytreeError, note, warn
from whytree.learn.parts.pictures import LEAST_GROUPS, Pictures, part_feature
from whytree.learn.parts.scale import choose_scale, has_new_places
from whytree.marks.marks import Marks
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.model.subject import COLOURS
from whytree.settings import Settings


def tokens_for_parts(
    images: ImageSet,
    groups: Ints,
    encoder: Encoder,
    settings: Settings,
    *,
    normal: int | None,
    marks: Marks | None,
    previous: Model | None,
    is_chosen: bool,
) -> ImageSet:
    """With the tokens in which to look for parts, at the scale at which they show.

    A scale that `is_chosen` already stays, as does a `previous` model's, unless the setting or new
    places call for another.
    """
    if images.sources is None:
        return images
    marks, named = (marks or Marks.none()).on(images), dict(images.features.named)
    classes = np.arange(len(images.classes))
    present = as_label_sets(images.targets, len(classes)) & (classes != normal)
    data = Pictures.of(TokenGrids([]), present, groups=groups, keys=images.keys, seed=settings.seed)
    name = part_feature(named)
    if not (data.labels_with_enough() or marks or name):
        note(
            f"Too few pictures to find a part of any class: that takes {LEAST_GROUPS} unrelated "
            f"ones of the class, and {LEAST_GROUPS} of others."
        )
        return images
    held = ((previous and previous.marks) or Marks.none()).on(images)
    has_parts = previous and any(isinstance(block, Parts) for block in previous.bank.blocks)
    stays = (is_chosen or has_parts) and not has_new_places(marks, held)
    try:
        usual = encoder.usual_tokens
        tokens = Tokens.named(name) if name else usual
        if settings.parts.scale:
            tokens = usual.at_scale(settings.parts.scale)
        elif not stays:
            tokens = choose_scale(images, data, marks, encoder, tokens)
        if is_chosen and str(tokens) == name:
            return images
        chosen = token_grids(encoder, images, tokens)
    except WhytreeError as error:
        warn(f"The fit goes on without {'a new scale for its ' * bool(name)}parts. {error}")
        return images
    if tokens.scale:
        named.pop(str(tokens), None)
    return replace(images, encoded=Features(images.vectors, named | {str(tokens): chosen}))


def with_subject_features(images: ImageSet, encoder: Encoder) -> ImageSet:
    """With tokens of the usual size and their colours, which yes and no teach on."""
    if images.sources is None:
        return images
    try:
        name = str(encoder.usual_tokens)
        patches = encoder.encode(images.sources, [name, COLOURS + name]).named
    except WhytreeError as error:
        warn(f"The fit goes on without parts, and teaches on embeddings alone. {error}")
        return images
    return replace(images, encoded=Features(images.vectors, {**patches, **images.features.named}))
