"""The patch tokens in which a fit looks for parts."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Ints, as_label_sets
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.encode.embed import token_grids
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.learn.parts.covers import COVERED_PICTURES, with_random_covers
from whytree.learn.parts.pictures import CLICKS, LEAST_GROUPS, Pictures, part_feature
from whytree.learn.parts.scale import scale_by_trial, scale_for_boxes
from whytree.learn.threads import one_thread_each
from whytree.marks.marks import Marks
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.model.subject import COLOURS
from whytree.settings import Settings

_SIZE = 224
_LONGEST_COVERED_SIDE = 1024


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
    stays = (is_chosen or has_parts) and _lessons(marks) <= _lessons(held)
    try:
        usual = encoder.usual_tokens
        tokens = Tokens.named(name) if name else usual
        if settings.parts.scale:
            tokens = usual.at_scale(settings.parts.scale)
        elif not stays:
            tokens = _suited(images, data, marks, encoder, tokens)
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


def covered_tokens(images: ImageSet, encoder: Encoder) -> dict[str, TokenGrids]:
    """Chosen by content, so that the order of the pictures makes no difference."""
    if not (name := part_feature(images.features.named)) or not (sources := images.sources):
        return {}
    covered, size = {}, Tokens.named(name).size
    for seed, row in enumerate(np.argsort(images.keys)[:COVERED_PICTURES].tolist()):
        picture = prepare_image(sources[row], encoder.preparation, at_least=size).copy()
        if size:
            picture.thumbnail((_LONGEST_COVERED_SIDE, _LONGEST_COVERED_SIDE))
        with quietly():
            copy = encoder.encode([with_random_covers(picture, seed)], [name]).named[name]
        covered[images.keys[row]] = copy.held(len(images))
    return covered


def _lessons(marks: Marks) -> set[tuple[str, bool]]:
    """The scale is weighed again at a concept's first place, and once it has enough of them."""
    counts = np.bincount(marks.places[:, 1], minlength=len(marks.concepts)).tolist()
    return {(name, n >= CLICKS) for name, n in zip(marks.concepts, counts, strict=True) if n}


def _suited(
    images: ImageSet, data: Pictures, marks: Marks, encoder: Encoder, tokens: Tokens
) -> Tokens:
    def at(scale: float) -> Tokens:
        return tokens if scale == now else tokens.at_scale(scale)

    def encoded(rows: Ints, scale: float) -> TokenGrids:
        if scale != now:
            note(f"Trying a scale of {scale:g} for parts, on {len(rows):,} pictures.")
        return token_grids(encoder, images.take(rows), at(scale))

    with quietly():
        some = token_grids(encoder, images.take(np.argsort(images.keys)[:COVERED_PICTURES]), tokens)
    side = float(np.median(np.sqrt(some.sizes.prod(axis=1))))
    now, why = tokens.scale or _SIZE / side, "the size of the boxes"
    if (scale := scale_for_boxes(marks.places, now, side)) is None:
        why = "held-out pictures"
        with one_thread_each():
            scale = scale_by_trial(data, images.classes, images.vectors, marks, encoded, now, side)
    if scale is not None:
        note(
            f"Parts are looked for at a scale of {scale:.3g}, going by {why}. --scale sets another."
        )
    return at(scale or now)
