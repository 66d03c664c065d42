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
    as_they_are = _fits(centroids, captions)
    is_present = (as_they_are.max(axis=1, keepdims=True) - as_they_are <= _PRESENT).any(axis=0)
    fits = np.where(is_present, _fits(centroids - centroids.mean(axis=0) / 2, captions), -np.inf)
    behind = fits.max(axis=1, keepdims=True) - fits
    return np.asarray((behind <= _MARGIN) & (behind <= _TIE).any(axis=0))


def _fits(views: Floats, captions: list[Floats]) -> Floats:
    """(classes, subjects): the match with a subject's best caption, in deviations across them."""
    fits = np.stack([(views @ vectors.T).max(axis=1) for vectors in captions], axis=1)
    return np.asarray(fits / (fits.std(axis=1, keepdims=True) + 1e-12))
