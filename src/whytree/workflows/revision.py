"""What every change to a fitted model shares: a fair comparison, and a record."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from whytree.arrays import Floats, Ints
from whytree.learn.recipes import RECIPES
from whytree.model.landmarks import with_landmarks
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.workflows.holdout import held_out_figures, held_out_folds, tempered
from whytree.workflows.training_set import TrainingSet


def refitted_held_out(
    refit: Callable[[Floats, Ints], Model], data: TrainingSet, settings: Settings
) -> dict[str, Any] | None:
    """Held-out figures where `refit` learns the weights on each fold's other images.

    The concepts were chosen on all the images, so the figures are a little high. They are for
    comparing two sets of concepts.
    """
    images = data.embeddings
    folds = held_out_folds(images.labels, data.validation, settings)
    models = [refit(images.vectors[~held], images.labels[~held]) for held in folds]
    if not models:
        return None
    calibrated = RECIPES[settings.method].calibrated
    figures = held_out_figures(models, folds, images.vectors, images.labels, calibrated)
    return figures | {"scheme": "refit", "probe": None}


def revised(
    model: Model,
    edits: list[dict[str, Any]],
    data: TrainingSet | None = None,
    held_out: dict[str, Any] | None = None,
) -> Model:
    """The model with the edits and its new held-out figures in its card, and fresh landmarks."""
    if held_out and held_out["temperature"] != 1:
        model = tempered(model, held_out["temperature"])
    if data is not None:
        model = with_landmarks(model, data.embeddings.vectors, data.embeddings.labels)
    edits = [*(model.card.get("edits") or []), *edits]
    return replace(model, card={**model.card, "edits": edits, "held_out": held_out})
