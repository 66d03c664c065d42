"""The grids of questions that the teaching app asks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from whytree.marks.writing import Mark
from whytree.model.edits import struck
from whytree.tasks.ask import next_questions, reasons_to_check
from whytree.tasks.teaching.snapshot import Snapshot

GRID = 10
_IMAGES_TO_DRAW_CHECKS_FROM = 300


def teaching_grid(
    now: Snapshot,
    concept: str | None = None,
    waiting: Sequence[Mark] = (),
    skipped: Collection[str] = (),
) -> list[Mark]:
    """The most useful questions about one concept, beside those `waiting` for an answer."""
    marks = now.marks(now.refitter.training.images)
    closed = () if concept else (*skipped, *struck(now.model.card.edits))
    task = replace(now.refitter.task(now.model), marks=marks)
    waiting = [one for one in waiting if 0 <= one.picture < len(marks) and not one.answer]
    return next_questions(
        task,
        now.model,
        GRID,
        concept=concept,
        one_concept=True,
        waiting=waiting,
        passed_over=closed,
    )


def grid_among(now: Snapshot, concept: str, pictures: Sequence[int]) -> list[Mark]:
    """The first of these pictures that have no answer for the concept."""
    known = now.answered([Mark(row, concept) for row in pictures])
    return [one for one in known if not one.answer][:GRID]


def checking_grid(now: Snapshot) -> list[Mark]:
    """Reasons drawn at random, whose answers measure truth."""
    marks = now.marks()
    seed = int(marks.answered.sum())
    rows = np.random.default_rng(seed).permutation(now.rows_to_check)[:_IMAGES_TO_DRAW_CHECKS_FROM]
    drawn = reasons_to_check(now.model, now.images.take(rows), marks.take(rows), GRID, seed)
    return [one._replace(picture=int(rows[one.picture])) for one in drawn]
