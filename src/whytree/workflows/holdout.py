"""Accuracy and calibration from images that a fit has not seen."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints, softmax
from whytree.errors import WhytreeWarning
from whytree.learn.recipes import RECIPES, run_recipe
from whytree.learn.task import Task
from whytree.measure.accuracy import interval, per_class_accuracy
from whytree.measure.calibration import best_temperature, calibration_error
from whytree.measure.controls import probe_settings
from whytree.model.model import Model
from whytree.progress import progress
from whytree.settings import Settings


def held_out_folds(labels: Ints, validation: Bools, settings: Settings) -> list[Bools]:
    """The rows to hold out in turn: the data's own `val` split, or enough stratified folds.

    A class's only image is never held out, so with one image a class there are no folds.
    """
    if validation.any():
        return [validation]
    n_folds = round(1 / settings.holdout.share)
    order = np.random.default_rng(settings.seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.bincount(labels)[labels[order]] > 1]
    fold_of = np.full(len(labels), -1)
    fold_of[order] = np.arange(len(order)) % n_folds
    folds: list[Bools] = []
    for fold in range(min(n_folds, len(order))):
        folds.append(fold_of == fold)
        if np.sum(folds) >= settings.holdout.enough:
            break
    return folds


def measure_held_out(task: Task, validation: Bools, settings: Settings) -> dict[str, Any] | None:
    """The card's `held_out` entry, or None where nothing can be held out."""
    folds = held_out_folds(task.labels, validation, settings)
    if not folds:
        return None
    models, probes = [], []
    with progress("Measuring on held-out images", len(folds)) as advance:
        for held in folds:
            training = task.take(~held)
            models.append(quietly_fitted(training, settings))
            if settings.holdout.probe and settings.method != "probe":
                probes.append(quietly_fitted(training, probe_settings(settings)))
            advance(1)
    calibrated = RECIPES[settings.method].calibrated
    by_probe = held_out_figures(probes, folds, task.vectors, task.labels) if probes else {}
    return {
        "scheme": "val" if validation.any() else "split" if len(folds) == 1 else "cross-validation",
        **held_out_figures(models, folds, task.vectors, task.labels, calibrated),
        "probe": by_probe.get("accuracy"),
    }


def held_out_figures(
    models: Sequence[Model],
    folds: Sequence[Bools],
    vectors: Floats,
    labels: Ints,
    calibrated: bool = False,
) -> dict[str, Any]:
    """Accuracy and calibration of each model on the fold that it has not seen, taken together."""
    pairs = list(zip(models, folds, strict=True))
    truths = np.concatenate([labels[held] for held in folds])
    correct = np.concatenate([model.predict(vectors[held]) for model, held in pairs]) == truths
    scores = np.concatenate([model.class_scores(vectors[held]) for model, held in pairs])
    temperature = best_temperature(scores, truths) if calibrated else 1.0
    by_class = per_class_accuracy(correct, truths, scores.shape[1])
    return {
        "images": len(truths),
        "accuracy": float(correct.mean()),
        "interval": interval(correct),
        "balanced_accuracy": float(np.nanmean(by_class)),
        "temperature": temperature,
        "calibration_error": calibration_error(softmax(scores / temperature), truths),
    }


def quietly_fitted(task: Task, settings: Settings) -> Model:
    """A fit made only to measure something. The real fit gives any warnings, once."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WhytreeWarning)
        return run_recipe(task, settings)


def tempered(model: Model, temperature: float) -> Model:
    """A summed model with all its scores divided by the temperature. No answer changes."""
    nodes = tuple(
        replace(node, weights=node.weights / temperature, bias=node.bias / temperature)
        for node in model.nodes
    )
    return replace(model, nodes=nodes, class_bias=model.class_bias / temperature)
