"""The last step of a fit, an edit or a discovery: calibrate the model and record its data."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from whytree.arrays import Ints, class_counts
from whytree.errors import note
from whytree.learn.parts.candidates import part_columns
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.learn.teaching.candidates import teachable
from whytree.learn.teaching.lessons import teach
from whytree.learn.teaching.subject import evenly
from whytree.learn.threads import one_thread_each
from whytree.marks.marks import PRESENT_FROM
from whytree.measure.truth import Sightings, fair_sample, truth_against
from whytree.model.card import DataCounts, recorded
from whytree.model.evidence import ENOUGH_CHECKS, Evidence
from whytree.model.kinds.leaning import Leaning
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.teaching import Teaching
from whytree.settings import Settings
from whytree.tasks.steps.holdout import Trials
from whytree.tasks.steps.training_set import TrainingSet

_MOST_IMAGES_TO_EXPLAIN = 1000
_MOST_CONCEPTS = 0.8


def finished(model: Model, task: Task, data: TrainingSet, trials: Trials) -> Model:
    """The model as it is saved. `trials` holds its held-out answers as `after`, if it has any."""
    settings, held = data.settings, trials.results.get("after")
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


def _teaching(
    model: Model, task: Task, folds: Sequence[tuple[Ints, Model]], settings: Settings
) -> Teaching | None:
    """`folds` holds each fold's held-out rows, and the model that was fitted without them."""
    if any(isinstance(block, Leaning) for block in model.bank.blocks):
        return model.card.teaching
    if not (task.marks and task.marks.known.any() and recipe_for(settings).teaches_on_patches):
        return None
    concepts: dict[str, Evidence] = {}
    if marks := teachable(task):
        concepts |= zip(marks.concepts, teach(task, marks).concepts.checks, strict=True)
    for column in np.flatnonzero(part_columns(task)):
        values, name = task.marks.values[:, column], task.marks.concepts[column]
        yes, no = int((values >= PRESENT_FROM).sum()), int((values < PRESENT_FROM).sum())
        concepts[name] = Evidence("part", yes, no, right=0)
    settled = [
        (one := concepts.get(name)) is not None
        and (one.checks >= ENOUGH_CHECKS or one.verdict in ("sound", "follows_class", "part"))
        for name in set(model.concepts) - set(model.parts)
    ]
    enough = sum(settled) > _MOST_CONCEPTS * len(settled)
    found, fair = Teaching(concepts, enough, task.tokens is not None), fair_sample(task.marks)
    if not (folds and fair.known.any()):
        return found
    # The marked images come first. The others help to tell each class's commonest reasons.
    most, turns, rows = _MOST_IMAGES_TO_EXPLAIN // len(folds), [], []
    for held, fold in folds:
        is_marked = fair.known[held].any(axis=1)
        own = np.append(evenly(held[is_marked], most), evenly(held[~is_marked], most))[:most]
        turns.append((fold, task.features.take(own)))
        rows += own.tolist()
    measured = dict(
        truth_against(Sightings.of(turns, task.targets[rows]), fair.take(np.array(rows)))
    )
    return replace(found, **{f.name: measured[f.name] for f in fields(found) if f.name in measured})
