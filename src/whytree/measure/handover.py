"""What is gained by handing the doubtful images to a person, and which classes get confused."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal
from whytree.measure.accuracy import interval, per_class_accuracy
from whytree.model.coverage import ClassSets, true_pairs

_CURVE_STEPS = 20


def coverage_figures(
    sets: ClassSets, answers: Targets, targets: Targets, classes: Sequence[str]
) -> dict[str, Any]:
    """How the sets did on labelled images. A figure that has no images behind it is None."""
    rows, labels = true_pairs(targets[:, :-1] if targets.ndim == 2 else targets)
    is_found = answers[rows, labels].astype(bool) if targets.ndim == 2 else answers == labels
    covered, correct = sets.members[rows, labels], are_equal(answers, targets)[~sets.review]

    def by_class(flags: Bools) -> dict[str, float | None]:
        shares = zip(classes, per_class_accuracy(flags, labels, len(classes)), strict=True)
        return {name: None if np.isnan(share) else float(share) for name, share in shares}

    return {
        "coverage": float(covered.mean()),
        "coverage_interval": interval(covered),
        "set_size": float(sets.members.sum(axis=1).mean()),
        "reviewed": float(sets.review.mean()),
        "accuracy_unreviewed": float(correct.mean()) if len(correct) else None,
        "accuracy_unreviewed_interval": interval(correct) if len(correct) else None,
        "coverage_per_class": by_class(covered),
        "wrongly_passed_per_class": by_class(~is_found & ~sets.review[rows]),
    }


def handover_curve(
    confidence: Floats, correct: Bools, unfamiliar: Bools | None = None
) -> list[dict[str, float]]:
    """Accuracy on the rest as 0%, 5%, ... 95% of the images are handed over.

    The unfamiliar images go first, and then those with the least confident answers.
    """
    order = np.lexsort((confidence,) if unfamiliar is None else (confidence, ~unfamiliar))
    counts = np.unique(np.arange(_CURVE_STEPS) * len(order) // _CURVE_STEPS).tolist()
    return [
        {
            "reviewed": count / len(order),
            "accuracy_unreviewed": float(correct[order[count:]].mean()),
        }
        for count in counts
    ]


def confusion(predicted: Ints, labels: Ints, classes: Sequence[str]) -> dict[str, dict[str, int]]:
    """`result[true class][predicted class]` is a count, the largest first. Zeros are left out."""
    pairs, counts = np.unique(np.column_stack([labels, predicted]), axis=0, return_counts=True)
    result: dict[str, dict[str, int]] = {}
    for row in np.lexsort((-counts, pairs[:, 0])):
        true, answered = pairs[row]
        result.setdefault(classes[true], {})[classes[answered]] = int(counts[row])
    return result
