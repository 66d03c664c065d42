"""Correcting a model: drop, erase or add concepts, rename nodes and classes, and refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from whytree.arrays import without_directions
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, warn
from whytree.learn.task import Task
from whytree.measure.leaks import is_training_set
from whytree.model.card import HeldOutFigures, recorded
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.model.renaming import with_classes_renamed, with_concept_reworded
from whytree.names import listed
from whytree.tasks.config import settings_of
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.edit_requests import EditRequests, resolved
from whytree.tasks.steps.final_model import finished, unmeasured
from whytree.tasks.steps.learning_task import task_as_fitted
from whytree.tasks.steps.refit import Change, measured_change
from whytree.tasks.steps.replay import Replay, dropped, with_nodes_renamed
from whytree.tasks.steps.training_set import TrainingSet, refitting_set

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
    edits: list[Edit]
    before: HeldOutFigures | None = None
    """The held-out figures without these edits, where they were measured."""
    after: HeldOutFigures | None = None


def edit(fitted: FittedModel, requests: EditRequests, images: ImageSet | None = None) -> Edited:
    """Apply the edits. With images, the weights are fitted again under the method's objective."""
    model = fitted.model
    edits = resolved(requests, model, fitted.refit_settings)
    if images is None and (requests.add or requests.erase):
        raise WhytreeError("--add and --erase need a refit. Give the training images as --data.")
    data = None if images is None else refitting_set(fitted, images)
    changes_weights = any(one.action != "rename" for one in edits)
    if data is not None and (changes_weights or not _was_fitted_so(model, data)):
        edited = _refitted(model, edits, data)
    elif changes_weights:
        changed = reduce(dropped, (one for one in edits if one.action == "drop"), model)
        edited = Edited(unmeasured(changed), edits)
    else:  # The model is already the fit of its concepts to this data.
        figures = None if data is None else model.card.held_out
        edited = Edited(model, edits, figures, figures)
    _warn_about_outcome(model, edited.model, edits)
    return replace(edited, model=with_edits(edited.model, edited.edits))


def with_edits(model: Model, edits: Sequence[Edit]) -> Model:
    """The model with these edits on its card, and with the names that they give."""
    model = with_nodes_renamed(model, edits).with_card(edits=(*model.card.edits, *edits))
    renames = [one for one in edits if one.action == "rename"]
    for one in renames:
        model = with_concept_reworded(model, one.concept, one.name) if one.concept else model
    return with_classes_renamed(model, {one.class_: one.name for one in renames if one.class_})


def _refitted(model: Model, edits: list[Edit], data: TrainingSet) -> Edited:
    task = task_as_fitted(data)
    replay = Replay(edits, model.bank, task, data.known_encoder, data.settings)
    for index, one in enumerate(edits):
        if one.action == "erase":
            kin = replay.kin(one.concept, model)[1]
            edits[index] = replace(one, with_=tuple(name for name in kin if name != one.concept))
        elif one.action == "add" and one.concept not in replay.parts:
            left = without_directions(replay.vector(one.concept), model.bank.erased)
            if np.linalg.norm(left) < _ERASED_BELOW:
                raise WhytreeError(
                    f"{one.concept!r} was erased from this model. Edit the original instead."
                )

    def edited(start: Model, part: Task) -> Change:
        return Change(start, replay(start, part, always_refit=start is model), edits)

    change, trials = measured_change(edited, task, data)
    result = finished(change.after, task, data, trials)
    return Edited(result, edits, trials.figures("before"), trials.figures("after"))


def _was_fitted_so(model: Model, data: TrainingSet) -> bool:
    ours, theirs = recorded(data.settings), recorded(settings_of(model))
    same_settings = all(ours[key] == theirs[key] for key in ours if key not in _NOT_OF_THE_WEIGHTS)
    return same_settings and is_training_set(model, data.images)


def _warn_about_outcome(model: Model, edited: Model, edits: Sequence[Edit]) -> None:
    if edited.bank.needs and any(one.action == "erase" for one in edits):
        warn(
            "Taught concepts and parts read the encoder's middle layers, which --erase cannot "
            "change, so they may still see it. Mark images that lack it, or --drop such a part."
        )
    for one in edits:
        if one.action == "add" and one.concept not in edited.concepts:
            warn(f"{one.concept!r} got no weight: it adds nothing to the other concepts.")
        if one.action == "drop" and one.class_:
            concept, labels = one.concept, range(len(model.classes))
            lost = (c for c in labels if concept in model.concepts_of(c) - edited.concepts_of(c))
            if others := [model.classes[c] for c in lost if model.classes[c] != one.class_]:
                warn(f"{concept!r} was a group's, so {listed(others)} lost it too. See --add.")
    for index, (before, after) in enumerate(zip(model.nodes, edited.nodes, strict=True)):
        had, has = (node.concept_weights.any(axis=0) for node in (before, after))
        for branch in np.flatnonzero(had & ~has):
            name = edited.branch_name(index, int(branch))
            warn(f"The branch {name!r} has no concept left. Give it one with --add.")
