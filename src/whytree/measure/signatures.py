"""Telling a copy of a picture from the same picture with a small change, such as a defect.

A signature is a few sums over a picture's grey levels: too few to draw it from, and so exact that
a small change moves them further than saving or resizing does. Flipping leaves them alone.
"""

from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.model.nearest import nearest

SIGNATURE_SIDE, _PATTERNS = 16, 6
_MEAN, _SIZE, _LOSSLESS, _SUMS = 0, 1, 2, slice(3, None)
SIGNATURE_WIDTH = 3 + _PATTERNS**2

# How far the sums of a copy may move, in grey levels times the smaller picture's side.
_EXACT, _SAVED_AGAIN, _RESIZED = 5, 200, 700
# Pictures that are further apart than this are framed anew. A change of light moves the mean,
# which a change in one place moves by a small part of what it moves the sums.
_SAME_FRAME, _SAME_LIGHT, _IN_ONE_PLACE = 6, 0.5, 0.2
# Before a fixed camera all pictures are close, so a copy must also be far closer than the sixth.
_MERELY_ALIKE, _RATIO, _ROUNDING = 6, 0.35, 1e-3

# Each pattern is even or odd, so that a flip changes only the sign of a sum.
_HALVES = np.random.default_rng(0).choice([-1.0, 1.0], (2, _PATTERNS, SIGNATURE_SIDE // 2))
_DOWN, _ACROSS = np.dstack([_HALVES, _HALVES[..., ::-1] * (-1) ** np.arange(_PATTERNS)[:, None]])


class Matches(NamedTuple):
    rows: Ints
    """The known picture that each is closest to."""
    is_copy: Bools
    is_changed: Bools
    """It shows what that one does, in the same frame and light, but is no copy."""


def signature_of(grey: Floats, size: tuple[int, int], is_lossless: bool) -> Floats:
    """From a picture of that size, shrunk to a square of `SIGNATURE_SIDE`."""
    sums = np.abs(_DOWN @ (grey - grey.mean()) @ _ACROSS.T) / SIGNATURE_SIDE
    return np.array([grey.mean(), np.sqrt(size[0] * size[1]), is_lossless, *sums.flat], np.float32)


def matches(signatures: Floats, known: Floats | None = None) -> Matches:
    """Compare each signature with the `known` ones, or else with the others."""
    theirs = signatures if known is None else known
    ours, others = (one[:, _SUMS].astype(np.float64) / _PATTERNS for one in (signatures, theirs))
    rows, distances = nearest(ours, others, _MERELY_ALIKE + (known is None))
    apart = np.sqrt(2 * distances)
    usual = apart[:, -1].copy()
    if known is None:
        apart[rows == np.arange(len(rows))[:, None]] = np.inf
    rows, apart = rows[np.arange(len(rows)), apart.argmin(axis=1)], apart.min(axis=1)
    pairs = np.stack([signatures, theirs[rows]])
    smaller, larger = np.sort(pairs[:, :, _SIZE], axis=0)
    slack = np.select(
        [smaller < larger, pairs[:, :, _LOSSLESS].all(axis=0)], [_RESIZED, _EXACT], _SAVED_AGAIN
    )
    light, is_close = np.ptp(pairs[:, :, _MEAN], axis=0), (smaller > 0) & (apart < _SAME_FRAME)
    stands_out = apart <= _RATIO * usual + _ROUNDING
    is_copy = is_close & stands_out & (np.maximum(apart, light) * smaller <= slack)
    is_local = light < np.maximum(_SAME_LIGHT, _IN_ONE_PLACE * apart)
    return Matches(rows, is_copy, is_close & is_local & ~is_copy)
