"""Correcting a model: drop, erase or add concepts, rename nodes, and refit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whytree.arrays import without_directions
from whytree.concepts.candidates import Candidates
from whytree.errors import WhytreeError, warn
from whytree.learn.recipes import run_recipe
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.names import listed
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.workflows.config import recorded, settings_of
from whytree.workflows.earlier import rebuilt_task
from whytree.workflows.edit_requests import Edits, records_of
from whytree.workflows.evaluate import is_training_set
from whytree.workflows.finishing import finished, unmeasured
from whytree.workflows.holdout import measuring
from whytree.workflows.replay import Record, Replay, dropped, renamed
from whytree.workflows.training_set import TrainingSet

_ERASED_BELOW = 0.01
_NOT_OF_THE_WEIGHTS = (
    "holdout",
    "marks",
    "none_of_these",
    "groups",
    "naming",
    "llm",
    "conceptnet",
)


@dataclass(frozen=True)
class Edited:
    model: Model
    records: list[dict[str, Any]]
    before: dict[str, Any] | None = None
    """The held-out figures without these edits, where they were measured."""
    after: dict[str, Any] | None = None


def edit(
    model: Model,
    edits: Edits,
    data: TrainingSet | None,
    settings: Settings,
    candidates: Candidates | None = None,
) -> Edited:
    """Apply the edits. With data, the weights are fitted again under the method's own objective."""
    records = records_of(edits, model, settings)
    if data is None and (edits.add or edits.erase):
        raise WhytreeError("--add and --erase need a refit. Give the training images as --data.")
    is_new_fit = data is not None and not _was_fitted_so(model, data, settings)
    if data is not None and (edits.drop or edits.add or edits.erase or is_new_fit):
        edited = _refitted(model, records, data, settings, candidates)
    elif edits.drop:
        changed = model
        for record in records:
            changed = dropped(changed, record) if record["action"] == "drop" else changed
        edited = Edited(unmeasured(changed), records)
    else:  # The model is already the fit of its concepts to this data.
        figures = None if data is None else model.card.get("held_out")
        edited = Edited(model, records, figures, figures)
    _warn_about_outcome(model, edited.model, records)
    return replace(edited, model=with_records(renamed(edited.model, records), records))


def with_records(model: Model, records: Sequence[Record]) -> Model:
    return replace(model, card={**model.card, "edits": [*model.card.get("edits", []), *records]})


def as_it_was_made(
    model: Model, task: Task, data: TrainingSet, settings: Settings
) -> Callable[[Task], Model]:
    """A function that repeats a model's fit and its edits so far, on a fold's training images."""
    replay = Replay(model.card.get("edits", []), model.bank, task, data.known_encoder, settings)
    return lambda part: replay(run_recipe(part, settings), part)


def measurable(settings: Settings, has_same_candidates: bool) -> Settings:
    """A model's own concepts were chosen on all its images, so they alone would flatter it."""
    if has_same_candidates or not settings.holdout.enabled:
        return settings
    warn(
        "Held-out accuracy is not measured, since that needs the candidates that the model was "
        "fitted from. Run `whytree evaluate` on images that it has not seen."
    )
    return updated(settings, {"holdout.enabled": False})


def _refitted(
    model: Model,
    records: list[dict[str, Any]],
    data: TrainingSet,
    settings: Settings,
    candidates: Candidates | None,
) -> Edited:
    task, has_same_candidates = rebuilt_task(model, data, settings, candidates)
    replay = Replay(records, model.bank, task, data.known_encoder, settings)
    for record in records:
        if record["action"] == "erase":
            kin = replay.kin(record["concept"], model)[1]
            record["with"] = [concept for concept in kin if concept != record["concept"]]
        elif record["action"] == "add":
            left = without_directions(replay.vector(record["concept"]), model.bank.erased)
            if np.linalg.norm(left) < _ERASED_BELOW:
                raise WhytreeError(
                    f"{record['concept']!r} was erased from this model. Edit the original instead."
                )
    made = as_it_was_made(model, task, data, settings)

    def before_and_after(part: Task) -> dict[str, Model]:
        before = made(part)
        return {"before": before, "after": replay(before, part)}

    with measuring(before_and_after, task, data, measurable(settings, has_same_candidates)) as wait:
        refitted = replay(model, task, always_refit=True).at_temperature(model.temperature)
        trials = wait()
    result = finished(refitted, task, data, trials, settings)
    return Edited(result, records, trials.figures("before"), trials.figures("after"))


def _was_fitted_so(model: Model, data: TrainingSet, settings: Settings) -> bool:
    images, ours, theirs = data.embeddings, recorded(settings), recorded(settings_of(model))
    same_settings = all(ours[key] == theirs[key] for key in ours if key not in _NOT_OF_THE_WEIGHTS)
    return same_settings and is_training_set(model, images)


def _warn_about_outcome(model: Model, edited: Model, records: Sequence[Record]) -> None:
    if edited.bank.reads_patches and any(record["action"] == "erase" for record in records):
        warn(
            "Taught concepts read the encoder's middle layers, which --erase cannot change, so "
            "they may still see what was erased. Mark images that lack it, too."
        )
    for record in records:
        if record["action"] == "add" and record["concept"] not in edited.concepts:
            warn(f"{record['concept']!r} got no weight: it adds nothing to the other concepts.")
        if record["action"] == "drop" and "class" in record:
            concept, labels = record["concept"], range(len(model.classes))
            lost = (c for c in labels if concept in model.concepts_of(c) - edited.concepts_of(c))
            if others := [model.classes[c] for c in lost if model.classes[c] != record["class"]]:
                warn(f"{concept!r} was a group's, so {listed(others)} lost it too. See --add.")
    for index, (before, after) in enumerate(zip(model.nodes, edited.nodes, strict=True)):
        for branch in np.flatnonzero(before.weights.any(axis=0) & ~after.weights.any(axis=0)):
            name = edited.branch_name(index, int(branch))
            warn(f"The branch {name!r} has no concept left. Give it one with --add.")
