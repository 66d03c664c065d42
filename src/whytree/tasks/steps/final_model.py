"""The last step of a fit, an edit or a discovery: calibrate the model and record its data."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from whytree.arrays import Ints, class_counts
from whytree.errors import note
from whytree.learn.sampling import evenly
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
from whytree.measure.truth import Citations, fair_sample, truth_against
from whytree.model.card import DataCounts, recorded
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.teaching import Teaching
from whytree.tasks.steps.holdout import Trials
from whytree.tasks.steps.training_set import TrainingSet

_MOST_IMAGES_TO_EXPLAIN = 1000


def finished(model: Model, task: Task, data: TrainingSet, trials: Trials) -> Model:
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
        settings=recorded(data.settings),
        data=counts,
        held_out=trials.figures("after"),
        teaching=_with_truth(model.card.teaching, task, held.folds if held else ()),
        converged=model.converged,
    )
    model = replace(
        model if held is None else model.at_temperature(held.temperature),
        familiarity=data.familiarity(),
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
    old = model.card.teaching
    teaching = old and Teaching(old.concepts, old.enough, old.on_pictures, old.leans_on_class)
    model = replace(model, held_out=None, reasons_held_out=None)
    return model.with_card(held_out=None, teaching=teaching)


def _with_truth(
    found: Teaching | None, task: Task, folds: Sequence[tuple[Ints, Model]]
) -> Teaching | None:
    """`folds` holds each fold's held-out rows, and the model that was fitted without them."""
    if not (found and folds and task.marks) or found.leans_on_class:
        return found
    if not (fair := fair_sample(task.marks)).known.any():
        return found
    # The marked images come first. The others help to tell each class's commonest reasons.
    most, turns, rows = _MOST_IMAGES_TO_EXPLAIN // len(folds), [], []
    for held, fold in folds:
        is_marked = fair.known[held].any(axis=1)
        own = np.append(evenly(held[is_marked], most), evenly(held[~is_marked], most))[:most]
        turns.append((fold, task.features.take(own)))
        rows += own.tolist()
    said = Citations.of(turns, task.targets[rows])
    measured: Mapping[str, Any] = truth_against(said, fair.take(np.array(rows)))
    return replace(found, **{f.name: measured[f.name] for f in fields(found) if f.name in measured})
