"""What the scripts read: the data of all views, and of one image, as JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from whytree.data.features import Features
from whytree.data.image_set import ImageSet
from whytree.marks.marks import Marks
from whytree.model.explanation import CLOSE_CALL, MAIN_REASONS, Locations
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Assumptions, Model
from whytree.views.report import packing, sampling
from whytree.views.report.answers import Answer, answers_for
from whytree.views.report.contents import ReportContents
from whytree.views.report.pictures import Galleries, webp_address

_MOST_CROPS = 1000  # About 4 MB.
_SURE = 0.8
"""A mistake made with at least this probability may be a wrong label."""


def views_data(
    model: Model, contents: ReportContents | None = None, galleries: Galleries | None = None
) -> dict[str, Any]:
    """For a page whose server gives it each image's picture and `image_data` when it asks.

    Images are numbered by their rows. Without any, only classes and `image_data` can be shown.
    """
    each = max(_MOST_CROPS // len(galleries or [None]), 1)
    data = {
        "model": packing.model_data(model),
        "galleries": {
            model.concepts.index(part): list(map(webp_address, own[:each]))
            for part, own in (galleries or {}).items()
        },
        "closeCall": CLOSE_CALL,
        "seenAbove": SEEN_ABOVE,
        "mainReasons": MAIN_REASONS,
    }
    if contents is None:
        return data
    answers = answers_for(model, contents)
    listed = listed_images(model, answers, contents.images.features)
    return data | listed | {"figures": figures(model, answers)}


def image_data(
    model: Model,
    images: ImageSet,
    row: int,
    locations: Locations | None = None,
    coverage: float | None = None,
    marks: Marks | None = None,
    assume: Assumptions = None,
) -> dict[str, Any]:
    """All that the explanation of one image needs beside `views_data`. It may be a new image."""
    rows = np.array([row])
    contents = ReportContents(
        images.take(rows), coverage=coverage, marks=marks.take(rows) if marks else None
    )
    return {
        **answers_for(model, contents, assume)[0],
        "model": model.fingerprint,
        "scores": packing.score_table(model, contents.images.features, assume)[0].tolist(),
        "locations": packing.locations_data(model, locations),
    }


def listed_images(model: Model, answers: Sequence[Answer], features: Features) -> dict[str, Any]:
    """The images on show, and which of them stand for each class and each concept."""
    return {
        "images": answers,
        "typical": sampling.typical_rows(model, answers, features),
        "pictured": sampling.pictured(model, answers, features),
    }


def figures(model: Model, answers: Sequence[Answer]) -> dict[str, Any]:
    """Counts over every image, whether or not the page has room for it."""

    def by_class(lists: Iterable[Iterable[int]]) -> list[int]:
        counts = Counter(label for labels in lists for label in labels)
        return [counts[label] for label in range(len(model.classes))]

    labelled = [one for one in answers if one["labels"]]
    # As in `evaluate`, the images that are newest to the model are the ones to measure it on.
    newest = min((one["overlap"] for one in labelled), key=(0, 2, 1).index, default=0)
    fair = [one for one in labelled if one["overlap"] == newest]
    # Labels that do not exclude each other are not taken for each other.
    pairs = [(one["labels"][0], one["answers"][0]) for one in fair if not model.is_multilabel]
    return {
        "images": len(answers),
        "labelled": len(labelled),
        "mistakes": sum(one["wrong"] for one in answers),
        "sure": _SURE,
        "sureMistakes": sum(one["wrong"] and one["confidence"] >= _SURE for one in labelled),
        "unfamiliar": sum(one["unfamiliar"] for one in answers),
        "notExplained": sum(not one["explained"] for one in answers),
        "handedOver": sum(one["handedOver"] is not None for one in answers),
        "trainedOn": sum(one["overlap"] == 1 for one in answers),
        "sameGroup": sum(one["overlap"] == 2 for one in answers),
        "perClass": {
            "overlap": newest,
            "labelled": by_class(one["labels"] for one in fair),
            "right": by_class({*one["labels"]} & {*one["answers"]} for one in fair),
            "answered": by_class(one["answers"] for one in answers),
        },
        "mixUps": [[*pair, n] for pair, n in Counter(pairs).most_common() if pair[0] != pair[1]],
    }
