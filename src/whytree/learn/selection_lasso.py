"""Ranking candidates by their lasso weights (Eq. 3), paying for each ranking only once."""

import hashlib
from collections import OrderedDict
from pathlib import Path

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression

from whytree.arrays import Floats, Ints
from whytree.files import replacing
from whytree.settings.paper import SelectionSettings

_REVISION = 1
"""Part of every key. Raise it when `_rank` changes, so that stored rankings are not reused."""
_TOLERANCE = 1e-2
"""liblinear's own default for this solver; scikit-learn's is a hundred times finer."""
_MOST_REMEMBERED = 512
_remembered: OrderedDict[str, Ints] = OrderedDict()


def lasso_ranking(
    images: Floats, targets: Ints, concepts: Floats, settings: SelectionSettings
) -> Ints:
    """All rows of `concepts`, the most useful for telling the targets apart first."""
    key = _key(settings.inverse_strength, images, targets, concepts)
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
    scores = (scores - scores.mean(axis=0)).astype(np.float64)
    scores /= max(scores.std(), 1e-12)
    lasso = LogisticRegression(
        C=inverse_strength,
        l1_ratio=1,
        solver="liblinear",
        max_iter=1000,
        tol=_TOLERANCE,
        random_state=0,
    )
    kinds = np.unique(targets)
    importance, pull = np.zeros((2, scores.shape[1]))
    for kind in kinds[1:] if len(kinds) == 2 else kinds:
        lasso.fit(scores, targets == kind)
        importance += np.abs(lasso.coef_[0])
        errors = (targets == kind) - lasso.predict_proba(scores)[:, 1]
        pull = np.maximum(pull, np.abs(errors @ scores))
    # Of those left at zero, the one with the steepest gradient would enter next.
    return np.lexsort((-pull, -importance)).astype(np.int32)


def _key(inverse_strength: float, *arrays: Floats | Ints) -> str:
    digest = hashlib.sha256(repr((_REVISION, sklearn.__version__, inverse_strength)).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _read(path: Path, length: int) -> Ints | None:
    """A stored ranking, or None if it is missing or damaged."""
    try:
        with path.open("rb") as stream:
            ranking = np.lib.format.read_array(stream, allow_pickle=False)
    except (OSError, ValueError, MemoryError):
        return None
    is_whole = ranking.dtype == np.int32 and ranking.shape == (length,)
    return ranking if is_whole and np.array_equal(np.sort(ranking), np.arange(length)) else None
