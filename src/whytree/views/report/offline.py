"""The data of a page that has no server, cut to a size that can be sent by mail."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from whytree.errors import note
from whytree.model.model import Model
from whytree.progress import progress
from whytree.views.report import packing, pictures, sampling
from whytree.views.report.answers import Answer, answers_for
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import figures, listed_images, views_data

DATA_BYTES = 14_000_000
_MOST_IMAGES, _FEWEST_IMAGES = 10_000, 24
_BYTES_PER_SCORE, _BYTES_PER_RANGE = 2 * 4 / 3, 8 * 4 / 3  # In base64.
_BOXES_BYTES = 300
"""A few boxes for each of three reasons."""


def page_data(model: Model, contents: ReportContents) -> dict[str, Any]:
    """`data.views_data` for the images that fit, with their pictures, scores and boxes."""
    answers = answers_for(model, contents)
    data = views_data(model, galleries=contents.galleries) | {"figures": figures(model, answers)}
    data["checked"] = (contents.truth or {}).get("truth_by_concept", {})
    room = DATA_BYTES - len(json.dumps(data)) - len(model.concepts) * sampling.BYTES_PER_CONCEPT
    room -= sum(map(len, data["model"]["signs"])) * sampling.BYTES_PER_SIGN
    thumbnails = _fill(room, model, contents, answers)
    rows = sorted(thumbnails)
    if len(rows) < len(answers):
        note(f"The page shows {len(rows):,} of the {len(answers):,} images; its figures count all.")
    found = contents.locate(list(thumbnails)) if contents.locate else {}
    features = contents.images.features.take(np.array(rows))
    return {
        **data,
        **listed_images(model, [answers[row] for row in rows], features),
        "scores": packing.quantised(packing.score_table(model, features)),
        "pictures": contents.images.sources and [thumbnails[row] for row in rows],
        "locations": [packing.locations_data(model, found.get(row)) for row in rows],
    }


def _fill(
    room: float, model: Model, contents: ReportContents, answers: Sequence[Answer]
) -> dict[int, str]:
    """Take rows, each with its thumbnail if there are pictures, until the room is used up."""
    features, sources = contents.images.features, contents.images.sources
    columns = packing.score_table(model, features.take(slice(1))).shape[1]
    room -= columns * _BYTES_PER_RANGE
    row_bytes = columns * _BYTES_PER_SCORE + _BOXES_BYTES * bool(contents.locate)
    side, how = pictures.thumbnail_side(len(answers)), model.encoder.preparation
    taken: dict[int, str] = {}
    with progress("Adding images to the page", None) as advance:
        for row in sampling.in_order_of_interest(model, answers, features):
            picture = pictures.thumbnail(sources[row], side, how) if sources else ""
            room -= row_bytes + len(picture) + len(htmlsafe_json_dumps(answers[row]))
            if len(taken) == _MOST_IMAGES or (room < 0 and len(taken) >= _FEWEST_IMAGES):
                break
            taken[row] = picture
            advance(1)
    return taken
