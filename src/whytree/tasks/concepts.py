"""Candidate concepts in a file, for the user to read and edit before a fit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import Removal, clean
from whytree.concepts.files.questions import as_written
from whytree.concepts.files.reading import ANY_CLASS
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable, write_editable
from whytree.learn.answers import on_subject
from whytree.settings import Settings
from whytree.tasks.steps.learning_task import gather_for, task_without_candidates
from whytree.tasks.steps.training_set import training_set


class Proposal(NamedTuple):
    kept: Candidates
    removals: list[Removal]
    off_subject: int
    """How many built-in phrases are about something that no class shows."""


def write_candidates(images: ImageSet, output: PathLike, settings: Settings) -> Proposal:
    """Write the cleaned phrases of `settings.concepts` for these images, as JSON to edit."""
    check_writable(output, [images.origin, *settings.concepts])
    if Path(output).suffix.lower() != ".json":
        raise WhytreeError(f"{output}: will hold JSON. Give a name that ends in .json.")
    data = training_set(images, settings)
    task = task_without_candidates(data)
    gathered = gather_for(settings.concepts, data, task, settings)
    suitable = gathered.take(np.flatnonzero(on_subject(task.centroids, gathered).any(axis=0)))
    kept, removals = clean(suitable, task.classes, settings.cleaning)
    write_editable(output, _as_json(kept.tidied(), task.classes), "concept list")
    return Proposal(kept, removals, len(gathered) - len(suitable))


def _as_json(candidates: Candidates, classes: Sequence[str]) -> str:
    """A list for each class, the highest ranked first; the rest under "*"; then the questions."""
    lists: list[list[str]] = [[] for _ in classes]
    general: list[object] = []
    answers = set(candidates.take(candidates.is_answer).texts)
    for text in sorted(candidates.texts, key=lambda text: -candidates.priorities.get(text, 0)):
        for label in candidates.classes.get(text, ()):
            lists[label].append(text)
        if text not in candidates.classes and text not in answers:
            general.append(text)
    document: dict[str, object] = dict(zip(classes, lists, strict=True)) if any(lists) else {}
    if any(name.strip().casefold() in (*ANY_CLASS, "questions") for name in document):
        # That class's name cannot be a key.
        general = [*({"class": name, "concepts": document[name]} for name in classes), *general]
        document = {}
    if general:
        document["*"] = general
    if candidates.questions:
        document["questions"] = list(map(as_written, candidates.questions))
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
