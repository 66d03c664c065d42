"""Accuracy and calibration from images that a fit has not seen."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal, class_counts
from whytree.encode.streams import usable_cores
from whytree.errors import quietly, warn
from whytree.learn.probe import probe_model, yardstick
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
from whytree.measure.accuracy import balanced_accuracy, interval
from whytree.measure.calibration import best_temperature, calibration_error
from whytree.measure.folds import group_folds
from whytree.model.card import HeldOutFigures
from whytree.model.coverage import HeldOutPredictions
from whytree.model.decoding import Decoded, decode
from whytree.model.model import Model
from whytree.progress import progress
from whytree.settings import Settings
from whytree.tasks.steps.training_set import TrainingSet

Result = TypeVar("Result")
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
    results: dict[str, HeldOut]

    def figures(self, name: str) -> HeldOutFigures | None:
        """The card's `held_out` entry, or None where nothing was held out."""
        if (held := self.results.get(name)) is None:
            return None
        correct, probe = are_equal(held.answers, held.labels), self.results.get("probe")
        model = held.folds[0][1]
        counts = zip(model.labels, class_counts(held.labels, len(model.classes)), strict=False)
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


def cross_validated(
    final_fit: Callable[[], Result], fit: Fit, task: Task, data: TrainingSet
) -> tuple[Result, Trials]:
    """Run the final fit and, beside it, `fit` without each fold in turn.

    Every figure that whytree calls held out comes from here.
    """
    folds, cores = _folds(data), usable_cores()
    is_small = task.n_classes * (len(task.labels) + len(task.candidates)) <= _SIDE_BY_SIDE_UP_TO
    pool, by_name = ThreadPoolExecutor(cores), defaultdict(list)
    each = pool.map if is_small and cores > 1 else map
    try:
        with one_thread_each():
            outcomes = each(partial(_trial, fit, task, data.settings), folds)
            result = final_fit()
            with progress("Measuring on held-out images", len(folds)) as advance:
                for outcome in outcomes:
                    for name, fold in outcome.items():
                        by_name[name].append(fold)
                    advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    scheme = "val" if data.validation.any() else "split" if len(folds) == 1 else "cross-validation"
    calibrated = recipe_for(data.settings).calibrated
    results = {name: _joined(own, task, calibrated) for name, own in by_name.items()}
    return result, Trials(scheme, results)


def _folds(data: TrainingSet) -> list[Bools]:
    """The rows to hold out in turn: the data's own `val` split, or enough folds of whole groups."""
    settings = data.settings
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


def _trial(fit: Fit, task: Task, settings: Settings, held: Bools) -> dict[str, _Fold]:
    part, unseen, rows = task.take(~held), task.features.take(held), np.flatnonzero(held)
    with quietly(), one_thread_each():
        models = fit(part)
        if settings.holdout.probe and settings.method != "probe":
            models["probe"] = _probe(part, settings)
        return {
            name: _Fold(rows, model, decode(model.at_temperature(1), unseen))
            for name, model in models.items()
        }


def _probe(task: Task, settings: Settings) -> Model:
    """An overall look has fitted one on this task already."""
    look = settings.tree.overall_look and recipe_for(settings).reads("tree.overall_look", settings)
    layer = task.probe(settings.probe.penalty) if look else yardstick(task, settings)
    return probe_model(task, layer)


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
