"""Ranking candidates by their lasso weights (Eq. 3), paying for each ranking only once."""

import hashlib
import threading
from collections import OrderedDict
from pathlib import Path

import numpy as np
import sklearn
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from whytree.arrays import Bools, Floats, Ints
from whytree.files import replacing
from whytree.settings.paper import SelectionSettings

_REVISION = 1
"""Part of every key. Raise it when `_rank` changes, so that stored rankings are not reused."""
_FIRST_COLUMNS = 32
_MOST_REMEMBERED = 512
_remembered: OrderedDict[str, Ints] = OrderedDict()
_liblinear = threading.Lock()  # It has one random generator, which fits side by side would share.


def lasso_ranking(
    images: Floats, targets: Ints, concepts: Floats, settings: SelectionSettings
) -> Ints:
    """All rows of `concepts`, the most useful for telling the targets apart first."""
    digest = hashlib.sha256(
        repr((_REVISION, sklearn.__version__, settings.inverse_strength)).encode()
    )
    for array in (images, targets, concepts):
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    key = digest.hexdigest()
    path = Path(settings.cache).expanduser() / f"{key}.npy" if settings.cache else None
    stored = _read(path, len(concepts)) if path else None
    ranking = _remembered.pop(key, stored)
    if ranking is None:
        ranking = _rank(images @ concepts.T, targets, settings.inverse_strength)
    if path and stored is None:
        with replacing(path) as draft:
            np.save(draft, ranking)
    _remembered[key] = ranking
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.popitem(last=False)
    return ranking


def _rank(scores: Floats, targets: Ints, inverse_strength: float) -> Ints:
    """One L1 logistic regression per target against the rest; importance is the summed |weight|."""
    # Raw cosines vary so little that C would mean something else for every encoder.
    scores = np.asfortranarray(scores - scores.mean(axis=0))
    scores /= max(scores.std(), 1e-12)
    kinds = np.unique(targets)
    importance, pull = np.zeros((2, scores.shape[1]))
    for kind in kinds[1:] if len(kinds) == 2 else kinds:
        weights, slopes = solve_lasso(scores, targets == kind, inverse_strength)
        importance += np.abs(weights)
        pull = np.maximum(pull, slopes)
    # Of those left at zero, the one with the steepest gradient would enter next.
    return np.lexsort((-pull, -importance)).astype(np.int32)


def solve_lasso(scores: Floats, wanted: Bools, inverse_strength: float) -> tuple[Floats, Floats]:
    """The weights, and the size of the loss's gradient in each, in units of the penalty.

    Nearly all weights end at zero, so liblinear sees a working set of columns. A column outside
    it belongs at zero if its gradient is below one; the others join, and it is solved again.
    """
    lasso = LogisticRegression(
        C=inverse_strength,
        l1_ratio=1,
        solver="liblinear",
        intercept_scaling=100,  # liblinear penalises the intercept; this makes that negligible
        max_iter=1000,
        tol=1e-4,
        random_state=0,
    )
    weights = np.zeros(scores.shape[1])
    working = np.zeros(scores.shape[1], dtype=bool)
    errors = wanted - wanted.mean()
    while True:
        slopes = inverse_strength * np.abs(errors.astype(scores.dtype) @ scores)
        joining = np.flatnonzero(~working & (slopes > 1))
        if not len(joining):
            return weights, slopes
        working[joining[np.argsort(-slopes[joining])[: max(_FIRST_COLUMNS, working.sum())]]] = True
        columns = scores[:, working]
        with _liblinear:
            weights[working] = lasso.fit(columns, wanted).coef_[0]
        errors = wanted - expit(columns @ weights[working] + lasso.intercept_[0])


def _read(path: Path, length: int) -> Ints | None:
    """A stored ranking, or None if it is missing or damaged."""
    try:
        with path.open("rb") as stream:
            ranking = np.lib.format.read_array(stream, allow_pickle=False)
    except (OSError, ValueError, MemoryError):
        return None
    is_whole = ranking.dtype == np.int32 and ranking.shape == (length,)
    return ranking if is_whole and np.array_equal(np.sort(ranking), np.arange(length)) else None
