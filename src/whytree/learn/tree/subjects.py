"""Which phrases belong to the subject of each class's pictures."""

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates

_MARGIN = 0.8
"""How far behind the best subject another may be, in standard deviations across subjects."""
_PRESENT = 0.5
_TIE = 1e-3


def on_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes, candidates). A phrase without a known subject suits every class."""
    suits = np.ones((len(centroids), len(candidates)), dtype=bool)
    column_of = {name: column for column, name in enumerate(candidates.subject_prompts)}
    if not column_of:
        return suits
    shown = _subjects_shown(centroids, list(candidates.subject_prompts.values()))
    for row, text in enumerate(candidates.texts):
        subjects = candidates.subjects.get(text)
        if subjects and subjects <= column_of.keys():
            suits[:, row] = shown[:, [column_of[name] for name in subjects]].any(axis=1)
    return suits


def _subjects_shown(centroids: Floats, captions: list[Floats]) -> Bools:
    """(classes, subjects): the subject whose captions fit a class best, and any close behind.

    A runner-up counts only if it is the best for some other class. Otherwise a blurred skunk
    borrows the words for birds in a data set that has none.
    """
    # What all classes share holds the camera, so half of it is removed. But it may hold the
    # subject too: less the bird, a hummingbird is an aircraft. So a subject must also show as is.
    fits = _fits(centroids - centroids.mean(axis=0) / 2, captions)
    is_best = (_behind(fits) <= _TIE).any(axis=0)
    as_they_are = np.where(is_best, _fits(centroids, captions), -np.inf)
    is_present = (_behind(as_they_are) <= _PRESENT).any(axis=0)
    return np.asarray(_behind(np.where(is_present, fits, -np.inf)) <= _MARGIN)


def _behind(fits: Floats) -> Floats:
    """How far each subject trails a class's best."""
    return np.asarray(fits.max(axis=1, keepdims=True) - fits)


def _fits(views: Floats, captions: list[Floats]) -> Floats:
    """(classes, subjects): the match with a subject's best caption, in deviations across them."""
    fits = np.stack([(views @ vectors.T).max(axis=1) for vectors in captions], axis=1)
    return np.asarray(fits / (fits.std(axis=1, keepdims=True) + 1e-12))
