"""The last step of a fit, an edit or a discovery: calibrate the model and record its data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Ints, class_counts
from whytree.errors import note
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.learn.teaching.asking import has_enough_marks
from whytree.learn.teaching.attention import evenly
from whytree.learn.teaching.candidates import teachable
from whytree.learn.teaching.lessons import teach
from whytree.learn.threads import one_thread_each
from whytree.measure.truth import truth
from whytree.model.card import DataCounts, recorded
from whytree.model.explaining import explain
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.teaching import Teaching
from whytree.settings import Settings
from whytree.tasks.steps.holdout import Trials
from whytree.tasks.steps.training_set import TrainingSet

_MOST_IMAGES_TO_EXPLAIN = 1000


def finished(
    model: Model, task: Task, data: TrainingSet, trials: Trials, settings: Settings
) -> Model:
    """The model as it is saved. `trials` holds its held-out answers as `after`, if it has any."""
    held = trials.results.get("after")
    alone = held.reasons if held else None
    if model.converged is False:
        note(f"The {model.method} solver ran out of steps before it converged.")
    counts = DataCounts(
        images=len(task.labels),
        per_class=dict(
            zip(task.classes, class_counts(task.targets, task.n_classes).tolist(), strict=True)
        ),
        candidates=model.card.data.candidates,
        skipped=len(data.images.skipped),
        group_column=data.images.group_column,
        **data.counts,
    )
    model = model.with_card(
        settings=recorded(settings),
        data=counts,
        held_out=trials.figures("after"),
        teaching=_teaching(model, task, held.folds if held else (), settings),
        converged=model.converged,
    )
    model = replace(
        model if held is None else model.at_temperature(held.temperature),
        familiarity=data.familiarity,
        held_out=held.predictions if held else None,
        reasons_held_out=alone.predictions if alone else None,
        reasons_temperature=alone.temperature if alone else model.reasons_temperature,
        provenance=data.provenance,
        marks=data.marks,
    )
    with one_thread_each():
        return with_levels(model, task.features, task.targets)


def unmeasured(model: Model) -> Model:
    """A model whose weights were changed without data, so that its figures no longer hold."""
    teaching = model.card.teaching and Teaching(
        model.card.teaching.concepts, model.card.teaching.enough
    )
    model = replace(model, held_out=None, reasons_held_out=None)
    return model.with_card(held_out=None, teaching=teaching)


def _teaching(
    model: Model, task: Task, folds: Sequence[tuple[Ints, Model]], settings: Settings
) -> Teaching | None:
    """`folds` holds each fold's held-out rows, and the model that was fitted without them."""
    marks = teachable(task)
    if marks is None or not recipe_for(settings).teaches_on_patches:
        return None
    taught, of_images = teach(task, marks).concepts, marks.only(~marks.by_class)
    explanations, rows = [], []
    for held, fold in folds:
        marked = held[of_images.known[held].any(axis=1)]
        if len(own := evenly(marked, _MOST_IMAGES_TO_EXPLAIN // len(folds))):
            explanations += explain(fold, task.features.take(own), [""] * len(own))
            rows += own.tolist()
    explained = np.array(rows, dtype=np.intp)
    found = truth(explanations, of_images.take(explained), task.labels[explained])
    return Teaching(
        dict(zip(taught.names, taught.checks, strict=True)),
        has_enough_marks(model, task, marks.of_concepts(model.concepts)),
        found.truth,
        found.truth_interval,
        found.truth_reasons,
        found.truth_by_model,
    )
