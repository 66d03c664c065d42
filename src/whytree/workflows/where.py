"""Where in a photo a concept's score comes from, found by hiding parts of the photo."""

from itertools import chain

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from whytree.arrays import Floats, unit_rows
from whytree.concepts.builtin import builtin_phrases
from whytree.concepts.shipped import text_vectors
from whytree.data.images import ImageSource, prepare_image
from whytree.encode.encoder import Encoder
from whytree.errors import warn
from whytree.model.explanation import Explanation, contributions_by_concept
from whytree.model.model import Model

_MAIN_REASONS = 4
_ORDINARY_PHRASES = 100
_GRID = 14
_MASK_PAIRS = 32
_BLOB_SIZE = 1.8
_SMOOTHING = 1.2
_RIDGE = 0.1
_WORKING_SIZE = 448


def main_heat_maps(
    model: Model, encoder: Encoder, source: ImageSource, explanation: Explanation
) -> dict[str, Floats]:
    """A heat map for each of the largest reasons that an image shows, not that it lacks."""
    seen = {
        r.concept for step in explanation.path for r in step.reasons if min(r.weight, r.score) > 0
    }
    concepts = [c for c in contributions_by_concept(explanation.path) if c in seen][:_MAIN_REASONS]
    if not concepts:
        warn(f"{explanation.id}: no concept speaks for its answer, so there is no heat map.")
        return {}
    directions = model.concept_directions[[model.concepts.index(concept) for concept in concepts]]
    return dict(zip(concepts, heat_maps(encoder, source, directions), strict=True))


def heat_maps(encoder: Encoder, source: ImageSource, directions: Floats) -> Floats:
    """(directions, rows, columns) over the whole photo: what showing each cell adds to a score.

    Hiding one small window barely moves a score, since the rest of the object still shows. So
    half of the photo is hidden, in random blobs, and then the other half; a ridge regression
    shares each pair's difference out among the cells.
    """
    photo = prepare_image(source, at_least=_WORKING_SIZE)
    photo.thumbnail((_WORKING_SIZE, _WORKING_SIZE))
    blank = Image.new(
        "RGB", photo.size, photo.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))
    )
    masks = _masks()
    pictures = []
    for mask in masks:
        shown = Image.fromarray(mask.astype(np.uint8) * 255).resize(
            photo.size, Image.Resampling.BILINEAR
        )
        pictures += [Image.composite(photo, blank, shown), Image.composite(blank, photo, shown)]
    scores = encoder.encode_images(pictures) @ _own_part(directions, encoder).T
    differences = scores[0::2] - scores[1::2]

    # Smoothing on both sides of the solve is the prior that neighbouring cells act alike.
    design = _smoothed(2.0 * masks - 1).reshape(len(masks), -1)
    gram = design @ design.T
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    effects = np.linalg.solve(gram, differences).T @ design
    # Mirroring at the border overstates the cells there; fading out makes up for it.
    return _smoothed(effects.reshape(-1, _GRID, _GRID), border="constant").astype(np.float32)


def _own_part(directions: Floats, encoder: Encoder) -> Floats:
    """Without what all phrases share, which responds to the hiding itself and drowns the rest."""
    if not encoder.reads_text:
        return directions
    phrases = sorted(chain(*builtin_phrases().values()))
    sample = phrases[:: len(phrases) // _ORDINARY_PHRASES]
    common = unit_rows(text_vectors(sample, encoder).mean(axis=0))
    return np.asarray(directions - np.outer(directions @ common, common))


def _masks() -> Floats:
    """The same for every photo, so that a second look comes from the cache."""
    noise = np.random.default_rng(0).normal(size=(_MASK_PAIRS, _GRID, _GRID))
    fields = gaussian_filter(noise, (0, _BLOB_SIZE, _BLOB_SIZE))
    return np.asarray(fields > np.median(fields, axis=(1, 2), keepdims=True), dtype=np.float64)


def _smoothed(maps: Floats, border: str = "reflect") -> Floats:
    return np.asarray(gaussian_filter(maps, (0, _SMOOTHING, _SMOOTHING), mode=border))
