"""The covering test: a reason goes when its place is covered, and stays when another is."""

from collections.abc import Iterable, Sequence
from itertools import compress
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from PIL import Image

from whytree.arrays import Bools
from whytree.data.features import EMBEDDING, Features
from whytree.data.images import ImageSource, prepare_image
from whytree.encode.encoder import Encoder
from whytree.errors import quietly
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import COVER, Box, Parts, box_mask
from whytree.model.model import Model


class Placed(NamedTuple):
    """A reason that was given for a picture, with its places."""

    source: ImageSource
    concept: str
    boxes: Sequence[Box]


class Covering(NamedTuple):
    seen_when_covered: float | None = None
    seen_when_covered_elsewhere: float | None = None
    covered_area: float | None = None
    """The median share of a picture that a reason's boxes take."""
    covered_reasons: int = 0


def covering(model: Model, encoder: Encoder, reasons: Iterable[Placed], seed: int) -> Covering:
    """Each reason's picture is encoded twice more, with as much grey in two different places."""
    random, trials = np.random.default_rng(seed), []
    for source, concept, boxes in reasons:
        picture = prepare_image(source, encoder.preparation)
        mask = box_mask(boxes, picture.size)
        other = Image.fromarray(_elsewhere(mask, random)).resize(picture.size)
        grey = Image.new("RGB", picture.size, COVER)
        copies = covered(picture, boxes, picture.size), Image.composite(grey, picture, other)
        trials.append((*(_is_seen(model, encoder, one, concept) for one in copies), mask.mean()))
    if not trials:
        return Covering()
    there, elsewhere, areas = zip(*trials, strict=True)
    return Covering(fmean(there), fmean(elsewhere), float(median(areas)), len(trials))


def covered(picture: Image.Image, boxes: Iterable[Box], size: tuple[int, int]) -> Image.Image:
    """A copy with grey over the boxes, which are given for a picture of that size."""
    copy = picture.copy()
    for box in boxes:
        corners = np.multiply(box, np.tile(np.divide(picture.size, size), 2))
        copy.paste(COVER, tuple(np.r_[np.floor(corners[:2]), np.ceil(corners[2:])].astype(int)))
    return copy


def seen_concepts(model: Model, features: Features) -> set[str]:
    """In the first picture."""
    return set(compress(model.concepts, model.seen(features)[0]))


def _elsewhere(mask: Bools, random: np.random.Generator) -> Bools:
    """A square about a random point, which leaves the mask free and grows to the mask's area."""
    cells = np.indices(mask.shape).reshape(2, -1).T
    distances = np.abs(cells - random.integers(mask.shape)).max(axis=1)
    nearest = np.argsort(np.where(mask.ravel(), np.inf, distances), kind="stable")
    return np.isin(np.arange(mask.size), nearest[: mask.sum()]).reshape(mask.shape) & ~mask


def _is_seen(model: Model, encoder: Encoder, picture: Image.Image, concept: str) -> bool:
    (block,) = model.bank.keeping([concept]).blocks
    with quietly():
        if isinstance(block, Parts):  # It needs only the small encoder.
            return bool(block.scores(encoder.encode([picture], block.needs)) > SEEN_ABOVE)
        features = encoder.encode([picture], (EMBEDDING, *model.bank.needs))
    return concept in seen_concepts(model, features)
