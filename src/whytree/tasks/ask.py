"""The questions to put to a person next, or to a vision-language model."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import NotRequired, TypedDict

import numpy as np

from whytree.arrays import Floats
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, note
from whytree.files import PathLike
from whytree.learn.parts.fit import part_columns
from whytree.learn.recipes import recipe_for
from whytree.learn.sampling import evenly_by_class
from whytree.learn.task import Task
from whytree.learn.teaching.asking import plan
from whytree.learn.tree.describing import describe
from whytree.marks.cells import Answer
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.marks.writing import Mark, check_recordable, editing
from whytree.measure.truth import Citations, taught_by
from whytree.model.edits import struck
from whytree.model.kinds.parts import class_of_part
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings.tree import TreeSettings
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.learning_task import task_as_fitted
from whytree.tasks.steps.training_set import refitting_set

_MOST_NEW_CONCEPTS = 400
_IMAGES_TO_EXPLAIN = 150
_REASONS_BEFORE_SIGNS = 20
_SECONDS_BETWEEN_WRITES = 1.0


class Question(TypedDict):
    """A row of `ask --json`."""

    id: str
    concept: str
    click: NotRequired[bool]
    """There, and true, where a place would teach more than a yes."""
    answer: NotRequired[Answer | None]


def ask(
    fitted: FittedModel,
    images: ImageSet,
    *,
    marks: PathLike | None = None,
    count: int = 20,
    check: bool = False,
    llm: bool = False,
    concept: str | None = None,
) -> list[Question]:
    """The table `marks` need not exist, and only `llm` writes to it.

    With `check`, the questions are about the images that `evaluate` would measure.
    """
    model, settings = fitted.model, fitted.refit_settings
    if count < 1:
        raise WhytreeError(f"--count is {count}. Ask for at least one question.")
    if check and concept is not None:
        raise WhytreeError("--check draws among all the reasons, to be fair. Name no concept.")
    if check and not model.concepts:
        raise WhytreeError("This model gives no reasons to check. Fit one with the default method.")
    if not (check or recipe_for(settings).reads("marks", settings)):
        raise WhytreeError(
            f"Marks cannot teach a {settings.method} model. Fit one with the default method, "
            "or measure this one's reasons with --check."
        )
    if llm:
        if marks is None:
            raise WhytreeError("--llm writes its answers into a table. Name one with --marks.")
        check_recordable(marks)
    table = None if marks is None else read_marks(marks, missing_ok=True)
    if check:
        images = fitted.encode(images.to_measure())
        found = Marks.none() if table is None else match(table, images, may_miss=True)
        asked = reasons_to_check(model, images, found.on(images), count, settings.seed)
    else:
        data = refitting_set(fitted, images, table=table, to_be_marked=True)
        images, task = data.images, task_as_fitted(data)
        asked = next_questions(task, model, count, concept=concept, seed=settings.seed)
    if len(asked) < count:
        note(f"Only {len(asked)} question(s) are still open." if asked else "All is answered.")
    rows = [Question(id=images.ids[one.picture], concept=one.concept) for one in asked]
    if llm and marks is not None:
        for row, answer in zip(rows, _answer_with_llm(fitted, asked, images, marks), strict=True):
            row["answer"] = answer or None
    elif not check and model.card.teaching:
        for row in rows:
            if model.card.teaching.wants_click(row["concept"]):
                row["click"] = True
    return rows


def next_questions(
    task: Task,
    model: Model,
    count: int,
    *,
    concept: str | None = None,
    one_concept: bool = False,
    waiting: Sequence[Mark] = (),
    passed_over: Collection[str] = (),
    seed: int = 0,
) -> list[Mark]:
    """The most useful questions that `task.marks` leave open, among all the task's candidates.

    They are all about `concept` if one is given, which need not be a candidate, or with
    `one_concept` about the one that most deserves that many. None is among those `waiting` for an
    answer, nor about a concept that was `passed_over`.
    """
    marks, cited = task.marks or Marks.none(len(task.labels)), _cited(task, model)
    if concept is None:
        begun = [*marks.concepts, *(one.concept for one in waiting)]
        names = _concepts_to_consider(task, model, begun, cited, count)
    else:
        names = _with_rivals(concept, task)
        passed_over = [*passed_over, *names[1:]]  # Its rivals are there only to settle it.
    if not names:
        raise WhytreeError(
            "The model has no concepts to ask about. Name some as columns of the --marks file."
        )
    marks, keys = marks.of_concepts(names), np.array([folded(name) for name in names])
    closed = marks.unsure | np.isin(keys, [folded(name) for name in passed_over])
    for one in waiting:
        closed[one.picture] |= keys == folded(one.concept)
    shares = np.array([cited.get(name, np.zeros(task.n_classes)) for name in names]).T
    pairs = plan(task, replace(marks, unsure=closed), shares, count, seed, one_concept)
    return [Mark(row, names[column]) for row, column in pairs]


def reasons_to_check(
    model: Model, images: ImageSet, marks: Marks, count: int, seed: int = 0
) -> list[Mark]:
    """Main reasons that have no answer yet, drawn at random, so that their truth is a fair sample.

    Once some are answered, a class's commonest reasons are also drawn where they were not cited,
    until as large a share of those is answered. That is what truth is compared with.
    No image is asked about a concept that it taught, and images that taught any come last.
    """
    said = Citations.of([(model, images.features)], images.targets)
    marks, taught = marks.of_concepts(said.concepts), taught_by(model, images, said.concepts)
    can_be_asked = ~taught & np.array([not class_of_part(name) for name in said.concepts], bool)
    is_answered, random = marks.answered & ~marks.by_class, np.random.default_rng(seed)
    pools = [said.cited & can_be_asked]
    if (pools[0] & is_answered).sum() >= min(_REASONS_BEFORE_SIGNS, pools[0].sum()):
        pools.append(said.class_table & ~said.cited & can_be_asked)
    drawn = []
    for pool in pools:
        cells = random.permutation(np.argwhere(pool & ~is_answered)).tolist()
        shares = (np.arange(len(cells)) + (pool & is_answered).sum() + 0.5) / max(pool.sum(), 1)
        drawn += [(taught[c[0]].any(), share, *c) for share, c in zip(shares, cells, strict=True)]
    # Shuffled, so that their order does not tell which were cited.
    chosen = random.permutation([cell[2:] for cell in sorted(drawn)[:count]]).tolist()
    return [Mark(row, said.concepts[column], checked=True) for row, column in chosen]


def _answer_with_llm(
    fitted: FittedModel, asked: Sequence[Mark], images: ImageSet, path: PathLike
) -> list[Answer]:
    """Write a vision-language model's answers into the table as they come, as model-labelled.

    A question with no usable reply gets the empty answer, and stays open.
    """
    from whytree.concepts.llm.marking import llm_marks

    if images.sources is None:
        raise WhytreeError(
            f"{images.origin}: --llm must show the images. Give them, not their embeddings."
        )
    if not asked:
        return []

    def write() -> None:
        with editing(path, images) as sheet:
            sheet.adopt(fitted.model.marks)
            sheet.record(unwritten)
        unwritten.clear()

    pictures = [(images.sources[one.picture], one.concept) for one in asked]
    answers: list[Answer] = []
    unwritten: list[Mark] = []
    written_at = time.monotonic()
    try:
        for one, reply in zip(asked, llm_marks(pictures, fitted.settings), strict=True):
            answers.append("?" if reply == "can't tell" else reply or "")
            if reply:
                unwritten.append(one._replace(answer=answers[-1], by_model=True))
            if unwritten and time.monotonic() - written_at > _SECONDS_BETWEEN_WRITES:
                write()
                written_at = time.monotonic()
    finally:
        if unwritten:
            write()
    note(f"{path}: added {sum(map(bool, answers))} model-labelled answer(s).")
    return answers


def _cited(task: Task, model: Model) -> dict[str, Floats]:
    """For each main reason, the share of each class's images that cite it."""
    rows = evenly_by_class(task.labels, np.arange(task.n_classes), _IMAGES_TO_EXPLAIN)
    said = Citations.of([(model, task.features.take(rows))], task.targets[rows])
    pairs = zip(said.concepts, said.shares.T, strict=True)
    return {name: shares for name, shares in pairs if shares.any()}


