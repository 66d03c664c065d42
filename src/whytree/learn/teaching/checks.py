"""Judging a taught concept by the marks that it was not shown."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.teaching.attention import evenly
from whytree.learn.teaching.regression import Regression
from whytree.marks.marks import PRESENT_FROM
from whytree.model.evidence import Evidence, Verdict

_FEWEST_CHECKS = 4
_MOST_OF_EACH = 128
"""Pairs are formed from at most this many marks of yes, and as many of no."""
_MOST_CLASSES = 30
_ENOUGH_OF_EACH = 5
_ENOUGH_REPEATS = 5
_ABOVE_CHANCE = 0.6
_CLEARLY_ABOVE_CHANCE = 0.7


def judged(
    fit: Regression,
    concept: int,
    marks: Floats,
    chances: Floats,
    labels: Ints,
    *,
    is_check: Bools,
    by_model: Bools,
) -> Evidence:
    """The arrays have an entry for each of the fit's marks. `chances` leave that mark out."""
    present = marks >= PRESENT_FROM
    yes, no = np.flatnonzero(is_check & present), np.flatnonzero(is_check & ~present)
    right = int((is_check & (present == (chances > PRESENT_FROM))).sum())
    counts = Evidence("unchecked", len(yes), len(no), right, int((is_check & by_model).sum()))
    if counts.checks < _FEWEST_CHECKS:
        return counts
    if not len(yes) or not len(no):
        return replace(counts, verdict="one_sided")

    def wins(first: Ints, second: Ints) -> Floats:
        margins = marks[first, None] - marks[second] - fit.pair_gaps(concept, first, second)
        return np.asarray(0.5 + 0.5 * np.sign(margins.round(6)))

    auc = float(wins(evenly(yes, _MOST_OF_EACH), evenly(no, _MOST_OF_EACH)).mean())
    of_yes, of_no = (np.bincount(labels[rows], minlength=labels.max() + 1) for rows in (yes, no))
    exceptions, within = int(np.minimum(of_yes, of_no).sum()), None
    if exceptions:
        classes = evenly(np.flatnonzero(of_yes * of_no), _MOST_CLASSES)
        pairs = [
            wins(*(evenly(rows[labels[rows] == label], _MOST_OF_EACH) for rows in (yes, no)))
            for label in classes
        ]
        within = float(np.concatenate(pairs, axis=None).mean())
    repeats = counts.checks - np.count_nonzero(of_yes + of_no)
    verdict: Verdict = "checked"
    if exceptions >= _ENOUGH_OF_EACH and (within or 0) >= _CLEARLY_ABOVE_CHANCE:
        verdict = "sound"
    elif min(len(yes), len(no)) >= _ENOUGH_OF_EACH and auc < _ABOVE_CHANCE:
        verdict = "unlearned"
    elif exceptions >= _ENOUGH_OF_EACH and within is not None and within < _ABOVE_CHANCE:
        verdict = "class_only"
    elif not exceptions and repeats >= _ENOUGH_REPEATS:
        verdict = "follows_class"
    return replace(counts, verdict=verdict, auc=auc, auc_within_class=within)
