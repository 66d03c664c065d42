"""What the scripts read: the data of all views, and of one image, as JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.data.image_set import ImageSet
from whytree.model.explaining import explain
from whytree.model.explanation import CLOSE_CALL, MAIN_REASONS, Locations
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Model
from whytree.views.report import packing, sampling
from whytree.views.report.answers import Answers, answers_for
from whytree.views.report.contents import ReportContents
from whytree.views.report.figures import figures
from whytree.views.report.pictures import Galleries, webp_address

EXTREMES_SHOWN = 8
_MOST_CROPS = 1000  # About 4 MB.


def views_data(
    model: Model, contents: ReportContents | None = None, galleries: Galleries | None = None
) -> dict[str, Any]:
    """For a page whose server gives it each image's picture and `image_data` when it asks.

    Images are numbered by their rows. Without any, only the tree and `image_data` can be shown.
    """
    if contents is None:
        limits = {"closeCall": CLOSE_CALL, "seenAbove": SEEN_ABOVE, "mainReasons": MAIN_REASONS}
        each = max(_MOST_CROPS // len(galleries or [None]), 1)
        crops = {
            model.concepts.index(part): list(map(webp_address, own[:each]))
            for part, own in (galleries or {}).items()
        }
        return {"model": packing.model_data(model), "galleries": crops, **limits}
    answers = answers_for(model, contents)
    return summary_data(model, answers, galleries) | listed_images(
        model, answers, range(len(answers))
    )


def image_data(
    model: Model,
    images: ImageSet,
    row: int,
    locations: Locations | None = None,
    coverage: float | None = None,
) -> dict[str, Any]:
    """All that the explanation of one image needs beside `views_data`. It may be a new image."""
    answers = answers_for(model, ReportContents(images.take(np.array([row])), coverage=coverage))
    return {
        "model": model.fingerprint,
        "name": answers.names[0],
        "label": int(answers.labels[0]),
        "unfamiliar": bool(answers.unfamiliar[0]),
        "overlap": int(answers.overlap[0]),
        "handedOver": answers.handed_over.get(0),
        "scores": packing.score_table(model, answers.features)[0].tolist(),
        "locations": packing.locations_data(model, locations),
    }


def summary_data(model: Model, answers: Answers, galleries: Galleries | None) -> dict[str, Any]:
    """The model, and the figures that count every image."""
    return views_data(model, galleries=galleries) | {"figures": figures(model, answers)}


def listed_images(model: Model, answers: Answers, rows: Sequence[int]) -> dict[str, Any]:
    """What lists and tiles show of these rows, which are numbered afresh."""
    rows = list(rows)
    place = {row: number for number, row in enumerate(rows)}
    typical = sampling.typical_rows(answers, len(model.classes))
    extremes = sampling.extremes(model, answers, rows, EXTREMES_SHOWN)
    return {
        "images": {
            "names": [answers.names[row] for row in rows],
            "labels": packing.packed(answers.labels[rows], np.int16),
            "predicted": packing.packed(answers.predicted[rows], np.int16),
            "confidence": packing.packed(answers.confidence[rows], np.float32),
            "explained": packing.packed(answers.explained[rows], np.uint8),
            "unfamiliar": packing.packed(answers.unfamiliar[rows], np.uint8),
            "overlap": packing.packed(answers.overlap[rows], np.uint8),
            "extremes": packing.packed(extremes, np.uint32),
        },
        "handedOver": {place[row]: why for row, why in answers.handed_over.items() if row in place},
        "typical": [place.get(typical.get(label, -1)) for label in range(len(model.classes))],
        "examples": [
            {"image": place[row], "reasons": _main_reasons(model, answers, row)}
            for row in sampling.example_rows(model, typical, len(answers))
        ],
    }


def _main_reasons(model: Model, answers: Answers, row: int) -> list[dict[str, Any]]:
    (one,) = explain(model, answers.features.take(slice(row, row + 1)), [answers.names[row]])
    return [{"concept": reason.concept, "seen": reason.seen} for reason in one.main_reasons()]