def _concepts_to_consider(
    task: Task, model: Model, begun: list[str], cited: dict[str, Floats], count: int
) -> list[str]:
    """Those that are begun, the model's reasons, then the phrases that best describe a class."""
    candidates, others = task.candidates, []
    if candidates:
        flat = Tree.flat(task.n_classes)
        phrases, _, penalty_factor = describe(task, flat, candidates, TreeSettings().shortlist)
        order = np.argsort(penalty_factor.min(axis=0), kind="stable")
        others = [phrases.texts[row] for row in order[: max(_MOST_NEW_CONCEPTS, count)]]
    reasons = sorted(cited, key=lambda name: -cited[name].sum())
    spelling = {folded(name): name for name in (*begun[::-1], *candidates.texts, *model.concepts)}
    unwanted = set(map(folded, struck(model.card.edits))) - set(map(folded, model.concepts))
    unwanted |= {folded(name) for name in model.parts if class_of_part(name)}  # Nobody could say.
    if task.marks:  # A yes without a place teaches these little.
        unwanted |= set(map(folded, compress(task.marks.concepts, part_columns(task))))
    names = (*begun, *reasons, *model.concepts, *others)
    return [spelling[key] for key in dict.fromkeys(map(folded, names)) if key not in unwanted]


def _with_rivals(concept: str, task: Task) -> list[str]:
    """The concept as the candidates spell it, then the other answers to its question."""
    if not (key := folded(concept)):
        raise WhytreeError("A concept cannot be empty. Give a short phrase.")
    name = next((text for text in task.candidates.texts if folded(text) == key), concept.strip())
    own = (q.answers for q in task.candidates.questions if key in map(folded, q.answers))
    return [name, *dict.fromkeys(one for answers in own for one in answers if folded(one) != key)]
