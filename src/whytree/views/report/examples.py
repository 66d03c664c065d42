"""The images that stand for each class and for each concept."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.data.features import Features
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Model
from whytree.views.report.answers import ROWS_AT_A_TIME, Answer
from whytree.views.report.model_data import signs

_CONCEPTS_AT_A_TIME = 256
_EXTREMES, OF_A_CLASS = 8, 4
BYTES_PER_CONCEPT, BYTES_PER_SIGN = 40 + 2 * _EXTREMES * 15, 10 + OF_A_CLASS * 5
"""The most that the examples take in a page."""


def images_data(model: Model, answers: Sequence[Answer], features: Features) -> dict[str, Any]:
    """The images on show, which the page numbers by their rows, with the examples among them."""
    return {
        "images": answers,
        "typical": typical_rows(model, answers, features),
        "examples": _concept_examples(model, answers, features),
    }


def typical_rows(model: Model, answers: Sequence[Answer], features: Features) -> list[list[int]]:
    """For each class, the images nearest its mean. The right, explained and plain ones lead."""
    faults = np.array(
        [4 * one["wrong"] + 2 * (not one["explained"]) + len(one["labels"]) for one in answers]
    )
    typical = []
    for rows in _members(model, answers):
        vectors = features.vectors[rows]
        merit = vectors @ vectors.sum(axis=0) / max(len(rows), 1) - faults[rows]
        typical.append(rows[np.argsort(-merit, kind="stable")[:OF_A_CLASS]].tolist())
    return typical


def scores_by_concept(model: Model, features: Features) -> Iterator[Floats]:
    """Each concept's scores in turn, as all of them at once may not fit in memory."""
    starts = range(0, len(features), ROWS_AT_A_TIME)
    for first in range(0, len(model.concepts), _CONCEPTS_AT_A_TIME):
        names = model.concepts[first : first + _CONCEPTS_AT_A_TIME]
        bank = model.bank.keeping(names, unnamed=())
        batches = (features.take(slice(start, start + ROWS_AT_A_TIME)) for start in starts)
        scores = np.vstack([bank.scores(batch) for batch in batches])
        yield from (scores[:, bank.column_of[name]] for name in names)


def _concept_examples(
    model: Model, answers: Sequence[Answer], features: Features
) -> list[dict[str, Any]]:
    """For each concept: its extremes with their scores, and where each class shows it best."""
    members, count = _members(model, answers), min(_EXTREMES, (len(answers) + 1) // 2)
    signs_of, found = [signs(model, [label]) for label in range(len(model.classes))], []
    for concept, scores in enumerate(scores_by_concept(model, features)):
        is_phrase = model.bank.block_of[model.concepts[concept]].basis == "phrase"
        shows = is_phrase | (scores > SEEN_ABOVE)
        order = np.argsort(-scores, kind="stable")
        ends = {"highest": order[:count], "lowest": order[::-1][:count]}
        seen = {c: rows[shows[rows]] for c, rows in enumerate(members) if concept in signs_of[c]}
        best = {c: rows[np.argsort(-scores[rows])[:OF_A_CLASS]] for c, rows in seen.items()}
        found.append(
            {end: [[int(r), round(float(scores[r]), 3)] for r in own] for end, own in ends.items()}
            | {"inClass": {label: rows.tolist() for label, rows in best.items()}}
        )
    return found


def _members(model: Model, answers: Sequence[Answer]) -> list[Ints]:
    """Each class's images, by their labels or, for want of any, by the model's answers."""
    members: list[list[int]] = [[] for _ in model.classes]
    for row, answer in enumerate(answers):
        for label in answer["labels"] or answer["answers"]:
            members[label].append(row)
    return [np.array(rows, dtype=np.intp) for rows in members]
