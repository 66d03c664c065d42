"""What a model's card records of its teaching. `model/standing.py` reads it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whytree.arrays import Ints
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.learn.teaching.asking import has_enough_marks
from whytree.learn.teaching.attention import evenly
from whytree.learn.teaching.candidates import teachable
from whytree.learn.teaching.lessons import teach
from whytree.measure.truth import truth
from whytree.model.explaining import explain
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.workflows.mark_records import aligned

_HELD_OUT_KEYS = ("truth", "truth_interval", "truth_reasons", "truth_by_model")
_MOST_IMAGES_TO_EXPLAIN = 1000


def teaching_card(
    model: Model, task: Task, folds: Sequence[tuple[Ints, Model]], settings: Settings
) -> dict[str, Any] | None:
    """`folds` holds each fold's held-out rows, and the model that was fitted without them."""
    marks = teachable(task)
    if marks is None or not recipe_for(settings).teaches_on_patches:
        return None
    taught = teach(task, marks).concepts
    return {
        "concepts": dict(zip(taught.names, map(asdict, taught.checks), strict=True)),
        "enough": has_enough_marks(model, task, aligned(marks, model.concepts)),
        **_held_out_truth(task, marks.only(~marks.by_class), folds),
    }


def _held_out_truth(
    task: Task, marks: Marks, folds: Sequence[tuple[Ints, Model]]
) -> dict[str, Any]:
    explanations, rows = [], []
    for held, model in folds:
        own = evenly(held[marks.known[held].any(axis=1)], _MOST_IMAGES_TO_EXPLAIN // len(folds))
        if len(own):
            explanations += explain(model, task.features.take(own), [""] * len(own))
            rows += own.tolist()
    explained = np.array(rows, dtype=np.intp)
    found = asdict(truth(explanations, marks.take(explained), task.labels[explained]))
    return {key: found[key] for key in _HELD_OUT_KEYS}
