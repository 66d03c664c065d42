"""Judging a taught concept by the marks that it was not shown."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.sampling import evenly
from whytree.learn.teaching.regression import Regression
from whytree.marks.marks import PRESENT_FROM
from whytree.model.teaching import FAIR_TRIAL, Evidence, Verdict

_FEWEST_CHECKS = 4
_MOST_OF_EACH = 128
"""Pairs are formed from at most this many marks of yes, and as many of no."""
_MOST_CLASSES = 30
_ENOUGH_OF_EACH, _ENOUGH_REPEATS = 5, 5
_ABOVE_CHANCE, _CLEARLY_ABOVE_CHANCE = 0.6, 0.7
_UNLIKELY, _RULED_OUT = 1.65, 2.6
"""In standard errors: chance gets so far once in 20 times, and once in 200."""
_SHARED_MARKS = 1.3
"""Checks were taught by each other's marks, which widens their standard error by this."""


def is_sound(auc: float, yes: Ints, no: Ints, widened: float = 1.0) -> bool:
    """Whether an AUC within classes is both useful and beyond chance."""
    return auc >= _CLEARLY_ABOVE_CHANCE and _standard_errors(auc, yes, no) >= widened * _RULED_OUT


def evidence_for(
    fit: Regression,
    concept: int,
    marks: Floats,
    probabilities: Floats,
    labels: Ints,
    *,
    is_check: Bools,
    by_model: Bools,
) -> Evidence:
    """The arrays have an entry for each of the fit's marks. `probabilities` leave that mark out."""
    present = marks >= PRESENT_FROM
    yes, no = np.flatnonzero(is_check & present), np.flatnonzero(is_check & ~present)
    right = int((is_check & (present == (probabilities > PRESENT_FROM))).sum())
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
    classes = evenly(np.flatnonzero(of_yes * of_no), _MOST_CLASSES)
    if exceptions:
        pairs = [
            wins(*(evenly(rows[labels[rows] == label], _MOST_OF_EACH) for rows in (yes, no)))
            for label in classes
        ]
        within = float(np.concatenate(pairs, axis=None).mean())
    totals = np.minimum([[len(yes)], [len(no)]], _MOST_OF_EACH)
    is_beyond_luck = _standard_errors(auc, *totals) >= _SHARED_MARKS * _UNLIKELY
    is_learned = auc >= _ABOVE_CHANCE and (is_beyond_luck or counts.checks < FAIR_TRIAL)
    verdict: Verdict = "checked"
    # Where a group's marks agree, they may all be one piece of luck.
    repeats = counts.checks / sum(len(np.unique(fit.groups[rows])) for rows in (yes, no))
    if within and is_sound(within, of_yes[classes], of_no[classes], _SHARED_MARKS * repeats**0.5):
        verdict = "sound"
    elif totals.min() >= _ENOUGH_OF_EACH and not is_learned:
        verdict = "unlearned"
    elif exceptions >= _ENOUGH_OF_EACH and within is not None and within < _ABOVE_CHANCE:
        verdict = "class_only"
    elif not exceptions and counts.checks - np.count_nonzero(of_yes + of_no) >= _ENOUGH_REPEATS:
        verdict = "follows_class"
    return replace(counts, verdict=verdict, auc=auc, auc_within_class=within)


def _standard_errors(auc: float, yes: Ints, no: Ints) -> float:
    """By how many standard errors an AUC beats chance, given each class's counts of marks."""
    pairs = yes * no
    return float((auc - 0.5) * pairs.sum() / np.sqrt((pairs * (yes + no + 1.0)).sum() / 12))
