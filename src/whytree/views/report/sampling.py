"""Which images stand for a class or a concept, and which go into a page that is short of room."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.data.features import Features
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Model
from whytree.views.report.answers import ROWS_AT_A_TIME, Answer, classes_of
from whytree.views.report.packing import signs

_CONCEPTS_AT_A_TIME = 256
_EXTREMES, _OF_A_CLASS = 8, 4
BYTES_PER_CONCEPT, BYTES_PER_SIGN = 40 + 2 * _EXTREMES * 15, 10 + _OF_A_CLASS * 5
"""The most that `pictured` takes."""


def in_order_of_interest(
    model: Model, answers: Sequence[Answer], features: Features
) -> Iterator[int]:
    """Every row once, so that the page can stop wherever it is full.

    After each class's typical image come, in turn: the most confident mistake, an image that
    scores highest or lowest on a concept, and an image drawn at random.
    """
    first = [rows[0] for rows in typical_rows(model, answers, features) if rows]
    mistakes = [row for row, one in enumerate(answers) if one["wrong"]]
    orders = (np.argsort(scores, kind="stable") for scores in _by_concept(model, features))
    ends = [[*order[::-1][:_OF_A_CLASS], *order[:_OF_A_CLASS]] for order in orders]
    queues = [
        sorted(mistakes, key=lambda row: -answers[row]["confidence"]),
        np.transpose(ends).ravel().tolist(),
        np.random.default_rng(0).permutation(len(answers)).tolist(),
    ]
    in_turn = chain.from_iterable(zip_longest(*queues))
    return (row for row in dict.fromkeys(chain(first, in_turn)) if row is not None)


def typical_rows(model: Model, answers: Sequence[Answer], features: Features) -> list[list[int]]:
    """For each class, the images nearest its mean. The right, explained and plain ones lead."""
    faults = np.array(
        [4 * one["wrong"] + 2 * (not one["explained"]) + len(one["labels"]) for one in answers]
    )
    typical = []
    for rows in _members(model, answers):
        vectors = features.vectors[rows]
        merit = vectors @ vectors.sum(axis=0) / max(len(rows), 1) - faults[rows]
        typical.append(rows[np.argsort(-merit, kind="stable")[:_OF_A_CLASS]].tolist())
    return typical


def pictured(model: Model, answers: Sequence[Answer], features: Features) -> list[dict[str, Any]]:
    """For each concept: its extremes with their scores, and where each class shows it best."""
    members, count = _members(model, answers), min(_EXTREMES, (len(answers) + 1) // 2)
    signs_of, found = [signs(model, [label]) for label in range(len(model.classes))], []
    for concept, scores in enumerate(_by_concept(model, features)):
        is_phrase = model.bank.block_of[model.concepts[concept]].basis == "phrase"
        shows = is_phrase | (scores > SEEN_ABOVE)
        order = np.argsort(-scores, kind="stable")
        ends = {"highest": order[:count], "lowest": order[::-1][:count]}
        seen = {c: rows[shows[rows]] for c, rows in enumerate(members) if concept in signs_of[c]}
        best = {c: rows[np.argsort(-scores[rows])[:_OF_A_CLASS]] for c, rows in seen.items()}
        found.append(
            {end: [[int(r), round(float(scores[r]), 3)] for r in own] for end, own in ends.items()}
            | {"inClass": {label: rows.tolist() for label, rows in best.items()}}
        )
    return found


def _members(model: Model, answers: Sequence[Answer]) -> list[Ints]:
    members: list[list[int]] = [[] for _ in model.classes]
    for row, answer in enumerate(answers):
        for label in classes_of(answer):
            members[label].append(row)
    return [np.array(rows, dtype=np.intp) for rows in members]


def _by_concept(model: Model, features: Features) -> Iterator[Floats]:
    """Each concept's scores in turn, as all of them at once may not fit in memory."""
    starts = range(0, len(features), ROWS_AT_A_TIME)
    for first in range(0, len(model.concepts), _CONCEPTS_AT_A_TIME):
        names = model.concepts[first : first + _CONCEPTS_AT_A_TIME]
        bank = model.bank.keeping(names, unnamed=())
        batches = (features.take(slice(start, start + ROWS_AT_A_TIME)) for start in starts)
        scores = np.vstack([bank.scores(batch) for batch in batches])
        yield from (scores[:, bank.column_of[name]] for name in names)
