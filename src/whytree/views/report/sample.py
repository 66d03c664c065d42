"""The images that go into a page without a server, which must stay small enough to be mailed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from whytree.data.features import Features
from whytree.data.image_set import ImageSet
from whytree.errors import note
from whytree.model.explanation import Locations
from whytree.model.model import Model
from whytree.progress import progress
from whytree.views.pictures import thumbnail
from whytree.views.report import examples
from whytree.views.report.answers import Answer
from whytree.views.report.model_data import locations_data, packed, score_table

_MOST_BYTES = 14_000_000
_MOST_IMAGES = 10_000
_FEWEST_IMAGES, _USUAL_THUMBNAIL_BYTES = 24, 100_000
"""A model that fills the page by itself is still given room for about so many images."""
_PIXELS_IN_A_PAGE = 70_000_000  # About 8 MB of photos.
_LEVELS = 2**16 - 1
_BYTES_PER_SCORE, _BYTES_PER_RANGE = 2 * 4 / 3, 8 * 4 / 3  # In base64.
_BOXES_BYTES = 300
"""A few boxes for each of three reasons."""


def thumbnails_that_fit(
    model: Model, images: ImageSet, answers: Sequence[Answer], beside: Mapping[str, Any]
) -> dict[int, str]:
    """By row, the most wanted first. `beside` is the page's other data.

    An embedding's thumbnail is empty.
    """
    features, sources = images.features, images.sources
    columns = score_table(model, features.take(slice(1))).shape[1]
    room = _MOST_BYTES - len(json.dumps(beside)) - columns * _BYTES_PER_RANGE
    room -= len(model.concepts) * examples.BYTES_PER_CONCEPT
    room -= sum(map(len, beside["model"]["signs"])) * examples.BYTES_PER_SIGN
    row_bytes = columns * _BYTES_PER_SCORE + _BOXES_BYTES * bool(sources)
    room = max(room, _FEWEST_IMAGES * (row_bytes + _USUAL_THUMBNAIL_BYTES))
    side = int(np.clip((_PIXELS_IN_A_PAGE / len(images)) ** 0.5, 160, 800))
    taken: dict[int, str] = {}
    with progress("Adding images to the page", None) as advance:
        for row in _in_order_of_interest(model, answers, features):
            picture = thumbnail(sources[row], side, model.encoder.preparation) if sources else ""
            room -= row_bytes + len(picture) + len(htmlsafe_json_dumps(answers[row]))
            if len(taken) == _MOST_IMAGES or room < 0:
                break
            taken[row] = picture
            advance(1)
    if len(taken) < len(images):
        note(f"The page shows {len(taken):,} of the {len(images):,} images; its figures count all.")
    return taken


def sample_data(
    model: Model,
    images: ImageSet,
    answers: Sequence[Answer],
    thumbnails: Mapping[int, str],
    locations: Mapping[int, Locations],
) -> dict[str, Any]:
    """Those images, with all that a server would otherwise give for each when it is opened."""
    rows = sorted(thumbnails)
    features = images.features.take(np.array(rows))
    # Each column of scores takes 16 bits, between its lowest and its highest value.
    scores = score_table(model, features)
    low, step = scores.min(axis=0), np.maximum(np.ptp(scores, axis=0) / _LEVELS, np.float32(1e-20))
    return examples.images_data(model, [answers[row] for row in rows], features) | {
        "scores": {
            "low": packed(low, np.float32),
            "step": packed(step, np.float32),
            "levels": packed(np.rint((scores - low) / step), np.uint16),
        },
        "pictures": images.sources and [thumbnails[row] for row in rows],
        "locations": [locations_data(model, locations.get(row)) for row in rows],
    }


def _in_order_of_interest(
    model: Model, answers: Sequence[Answer], features: Features
) -> Iterator[int]:
    """Every row once, so that the page can stop wherever it is full.

    After each class's typical image come, in turn: the most confident mistake, an image that
    scores highest or lowest on a concept, and an image drawn at random.
    """
    first = [rows[0] for rows in examples.typical_rows(model, answers, features) if rows]
    mistakes = [row for row, one in enumerate(answers) if one["wrong"]]
    orders = (np.argsort(own, kind="stable") for own in examples.scores_by_concept(model, features))
    ends = [
        [*order[::-1][: examples.OF_A_CLASS], *order[: examples.OF_A_CLASS]] for order in orders
    ]
    queues = [
        sorted(mistakes, key=lambda row: -answers[row]["confidence"]),
        np.transpose(ends).ravel().tolist(),
        np.random.default_rng(0).permutation(len(answers)).tolist(),
    ]
    in_turn = chain.from_iterable(zip_longest(*queues))
    return (row for row in dict.fromkeys(chain(first, in_turn)) if row is not None)
