"""What editing and discovery share: a change to a model, measured before and after."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from whytree.errors import warn
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.settings.parsing import updated
from whytree.tasks.steps.holdout import Trials, measuring
from whytree.tasks.steps.problem import has_same_candidates
from whytree.tasks.steps.replay import Replay
from whytree.tasks.steps.training_set import TrainingSet


def measuring_change(
    change: Callable[[Model, Task], tuple[Model, Model]], task: Task, data: TrainingSet
) -> AbstractContextManager[Callable[[], Trials]]:
    """As `measuring`. Each fold makes the model anew, and `change` gives it before and after."""
    assert data.previous is not None
    as_it_was_made = Replay.of_previous(task, data).fit

    def before_and_after(part: Task) -> dict[str, Model]:
        before, after = change(as_it_was_made(part), part)
        return {"before": before, "after": after}

    # A model's own concepts were chosen on all its images, so they alone would flatter it.
    if data.settings.holdout.enabled and not has_same_candidates(data.previous, task):
        warn(
            "Held-out accuracy is not measured, since that needs the candidates that the model was "
            "fitted from. Run `whytree evaluate` on images that it has not seen."
        )
        data = replace(data, settings=updated(data.settings, {"holdout.enabled": False}))
    return measuring(before_and_after, task, data)


def as_tempered(refitted: Model, model: Model) -> Model:
    """At the earlier model's temperature, unless one of the two has no overall look."""
    is_alike = (refitted.reasons_temperature is None) == (model.reasons_temperature is None)
    return refitted.at_temperature(model.temperature) if is_alike else refitted
