"""What editing and discovery share: a change to a model, measured before and after."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from whytree.errors import warn
from whytree.learn.task import Task
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.settings.parsing import updated
from whytree.tasks.steps.holdout import Trials, cross_validated
from whytree.tasks.steps.learning_task import has_same_candidates
from whytree.tasks.steps.replay import Replay
from whytree.tasks.steps.training_set import TrainingSet


class Change(NamedTuple):
    before: Model
    after: Model
    edits: list[Edit]


def measured_change(
    change: Callable[[Model, Task], Change], task: Task, data: TrainingSet
) -> tuple[Change, Trials]:
    """Change the previous model. To measure that, each fold makes the model anew and changes it."""
    model, as_it_was_made = data.previous, Replay.of_previous(task, data).fit
    assert model is not None

    def before_and_after(part: Task) -> dict[str, Model]:
        before, after, _ = change(as_it_was_made(part), part)
        return {"before": before, "after": after}

    # A model's own concepts were chosen on all its images, so they alone would flatter it.
    if data.settings.holdout.enabled and not has_same_candidates(model, task):
        warn(
            "Held-out accuracy is not measured, since that needs the candidates that the model was "
            "fitted from. Run `whytree evaluate` on images that it has not seen."
        )
        data = replace(data, settings=updated(data.settings, {"holdout.enabled": False}))
    done, trials = cross_validated(lambda: change(model, task), before_and_after, task, data)
    # It keeps its temperature, unless it has gained or lost an overall look.
    if (done.after.reasons_temperature is None) == (model.reasons_temperature is None):
        done = done._replace(after=done.after.at_temperature(model.temperature))
    return done, trials
