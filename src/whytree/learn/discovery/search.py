"""Greedy search over nodes and words: each round adds the word that clears up most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.discovery.gaps import Gaps
from whytree.learn.editing import weights_in_use, with_concept
from whytree.learn.refit import refit
from whytree.learn.task import Task
from whytree.learn.tree.describing import describes
from whytree.learn.tree.subjects import on_subject
from whytree.learn.tree.wording import SAME_MEANING, meanings
from whytree.model.model import Model
from whytree.progress import progress
from whytree.settings import Settings

_LEAST_GAIN = 1e-3


class Addition(NamedTuple):
    """A new concept at a node, and the branches that may weigh it."""

    node: int
    concept: str
    direction: Floats
    branches: Bools


def find_additions(model: Model, task: Task, settings: Settings) -> list[Addition]:
    """Up to `discovery.count` of the task's candidates, for a model already fitted on the task."""
    candidates, count = task.candidates, settings.discovery.count
    allowed = np.ones((model.tree.spans[-1].stop, len(candidates)), dtype=bool)
    if model.method == "tree" and settings.tree.describe:
        allowed = describes(task, model.tree, candidates, settings.tree)
    gaps = Gaps(model, task, allowed)
    known, meaning = np.split(
        meanings(np.vstack([model.concept_directions, candidates.vectors])), [len(model.concepts)]
    )
    is_open = (meaning @ known.T).max(axis=1) < SAME_MEANING
    is_open &= on_subject(task.centroids, candidates).any(axis=0)

    additions: list[Addition] = []
    with progress("Discovering concepts", count) as advance:
        while len(additions) < count:
            gain, node, row, branches = offer = gaps.best_offer(is_open)
            if gain < _LEAST_GAIN:
                break
            gaps.accept(offer)
            additions.append(
                Addition(node, candidates.texts[row], candidates.vectors[row], branches)
            )
            is_open &= meaning @ meaning[row] < SAME_MEANING
            is_open[row] = False
            advance(1)
    return additions


def with_additions(model: Model, additions: Sequence[Addition], task: Task) -> Model:
    """A model of named directions with these too, and all its weights fitted again on the task."""
    free = weights_in_use(model)
    for node, concept, direction, branches in additions:
        here = model.tree.branch_of[node][task.labels] >= 0
        model = with_concept(model, concept, direction, node, task.vectors[here])
        free[node] = np.vstack([free[node], branches])
    return refit(model, task.vectors, task.labels, free=free)
