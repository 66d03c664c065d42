"""Whether marks bear a model out: its main reasons, and its concepts' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.explanation import Explanation
from whytree.names import folded

_Z_95 = 1.959964
_ONLY_CHECKS_FROM = 0.9


@dataclass(frozen=True)
class Truth:
    """The fields are keys of `evaluate --json` and `audit --json`."""

    truth: float | None
    """The share of main reasons that marks confirm. None where no main reason has a mark."""
    truth_interval: list[float] | None
    truth_reasons: int
    """How many main reasons have a mark. Only those count."""
    truth_coverage: float
    """Their share of all the main reasons."""
    truth_by_chance: float | None
    """The share of all the marks that say yes. None where nearly all lie on main reasons."""
    truth_rows: Literal["images", "classes"]
    """With `classes`, nobody looked at the images: a reason counts as its rate in the class."""
    truth_by_model: int
    """How many of the counted marks a vision-language model gave."""
    truth_by_concept: dict[str, dict[str, float]]
    """For each concept that was counted, its `truth` and its number of `reasons`."""


def cited_in(explanations: Sequence[Explanation], concepts: Sequence[str]) -> tuple[Bools, int]:
    """(images, concepts): which are main reasons. Also how many there are, of any concept."""
    column_of = {folded(concept): column for column, concept in enumerate(concepts)}
    cited, total = np.zeros((len(explanations), len(concepts)), dtype=bool), 0
    for row, explanation in enumerate(explanations):
        keys = [folded(reason.concept) for reason in explanation.main_reasons()]
        cited[row, [column_of[key] for key in keys if key in column_of]] = True
        total += len(keys)
    return cited, total


def truth(explanations: Sequence[Explanation], marks: Marks, labels: Ints) -> Truth:
    """`marks` and `labels` have a row for each explanation."""
    cited, n_cited = cited_in(explanations, marks.concepts)
    rows, columns = np.nonzero(cited & marks.known)
    values = marks.values[rows, columns].astype(np.float64)
    by_class = bool(marks.by_class.any())
    # Reasons that share an image, or a class's row, tend to be right or wrong together.
    clusters = labels[rows] if by_class else rows
    is_broad = len(values) < _ONLY_CHECKS_FROM * marks.known.sum()
    return Truth(
        truth=float(values.mean()) if len(values) else None,
        truth_interval=_clustered_interval(values, clusters) if len(values) else None,
        truth_reasons=len(values),
        truth_coverage=len(values) / max(n_cited, 1),
        truth_by_chance=float(np.nanmean(marks.values)) if is_broad else None,
        truth_rows="classes" if by_class else "images",
        truth_by_model=int(marks.by_model[rows, columns].sum()),
        truth_by_concept={
            marks.concepts[column]: {
                "truth": float(values[columns == column].mean()),
                "reasons": int((columns == column).sum()),
            }
            for column in np.unique(columns)
        },
    )


def auc_within_class(scores: Floats, marks: Floats, labels: Ints) -> float | None:
    """How often, of two images of one class, the one marked yes scores above the one marked no.

    A concept that only recognises the class gets 0.5. None where no class has both marks.
    """
    wins = pairs = 0.0
    for label in np.unique(labels[labels >= 0]):
        yes = scores[(labels == label) & (marks >= PRESENT_FROM)]
        no = np.sort(scores[(labels == label) & (marks < PRESENT_FROM)])
        wins += (np.searchsorted(no, yes, "left") + np.searchsorted(no, yes, "right")).sum() / 2
        pairs += len(yes) * len(no)
    return float(wins / pairs) if pairs else None


def _clustered_interval(values: Floats, clusters: Ints) -> list[float]:
    """Wilson's 95% interval, at the number of independent values that would vary as much."""
    share, n = float(values.mean()), float(len(values))
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], values - share)
    variance = float((totals**2).sum()) / n**2 * len(totals) / max(len(totals) - 1, 1)
    if variance > 0:
        n = min(n, share * (1 - share) / variance)
    middle = share + _Z_95**2 / (2 * n)
    half = _Z_95 * (share * (1 - share) / n + _Z_95**2 / (4 * n**2)) ** 0.5
    low, high = ((middle + side * half) / (1 + _Z_95**2 / n) for side in (-1, 1))
    return [min(max(low, 0.0), share), max(min(high, 1.0), share)]
