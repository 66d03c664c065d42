"""Teaching by questions: what to ask next, and what the answers say of a model."""

import os
from dataclasses import replace
from typing import Any

from whytree.api.fitted import IN_MEMORY, Data, FittedModel
from whytree.data.embeddings import Embeddings
from whytree.data.recording import check_recordable
from whytree.errors import WhytreeError, note, quietly
from whytree.files import PathLike
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.measure.truth import Truth
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.model.standing import standing
from whytree.workflows.ask import Pair, answer_with_llm, next_questions, reasons_to_check
from whytree.workflows.config import settings_of
from whytree.workflows.inputs import Sample
from whytree.workflows.mark_records import merged, no_marks
from whytree.workflows.marks import marks_for
from whytree.workflows.tasks import with_marked_concepts
from whytree.workflows.training_set import TrainingSet
from whytree.workflows.truth import truth_of

__all__ = ["ask", "checked_truth", "next_questions", "reasons_to_check", "standing", "with_marks"]


def ask(
    fitted: FittedModel,
    data: Data,
    marks: PathLike | None = None,
    count: int = 20,
    *,
    check: bool = False,
    llm: bool = False,
    concept: str | None = None,
) -> list[dict[str, Any]]:
    """The rows of `ask --json`. The table `marks` need not exist, and only `llm` writes to it."""
    if count < 1:
        raise WhytreeError(f"--count is {count}. Ask for at least one question.")
    if check and concept is not None:
        raise WhytreeError("--check draws among all the reasons, to be fair. Name no concept.")
    if llm:
        if marks is None:
            raise WhytreeError("--llm writes its answers into a table. Name one with --marks.")
        check_recordable(marks)
    if check:
        sample, pairs = _checks(fitted, data, marks, count)
    else:
        sample, pairs = _lessons(fitted, data, marks, count, concept)
    if len(pairs) < count:
        note(f"Only {len(pairs)} question(s) are still open." if pairs else "All is answered.")
    rows: list[dict[str, Any]] = [
        {"id": sample.images.names[row], "concept": name} for row, name in pairs
    ]
    if llm and marks is not None:
        answers = answer_with_llm(pairs, sample, marks, fitted.settings)
        rows = [row | {"answer": one or None} for row, one in zip(rows, answers, strict=True)]
    return rows


def with_marks(task: Task, training: TrainingSet, marks: PathLike) -> Task:
    """The task with the table's marks as they now stand, laid over those that it had."""
    found = marks_for(marks, training.embeddings, training.origin, missing_ok=True)
    found = found if task.marks is None else merged(found, task.marks)
    candidates = with_marked_concepts(task.candidates, found, training)
    return replace(task, marks=found if found.concepts else None, candidates=candidates)


def checked_truth(model: Model, images: Embeddings, marks: Marks | None) -> Truth:
    """Truth on the marks that did not teach this model. Call it before a refit learns them."""
    with quietly():
        return truth_of(model, images, marks or no_marks(len(images)))


def _lessons(
    fitted: FittedModel, data: Data, marks: PathLike | None, count: int, concept: str | None
) -> tuple[Sample, list[Pair]]:
    own = settings_of(fitted.model)
    if not recipe_for(own).reads("marks", own):
        raise WhytreeError(
            f"Marks cannot teach a {own.method} model. Fit one with the default method, "
            "or measure this one's reasons with --check."
        )
    task, training = fitted.task_on(data, marks)
    pairs = next_questions(task, fitted.model, count, concept=concept, seed=_seed(fitted))
    sources = None if training.examples is None else [one.source for one in training.examples]
    return Sample(training.embeddings, sources, training.origin), pairs


def _checks(
    fitted: FittedModel, data: Data, marks: PathLike | None, count: int
) -> tuple[Sample, list[Pair]]:
    """On the images that `evaluate` would measure."""
    if not fitted.model.concepts:
        raise WhytreeError("This model gives no reasons to check. Fit one with the default method.")
    if isinstance(data, str | os.PathLike):
        sample = fitted.inputs.test_sample(data)
    else:
        sample = fitted.inputs.sample(data, IN_MEMORY, strict=True)
    found = (
        None if marks is None else marks_for(marks, sample.images, sample.origin, missing_ok=True)
    )
    return sample, reasons_to_check(fitted.model, sample.images, found, count, _seed(fitted))


def _seed(fitted: FittedModel) -> int:
    """The model's own, unless the user has set one."""
    given = fitted.settings
    return given.seed if "seed" in given.model_fields_set else settings_of(fitted.model).seed
