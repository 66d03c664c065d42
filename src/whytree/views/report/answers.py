"""The model's answer for each image that a page is about."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypedDict

import numpy as np

from whytree.arrays import Targets
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.measure.leaks import overlap
from whytree.model.decoding import Decoded, Decoding, decode
from whytree.model.explaining import explain
from whytree.model.model import Assumptions, Model
from whytree.names import listed
from whytree.views.report.contents import ReportContents

ROWS_AT_A_TIME = 2048


class Answer(TypedDict):
    """One image, as the scripts read it. Classes and concepts go by their numbers."""

    name: str
    labels: list[int]
    """Empty if it has no label that the model knows."""
    answers: list[int]
    wrong: bool
    confidence: float
    explained: bool
    unfamiliar: bool
    overlap: int
    """1 where the model was trained on the image or a near copy, 2 where on its group, else 0."""
    handedOver: str | None
    """Why a person should look at it, in a few words."""
    marks: dict[int, bool]
    """Whether each of its reasons that has a mark is really there."""


def answers_for(model: Model, contents: ReportContents, assume: Assumptions = None) -> list[Answer]:
    images = contents.images.relabelled(model.classes)
    seen = contents.seen or overlap(model, replace(images, sources=None))
    how, names = Decoding(coverage=contents.level(model)), short_names(images.ids)
    marks = {} if contents.marks is None else _marked_reasons(model, contents, contents.marks)
    found: list[Answer] = []
    for batch in images.batches(ROWS_AT_A_TIME):
        decoded = decode(model, batch.features, how, assume)
        for at, row in enumerate(range(len(found), len(found) + len(batch))):
            labels, answers = _classes(batch.targets, at), _classes(decoded.answers, at)
            answer = Answer(
                name=names[row],
                labels=labels,
                answers=answers,
                wrong=labels not in ([], answers),
                confidence=round(float(decoded.confidence[at]), 4),
                explained=bool(decoded.explained[at]),
                unfamiliar=bool(decoded.unfamiliar[at]),
                overlap=int(seen.trained_on[row] + 2 * seen.same_group[row]),
                handedOver=_doubt(model, decoded, at, answers),
                marks=marks.get(row, {}),
            )
            found.append(answer)
    return found


def classes_of(answer: Answer) -> list[int]:
    """An image's labels or, for want of any, the model's answers."""
    return answer["labels"] or answer["answers"]


def _classes(targets: Targets, row: int) -> list[int]:
    found = np.flatnonzero(targets[row]) if targets.ndim == 2 else [targets[row]]
    return [int(label) for label in found if label >= 0]


def _doubt(model: Model, decoded: Decoded, row: int, answers: list[int]) -> str | None:
    if decoded.sets is None or not decoded.sets.review[row]:
        return None
    if decoded.unfamiliar[row]:
        return "it is unlike the training images"
    found, given = decoded.handover(model, row), {model.classes[label] for label in answers}
    others = [name for name in found["set"] if name not in given]
    if model.is_multilabel and others:
        return f"it may also show {listed(others, 5)}"
    if set(found["set"]) != given:
        return "it may be " * bool(found["set"]) + str(found["set_name"])
    if decoded.explained[row]:
        return "a label is not sure enough"
    return "a sign is seen" if answers == [model.normal] else "what is seen does not settle it"


def _marked_reasons(
    model: Model, contents: ReportContents, marks: Marks
) -> dict[int, dict[int, bool]]:
    """A mark on a whole class says nothing of one picture."""
    marks = marks.only(~marks.by_class).of_concepts(model.concepts)
    rows = np.flatnonzero(marks.known.any(axis=1))
    if not len(rows):
        return {}
    marked, found = contents.images.take(rows), {}
    for row, one in zip(rows.tolist(), explain(model, marked.features, marked.ids), strict=True):
        cited = {reason.concept for step in one.steps() for reason in step.reasons if reason.cited}
        values = {c: marks.values[row, c] for c in sorted(map(model.concepts.index, cited))}
        found[row] = {c: bool(v >= PRESENT_FROM) for c, v in values.items() if not np.isnan(v)}
    return found


def short_names(ids: Sequence[str]) -> list[str]:
    """A file's name and its own folder: the rest would give away its owner's disk.

    Files that would then be alike keep as many more folders as tell them apart.
    """
    paths = {one: re.split(r"[/\\]", one) for one in ids}
    levels = zip(*(path[:-1] for path in paths.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    names: dict[str, str] = {}
    for length in range(2, max(map(len, paths.values())) + 2):
        alike = Counter(names.values())
        for one, path in paths.items():
            if one not in names or alike[names[one]] > 1:
                names[one] = "/".join(path[shared:][-length:])
    return [names[one] for one in ids]
