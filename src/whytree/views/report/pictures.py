"""Thumbnails and heat maps, as `data:` addresses."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from PIL import Image

from whytree.data.images import ImageSource, prepare_image
from whytree.model.explanation import contributions_by_concept, explain
from whytree.model.model import Model
from whytree.progress import progress
from whytree.views.report.answers import Answers
from whytree.workflows.inputs import ModelInputs

_HEAT_MAP_SIDE = 320
_MAPS_PER_IMAGE = 3


def thumbnail_side(images: int) -> int:
    """The more images there are, the smaller each must be."""
    return 400 if images <= 400 else 256 if images <= 1500 else 160


def thumbnail(source: ImageSource, side: int) -> str:
    return _address(_shrunk(source, side))


def heat_map_data(
    model: Model, answers: Answers, rows: Sequence[int], inputs: ModelInputs
) -> dict[int, list[dict[str, Any]]]:
    """For each of these rows, where in the photo its main reasons come from."""
    if answers.sources is None or not model.concepts or not rows:
        return {}
    from whytree.views.heatmap import overlay
    from whytree.workflows.where import heat_maps

    maps = {}
    with progress("Drawing heat maps", len(rows)) as advance:
        for row in rows:
            if concepts := _main_reasons(model, answers, row):
                source = answers.sources[row]
                heats = heat_maps(inputs.encoder, source, model.concept_directions[concepts])
                image = _shrunk(source, _HEAT_MAP_SIDE)
                maps[row] = [
                    {"concept": concept, "picture": _address(overlay(image, heat))}
                    for concept, heat in zip(concepts, heats, strict=True)
                ]
            advance(1)
    return maps


def _main_reasons(model: Model, answers: Answers, row: int) -> list[int]:
    """The lack of something is nowhere in the photo, so only what is seen counts."""
    (explanation,) = explain(model, answers.vectors[row : row + 1], [answers.names[row]])
    reasons = [reason for step in explanation.path for reason in step.reasons]
    seen = {reason.concept for reason in reasons if min(reason.weight, reason.contribution) > 0}
    ranked = [concept for concept in contributions_by_concept(explanation.path) if concept in seen]
    return [model.concepts.index(concept) for concept in ranked[:_MAPS_PER_IMAGE]]


def _shrunk(source: ImageSource, side: int) -> Image.Image:
    image = prepare_image(source, at_least=side)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def _address(image: Image.Image) -> str:
    stream = io.BytesIO()
    image.save(stream, "WEBP", quality=72, method=2)
    return f"data:image/webp;base64,{base64.b64encode(stream.getvalue()).decode()}"
