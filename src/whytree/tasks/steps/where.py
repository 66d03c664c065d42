"""Where in a picture each reason is. A part knows its places; any other concept is tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from whytree.arrays import Floats
from whytree.concepts.shipped import text_vectors
from whytree.data.features import EMBEDDING, REGIONS, Features
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare
from whytree.encode.checkpoints.preprocessing import DECODING_MARGIN
from whytree.encode.features.regions import NEUTRAL_PHRASES, without_common_part
from whytree.measure.covering import covered, seen_concepts
from whytree.model.bank import Bank
from whytree.model.explanation import Explanation, Locations
from whytree.model.kinds.parts import Box, Parts, box_mask, places, unless_all_over
from whytree.tasks.fitted import FittedModel

_PEAK, _FAINT = 0.7, 0.4
"""As shares of the highest heat: a place has a patch above the first, and ends below the second."""
_SAME_PLACE = 0.6
"""Proposals that have this share of their area in common are tested as one."""
_SMOOTHING = 0.06  # As a share of the map's side.
_FLAT = 2.0  # The deviation of the grey levels in a patch that has nothing in it.


def features_to_locate(bank: Bank) -> list[str]:
    """What to ask of the encoder, beside what the model reads."""
    return [REGIONS] * any(not isinstance(block, Parts) for block in bank.blocks)


def locate(
    fitted: FittedModel,
    image: ImageSet,
    explanation: Explanation,
    *,
    parts_only: bool = False,
    main_only: bool = False,
) -> Locations | None:
    """The places of one encoded picture's reasons. Each costs a pass at most."""
    model, features = fitted.model, image.features
    seen = seen_concepts(model, features)
    if explanation.not_seen is None:  # The normal class has no reasons, but a sign may be seen.
        seen &= {reason.concept for step in explanation.steps() for reason in step.reasons}
    found = None
    for block in model.bank.keeping(seen).blocks:
        if isinstance(block, Parts):
            boxes = dict(zip(block.names, block.boxes(features)[0], strict=True))
            width, height = map(int, features.named[block.feature].sizes[0])
            found = Locations((width, height), (found.boxes if found else {}) | boxes)
    others = seen - (found.boxes.keys() if found else set())
    if parts_only or not others or image.sources is None:
        return found
    main = [reason.concept for reason in explanation.main_reasons() if reason.concept in others]
    lesser = sorted(others.difference(main))
    # The default method sees a few concepts, where the papers' methods resemble hundreds.
    if model.is_gated and not main_only:
        main, lesser = main + lesser, []
    tested = _tested(fitted, image, main, lesser)
    return replace(tested, boxes=tested.boxes | (found.boxes if found else {}))


def _tested(
    fitted: FittedModel, image: ImageSet, main: Sequence[str], lesser: Sequence[str]
) -> Locations:
    """A proposal stands only if its concept is no longer seen once it is covered.

    A lesser reason gets no pass of its own, but shares one where it lies in the same place.
    """
    assert image.sources is not None
    model, encoder, features = fitted.model, fitted.encoder, image.features
    others = (block for block in model.bank.blocks if not isinstance(block, Parts))
    names = (EMBEDDING, *(name for block in others for name in block.needs))
    side = DECODING_MARGIN * max(encoder.checkpoint.preprocessing.shape)
    picture, size, _ = prepare(image.sources[0], encoder.preparation, side)
    visible = np.array(encoder.checkpoint.preprocessing.visible_box(*size))
    shown = picture.crop((visible * picture.width / size[0]).tolist())
    trials: list[tuple[list[Box], set[str]]] = []
    found: dict[str, list[Box]] = {}
    for concept, heat in _heat(fitted, features, [*main, *lesser]).items():
        if not (boxes := unless_all_over(_proposal(heat, shown, visible), size)):
            found[concept] = []
            continue
        trial = next((one for one in trials if _are_alike(boxes, one[0], size)), None)
        if trial is None and concept in main:
            after = encoder.encode([covered(picture, boxes, size)], names)
            after = replace(after, named={**features.named, **after.named})
            trials.append(trial := (boxes, seen_concepts(model, after)))
        if trial is not None:
            found[concept] = [] if concept in trial[1] else trial[0]
    return Locations(size, found)


def _heat(fitted: FittedModel, features: Features, concepts: Sequence[str]) -> dict[str, Floats]:
    if REGIONS in features.named and fitted.encoder.reads_text:
        neutral = text_vectors(NEUTRAL_PHRASES, fitted.encoder)
        regions = without_common_part(features.named[REGIONS], neutral)
        features = replace(features, named={**features.named, REGIONS: regions})
    return fitted.model.bank.heat(features, concepts)


def _proposal(heat: Floats, shown: Image.Image, visible: Floats) -> list[Box]:
    """Boxes about the hottest places in `shown`, which is the `visible` box of the picture."""
    from scipy.ndimage import binary_fill_holes, gaussian_filter

    rows, columns = heat.shape
    pixels = np.asarray(shown.resize((8 * columns, 8 * rows), Image.Resampling.BOX), np.float32)
    # An encoder keeps notes about the whole picture in its empty patches, so they are often hot.
    has_detail = pixels.reshape(rows, 8, columns, 8, 3).std(axis=(1, 3)).max(axis=-1) > _FLAT
    filled = binary_fill_holes(has_detail)
    above = np.where(filled, heat - heat.mean(), 0)
    above = gaussian_filter(above, _SMOOTHING * np.array(heat.shape)) * filled
    start, end = np.rint(visible).astype(int).reshape(2, 2)
    boxes = places(above, _FAINT * above.max(), end - start, _PEAK * above.max())
    x, y = start.tolist()
    return [(x + left, y + top, x + right, y + bottom) for left, top, right, bottom in boxes]


def _are_alike(ours: Sequence[Box], theirs: Sequence[Box], size: tuple[int, int]) -> bool:
    one, other = box_mask(ours, size), box_mask(theirs, size)
    return bool((one & other).sum() >= _SAME_PLACE * (one | other).sum())
