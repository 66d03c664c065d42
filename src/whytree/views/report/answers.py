"""The model's answer for each image that a page is about, and counts of those answers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from whytree.arrays import Targets
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.measure.leaks import Overlap, overlap
from whytree.model.decoding import Decoding, decode
from whytree.model.explaining import explain
from whytree.model.model import Assumptions, Model
from whytree.names import listed

ROWS_AT_A_TIME = 2048
_USUAL_COVERAGE = 0.95
_SURE = 0.8
"""A mistake made with at least this probability may be a wrong label."""

TrainedOn: TypeAlias = Literal["group", "image"] | None
"""Whether the model was trained on an image or a near copy, or only on others of its group."""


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
    trainedOn: TrainedOn
    handedOver: str | None
    """Why a person should look at it, in a few words."""
    marks: dict[int, bool]
    """Whether each of its reasons that has a mark is really there."""


def handover_level(model: Model, asked: float | None) -> float | None:
    """The coverage that was asked for or else the usual one, if the model can give it."""
    how = Decoding(coverage=asked or _USUAL_COVERAGE)
    try:
        how.check(model)
    except WhytreeError:
        return None
    return how.coverage


def answers_for(
    model: Model,
    images: ImageSet,
    coverage: float | None = None,
    *,
    seen: Overlap | None = None,
    marks: Marks | None = None,
    assume: Assumptions = None,
) -> list[Answer]:
    """Without `seen`, the vectors alone tell which images the model was trained on."""
    images, names = images.relabelled(model.classes), short_names(images.ids)
    seen = seen or overlap(model, replace(images, sources=None))
    how = Decoding(coverage=handover_level(model, coverage))
    marked = {} if marks is None else _marked_reasons(model, images, marks)
    found: list[Answer] = []
    for batch in images.batches(ROWS_AT_A_TIME):
        decoded = decode(model, batch.features, how, assume)
        for at, row in enumerate(range(len(found), len(found) + len(batch))):
            labels, answers = _classes(batch.targets, at), _classes(decoded.answers, at)
            group: TrainedOn = "group" if seen.same_group[row] else None
            answer = Answer(
                name=names[row],
                labels=labels,
                answers=answers,
                wrong=labels not in ([], answers),
                confidence=round(float(decoded.confidence[at]), 4),
                explained=bool(decoded.explained[at]),
                unfamiliar=bool(decoded.unfamiliar[at]),
                trainedOn="image" if seen.trained_on[row] else group,
                handedOver=_doubt(model, decoded.answer(at)),
                marks=marked.get(row, {}),
            )
            found.append(answer)
    return found


def figures(model: Model, answers: Sequence[Answer]) -> dict[str, Any]:
    """Counts over every image, whether or not the page has room for it."""

    def by_class(lists: Iterable[Iterable[int]]) -> list[int]:
        counts = Counter(label for labels in lists for label in labels)
        return [counts[label] for label in range(len(model.classes))]

    labelled = [one for one in answers if one["labels"]]
    # As in `evaluate`, the images that are newest to the model are the ones to measure it on.
    kinds = (one["trainedOn"] for one in labelled)
    newest = min(kinds, key=(None, "group", "image").index, default=None)
    fair = [one for one in labelled if one["trainedOn"] == newest]
    # Labels that do not exclude each other are not taken for each other.
    pairs = [(one["labels"][0], one["answers"][0]) for one in fair if not model.is_multilabel]
    return {
        "images": len(answers),
        "labelled": len(labelled),
        "mistakes": sum(one["wrong"] for one in answers),
        "sure": _SURE,
        "sureMistakes": sum(one["wrong"] and one["confidence"] >= _SURE for one in labelled),
        "unfamiliar": sum(one["unfamiliar"] for one in answers),
        "notExplained": sum(not one["explained"] for one in answers),
        "handedOver": sum(one["handedOver"] is not None for one in answers),
        "trainedOn": sum(one["trainedOn"] == "image" for one in answers),
        "sameGroup": sum(one["trainedOn"] == "group" for one in answers),
        "perClass": {
            "trainedOn": newest,
            "labelled": by_class(one["labels"] for one in fair),
            "right": by_class({*one["labels"]} & {*one["answers"]} for one in fair),
            "answered": by_class(one["answers"] for one in answers),
        },
        "mixUps": [[*pair, n] for pair, n in Counter(pairs).most_common() if pair[0] != pair[1]],
    }


def _classes(targets: Targets, row: int) -> list[int]:
    found = np.flatnonzero(targets[row]) if targets.ndim == 2 else [targets[row]]
    return [int(label) for label in found if label >= 0]


def _doubt(model: Model, answer: dict[str, Any]) -> str | None:
    if not answer.get("review"):
        return None
    if answer["unfamiliar"]:
        return "it is unlike the training images"
    given = answer.get("labels") or (answer["label"],)
    if model.is_multilabel and (others := [name for name in answer["set"] if name not in given]):
        return f"it may also show {listed(others, 5)}"
    if set(answer["set"]) != set(given):
        return "it may be " * bool(answer["set"]) + str(answer["set_name"])
    if answer["explained"]:
        return "a label is not sure enough"
    is_normal = model.classes.index(answer["label"]) == model.normal
    return "a sign is seen" if is_normal else "what is seen does not settle it"


def _marked_reasons(model: Model, images: ImageSet, marks: Marks) -> dict[int, dict[int, bool]]:
    """A mark on a whole class says nothing of one picture."""
    marks = marks.only(~marks.by_class).of_concepts(model.concepts)
    if not (rows := np.flatnonzero(marks.known.any(axis=1))).size:
        return {}
    marked, found = images.take(rows), {}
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
