"""Accuracy and calibration from images that a fit has not seen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal, class_counts
from whytree.errors import quietly, warn
from whytree.learn.probe import probe_model, yardstick
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.threads import in_background, one_thread_each
from whytree.measure.accuracy import balanced_accuracy, interval
from whytree.measure.calibration import best_temperature, calibration_error
from whytree.measure.folds import group_folds
from whytree.model.card import HeldOutFigures
from whytree.model.coverage import HeldOutPredictions
from whytree.model.decoding import Decoded, Decoding, decode
from whytree.model.model import Model
from whytree.progress import progress
from whytree.settings import Settings
from whytree.tasks.steps.training_set import TrainingSet

Fit: TypeAlias = Callable[[Task], dict[str, Model]]
"""All that is done with a fold's training images: it gives the models to measure, by name."""

_SIDE_BY_SIDE_UP_TO = 2**23
"""Classes times images and candidates. Larger fits run in turn, to need the memory of only one."""


class _Fold(NamedTuple):
    rows: Ints
    model: Model
    decoded: Decoded


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What models said of the images that they had not seen, with the folds joined."""

    rows: Ints
    labels: Targets
    answers: Targets
    scores: Floats
    explained: Bools
    calibrated: bool
    """Whether the method's probabilities are to be tempered on these images."""
    folds: list[tuple[Ints, Model]]
    """Each fold's held-out rows, and the model that was fitted without them."""
    reasons: "HeldOut | None" = None
    """The same without the overall look, where the default method has one."""

    @property
    def accuracy(self) -> float:
        return float(are_equal(self.answers, self.labels).mean())

    @cached_property
    def temperature(self) -> float:
        return best_temperature(self.scores, self.labels) if self.calibrated else 1.0

    @property
    def probabilities(self) -> Floats:
        return self.folds[0][1].as_probabilities(self.scores / self.temperature)

    @property
    def predictions(self) -> HeldOutPredictions:
        return HeldOutPredictions.of(self.probabilities, self.labels)


@dataclass(frozen=True, eq=False)
class Trials:
    """Each model's held-out answers, by its name. A linear probe's are under `probe`."""

    scheme: str
    classes: tuple[str, ...]
    results: dict[str, HeldOut]

    def figures(self, name: str) -> HeldOutFigures | None:
        """The card's `held_out` entry, or None where nothing was held out."""
        if (held := self.results.get(name)) is None:
            return None
        correct, probe = are_equal(held.answers, held.labels), self.results.get("probe")
        counts = zip(
            held.folds[0][1].labels, class_counts(held.labels, len(self.classes)), strict=False
        )
        return HeldOutFigures(
            scheme=self.scheme,
            images=len(correct),
            accuracy=held.accuracy,
            interval=interval(correct),
            balanced_accuracy=balanced_accuracy(held.answers, held.labels),
            temperature=held.temperature,
            calibration_error=calibration_error(held.probabilities, held.labels),
            probe=None if probe is None else probe.accuracy,
            untested=[name for name, count in counts if not count],
            explained=float(held.explained.mean()),
            right_and_explained=float((held.explained & correct).mean()),
        )


@contextmanager
def measuring(
    fit: Fit,
    task: Task,
    data: TrainingSet,
    settings: Settings | None = None,  # OLD
) -> Iterator[Callable[[], Trials]]:
    """Start fitting without each fold in turn, and yield a function that waits for the results.

    The final fit can run meanwhile. Every figure that whytree calls held out comes from here.
    """
    settings = settings or data.settings
    folds = held_out_folds(data, settings)
    recipe, fits = recipe_for(settings), [fit]

    def probed(part: Task) -> dict[str, Model]:
        has_look = settings.tree.overall_look and recipe.reads("tree.overall_look", settings)
        layer = part.probe(settings.probe.penalty) if has_look else yardstick(part, settings)
        return {"probe": probe_model(part, layer)}

    if settings.holdout.probe and settings.method != "probe":
        fits.append(probed)
    jobs = [partial(_trial, fits, task, held) for held in folds]
    scheme = "val" if data.validation.any() else "split" if len(folds) == 1 else "cross-validation"
    is_small = task.n_classes * (len(task.labels) + len(task.candidates)) <= _SIDE_BY_SIDE_UP_TO

    def trials() -> Trials:
        parts: dict[str, list[_Fold]] = {}
        with progress("Measuring on held-out images", len(jobs)) as advance:
            for outcome in outcomes:
                for name, part in outcome.items():
                    parts.setdefault(name, []).append(part)
                advance(1)
        return Trials(
            scheme,
            task.classes,
            {name: _joined(own, task, recipe.calibrated) for name, own in parts.items()},
        )

    with one_thread_each(), in_background(jobs, side_by_side=is_small) as outcomes:
        yield trials


def held_out_folds(data: TrainingSet, settings: Settings) -> list[Bools]:
    """The rows to hold out in turn: the data's own `val` split, or enough folds of whole groups."""
    if not settings.holdout.enabled:
        return []
    if data.validation.any():
        return [data.validation]
    folds = group_folds(data.images.labels, data.groups, settings.holdout, settings.seed)
    if not folds and data.counts["groups"] < len(data.images):
        warn(
            f"{data.images.origin}: no group of images can be held out without emptying a class, "
            "so accuracy is not measured. Add images from other groups."
        )
    return folds


def quietly_fitted(task: Task, settings: Settings) -> Model:
    """A fit made only to measure something. The real fit gives any warnings, once."""
    with quietly():
        return run_recipe(task, settings)


def _trial(fits: Sequence[Fit], task: Task, held: Bools) -> dict[str, _Fold]:
    """The fits share one task, and so its linear probe."""
    part, unseen, rows = task.take(~held), task.features.take(held), np.flatnonzero(held)
    return {
        name: _Fold(rows, model, decode(model.at_temperature(1), unseen, Decoding()))
        for fit in fits
        for name, model in fit(part).items()
    }


def _joined(folds: Sequence[_Fold], task: Task, calibrated: bool) -> HeldOut:
    rows = np.concatenate([fold.rows for fold in folds])
    answers, scores, explained, by_reasons = (
        np.concatenate([getattr(fold.decoded, name) for fold in folds])
        for name in ("answers", "scores", "explained", "reasons_scores")
    )
    models = [(fold.rows, fold.model) for fold in folds]
    held = HeldOut(rows, task.targets[rows], answers, scores, explained, calibrated, models)
    if not (folds[0].model.is_gated and len(folds[0].model.bank.unnamed)):
        return held
    alone = folds[0].model.as_answers(by_reasons)
    return replace(held, reasons=replace(held, answers=alone, scores=by_reasons))
