"""Candidate concepts in a file, for the user to read and edit before a fit."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import Removal, clean
from whytree.data.concept_files import ANY_CLASS
from whytree.learn.tree.subjects import on_subject
from whytree.settings import Settings
from whytree.workflows.tasks import gather_for, task_without_candidates
from whytree.workflows.training_set import TrainingSet


class Proposal(NamedTuple):
    kept: Candidates
    removals: list[Removal]
    off_subject: int
    """How many built-in phrases are about something that no class shows."""


def propose(data: TrainingSet, settings: Settings) -> Proposal:
    """The cleaned phrases of `settings.concepts` for this data."""
    task = task_without_candidates(data, settings)
    gathered = gather_for(settings.concepts, data, task, settings)
    # A file cannot say which subject a phrase suits, so that is settled here.
    suitable = gathered.take(np.flatnonzero(on_subject(task.centroids, gathered).any(axis=0)))
    kept, removals = clean(suitable, task.classes, settings.cleaning)
    return Proposal(kept, removals, len(gathered) - len(suitable))


def as_json(candidates: Candidates, classes: Sequence[str]) -> str:
    """A list for each class, and under "*" the phrases open to all; the highest ranked first."""
    lists: list[list[str]] = [[] for _ in classes]
    general = []
    for text in sorted(candidates.texts, key=lambda text: -candidates.priorities.get(text, 0)):
        for label in candidates.classes.get(text, ()):
            lists[label].append(text)
        if text not in candidates.classes:
            general.append(text)
    by_class = dict(zip(classes, lists, strict=True)) if any(lists) else {}
    document: object = by_class | ({"*": general} if general else {})
    if any(name.strip().casefold() in ANY_CLASS for name in by_class):  # It cannot be a key.
        document = [*({"class": name, "concepts": by_class[name]} for name in classes), *general]
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
