"""Which phrases belong to the subject of each class's pictures."""

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates

_MARGIN = 0.75
"""How far behind the best subject another may be, in standard deviations across subjects."""


def on_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes, candidates). A phrase without a known subject suits every class."""
    suits = np.ones((len(centroids), len(candidates)), dtype=bool)
    names = sorted(candidates.subject_prompts)
    if not names:
        return suits
    shown = subjects_shown(centroids, [candidates.subject_prompts[name] for name in names])
    column_of = {name: column for column, name in enumerate(names)}
    for row, text in enumerate(candidates.texts):
        subjects = candidates.subjects.get(text)
        if subjects and subjects <= column_of.keys():
            suits[:, row] = shown[:, [column_of[name] for name in subjects]].any(axis=1)
    return suits


def subjects_shown(centroids: Floats, captions: list[Floats]) -> Bools:
    """(classes, subjects): the subject whose captions fit a class best, and any close behind."""
    fits = np.stack([(centroids @ vectors.T).max(axis=1) for vectors in captions], axis=1)
    behind = fits.max(axis=1, keepdims=True) - fits
    return np.asarray(behind <= _MARGIN * fits.std(axis=1, keepdims=True))
