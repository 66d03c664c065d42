"""The questions to put to a person next, or to a vision-language model."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from whytree.arrays import Floats
from whytree.data.embeddings import Embeddings
from whytree.data.recording import Answer, record_marks
from whytree.errors import WhytreeError, note
from whytree.files import PathLike
from whytree.learn.task import Task
from whytree.learn.teaching.asking import plan
from whytree.learn.teaching.attention import evenly
from whytree.learn.tree.describing import describe
from whytree.learn.tree.images import Images
from whytree.model.explaining import explain
from whytree.model.features import Features
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import Settings
from whytree.settings.tree import TreeSettings
from whytree.workflows.inputs import Sample
from whytree.workflows.mark_records import aligned, no_marks, taught_by
from whytree.workflows.marks import row_keys

Pair: TypeAlias = tuple[int, str]
"""A question: an image's row, and a concept."""

_MOST_NEW_CONCEPTS = 400
_IMAGES_TO_EXPLAIN = 150
_SECONDS_BETWEEN_WRITES = 1.0


def next_questions(
    task: Task,
    model: Model,
    count: int,
    *,
    concept: str | None = None,
    one_concept: bool = False,
    seed: int = 0,
) -> list[Pair]:
    """The most useful questions that `task.marks` leave open, among all the task's candidates.

    They are all about `concept` if one is given, which need not be a candidate, or with
    `one_concept` about the one that most deserves that many.
    """
    marks = task.marks or no_marks(len(task.labels))
    cited = _cited(task, model)
    if concept is None:
        names = _concepts_to_consider(task, model, marks, cited, count)
    else:
        names = _with_rivals(concept, task)
    if not names:
        raise WhytreeError(
            "The model has no concepts to ask about. Name some as columns of the --marks file."
        )
    marks = aligned(marks, names)
    if concept is not None:  # Its rivals are there only to settle it.
        marks = replace(marks, unsure=marks.unsure | (np.arange(len(names)) > 0))
    shares = np.array([cited.get(name, np.zeros(task.n_classes)) for name in names]).T
    pairs = plan(task, marks, shares, count, seed, one_concept)
    return [(row, names[column]) for row, column in pairs]


def reasons_to_check(
    model: Model, images: Embeddings, marks: Marks | None, count: int, seed: int = 0
) -> list[Pair]:
    """Main reasons that have no answer yet, drawn at random, so that their truth is a fair sample.

    No image is asked about a concept that it taught, and images that taught any come last.
    """
    explanations = explain(model, images.features, images.names)
    marks = aligned(marks or no_marks(len(images)), model.concepts)
    taught = taught_by(model, images, model.concepts)
    is_open = ~(marks.answered & ~marks.by_class) & ~taught
    column_of = {name: column for column, name in enumerate(model.concepts)}
    pairs = [
        (row, reason.concept)
        for row, explanation in enumerate(explanations)
        for reason in explanation.main_reasons()
        if is_open[row, column_of[reason.concept]]
    ]
    drawn = [pairs[index] for index in np.random.default_rng(seed).permutation(len(pairs))]
    return sorted(drawn, key=lambda pair: bool(taught[pair[0]].any()))[:count]


def answer_with_llm(
    pairs: Sequence[Pair], sample: Sample, path: PathLike, settings: Settings
) -> list[Answer]:
    """Write a vision-language model's answers into the table as they come, as model-labelled.

    A question with no usable reply gets the empty answer, and stays open.
    """
    from whytree.concepts.llm.marking import llm_marks

    if sample.sources is None:
        raise WhytreeError(
            f"{sample.origin}: --llm must show the images. Give them, not their embeddings."
        )
    if not pairs:
        return []
    keys = row_keys(path, sample.images, sample.origin)
    replies = llm_marks([(sample.sources[row], name) for row, name in pairs], settings)
    answers: list[Answer] = []
    unwritten: list[tuple[str, str, Answer]] = []
    written_at = time.monotonic()
    try:
        for (row, concept), reply in zip(pairs, replies, strict=True):
            answers.append("?" if reply == "can't tell" else reply or "")
            if reply:
                unwritten.append((keys[row], concept, answers[-1]))
            if unwritten and time.monotonic() - written_at > _SECONDS_BETWEEN_WRITES:
                record_marks(path, unwritten, by_model=True)
                unwritten, written_at = [], time.monotonic()
    finally:
        if unwritten:
            record_marks(path, unwritten, by_model=True)
    note(f"{path}: added {sum(map(bool, answers))} model-labelled answer(s).")
    return answers


def _cited(task: Task, model: Model) -> dict[str, Floats]:
    """For each main reason, the share of each class's images that cite it."""
    per_class = max(_IMAGES_TO_EXPLAIN // task.n_classes, 1)
    classes = range(task.n_classes)
    rows = np.concatenate([evenly(np.flatnonzero(task.labels == c), per_class) for c in classes])
    features = task.features if bool(model.bank.needs) else Features(task.vectors)
    labels, explanations = task.labels[rows], explain(model, features.take(rows), [""] * len(rows))
    sizes = np.bincount(labels)
    shares: dict[str, Floats] = {}
    for label, explanation in zip(labels, explanations, strict=True):
        for reason in explanation.main_reasons():
            shares.setdefault(reason.concept, np.zeros(task.n_classes))[label] += 1 / sizes[label]
    return shares


def _concepts_to_consider(
    task: Task, model: Model, marks: Marks, cited: dict[str, Floats], count: int
) -> list[str]:
    """The marks' own columns, the model's reasons, then the phrases that best describe a class."""
    candidates = task.candidates
    others: list[str] = []
    if candidates:
        flat = Tree.flat(task.n_classes)
        found = describe(Images.of(task, flat), flat, candidates, TreeSettings().shortlist)
        order = np.lexsort((found.penalty_factor.min(axis=0), ~found.eligible.any(axis=0)))
        others = [
            candidates.texts[row] for row in found.rows[order][: max(_MOST_NEW_CONCEPTS, count)]
        ]
    reasons = sorted(cited, key=lambda name: -cited[name].sum())
    spelling = {folded(name): name for name in (*candidates.texts, *model.concepts)}
    unwanted = _edited_out(model)
    names = (*marks.concepts, *reasons, *model.concepts, *others)
    wanted = (name for name in names if folded(name) not in unwanted)
    return list(dict.fromkeys(spelling.get(folded(name), name) for name in wanted))


def _edited_out(model: Model) -> set[str]:
    """The concepts that every refit will remove again."""
    names = set()
    for edit in model.card.get("edits", []):
        is_everywhere = edit.get("node") is None and not edit.get("class")
        if edit.get("action") in ("drop", "erase") and is_everywhere:
            names.add(folded(edit["concept"]))
    return names - set(map(folded, model.concepts))


def _with_rivals(concept: str, task: Task) -> list[str]:
    """The concept as the candidates spell it, then the other answers to its question."""
    if not (key := folded(concept)):
        raise WhytreeError("A concept cannot be empty. Give a short phrase.")
    name = next((text for text in task.candidates.texts if folded(text) == key), concept.strip())
    own = (q.answers for q in task.candidates.questions if key in map(folded, q.answers))
    return [name, *dict.fromkeys(one for answers in own for one in answers if folded(one) != key)]
