"""The data of a page that has no server, cut to a size that can be sent by mail."""

import json
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from whytree.errors import note
from whytree.model.model import Model
from whytree.progress import progress
from whytree.views.report import packing, pictures, sampling
from whytree.views.report.answers import Answers, answers_for
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import EXTREMES_SHOWN, listed_images, summary_data

DATA_BYTES = 14_000_000
_MOST_IMAGES = 10_000
_FEWEST_IMAGES = 24
_BASE64_GROWTH = 4 / 3
_SMALL_FIELDS_BYTES = 32
"""An image's label, answer, probability and punctuation."""
_BOXES_BYTES = 300
"""A few boxes for each of three reasons."""


def page_data(model: Model, contents: ReportContents) -> dict[str, Any]:
    """`data.views_data` for the images that fit, with their pictures, scores and boxes."""
    answers = answers_for(model, contents)
    data = summary_data(model, answers, contents.galleries)
    columns = packing.score_table(model, answers.features.take(slice(1))).shape[1]
    row_bytes = columns * packing.BYTES_PER_SCORE * _BASE64_GROWTH + _SMALL_FIELDS_BYTES
    row_bytes += _BOXES_BYTES if contents.locate else 0
    # Each concept's extremes and each column's range take four bytes a number.
    by_concept = 2 * 4 * (len(model.concepts) * EXTREMES_SHOWN + columns) * _BASE64_GROWTH
    room = DATA_BYTES - len(json.dumps(data)) - by_concept
    thumbnails = _fill(room, row_bytes, model, answers)
    rows = sorted(thumbnails)
    if len(rows) < len(answers):
        note(f"The page shows {len(rows):,} of the {len(answers):,} images; its figures count all.")
    found = contents.locate(list(thumbnails)) if contents.locate else {}
    return {
        **data,
        **listed_images(model, answers, rows),
        "scores": packing.quantised(
            packing.score_table(model, answers.features.take(np.array(rows)))
        ),
        "pictures": None if answers.sources is None else [thumbnails[row] for row in rows],
        "locations": [packing.locations_data(model, found.get(row)) for row in rows],
    }


def _fill(room: float, row_bytes: float, model: Model, answers: Answers) -> dict[int, str]:
    """Take rows, each with its thumbnail if there are pictures, until the room is used up."""
    side, how = pictures.thumbnail_side(len(answers)), model.encoder.preparation
    taken: dict[int, str] = {}
    with progress("Adding images to the page", None) as advance:
        for row in sampling.in_order_of_interest(model, answers):
            picture = pictures.thumbnail(answers.sources[row], side, how) if answers.sources else ""
            words = answers.names[row] + answers.handed_over.get(row, "")
            room -= row_bytes + len(picture) + len(htmlsafe_json_dumps(words))
            if len(taken) == _MOST_IMAGES or (room < 0 and len(taken) >= _FEWEST_IMAGES):
                break
            taken[row] = picture
            advance(1)
    return taken
