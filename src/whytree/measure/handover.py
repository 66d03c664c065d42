"""What is gained by handing the doubtful images to a person."""

from typing import TypedDict

import numpy as np

from whytree.arrays import Bools, Floats, Targets, are_equal, as_label_sets
from whytree.measure.accuracy import by_class, interval, mean_if_any
from whytree.model.coverage import sharing_a_bar
from whytree.model.decoding import Decoded

_CURVE_STEPS = 20


class CoverageFigures(TypedDict, total=False):
    """What `--coverage` adds to `evaluate --json`."""

    coverage_asked: float
    coverage: float
    coverage_interval: list[float]
    set_size: float
    reviewed: float
    accuracy_unreviewed: float | None
    accuracy_unreviewed_interval: list[float] | None
    coverage_per_class: dict[str, float | None]
    wrongly_passed_per_class: dict[str, float | None]
    shared_bar: list[str]


def coverage_figures(decoded: Decoded, targets: Targets, asked: float) -> CoverageFigures:
    """How the sets did on labelled images, each of which counts once for each of its labels."""
    model, sets, review = decoded.model, decoded.sets, decoded.review
    assert sets is not None
    assert review is not None
    own, answered = (as_label_sets(one, len(model.classes)) for one in (targets, decoded.answers))
    rows, labels = np.nonzero(own[:, : len(model.labels)])
    covered, is_missed = sets[rows, labels], ~answered[rows, labels]
    correct = are_equal(decoded.answers, targets)[~review]
    return CoverageFigures(
        coverage_asked=asked,
        coverage=float(covered.mean()),
        coverage_interval=interval(covered),
        set_size=float(sets.sum(axis=1).mean()),
        reviewed=float(review.mean()),
        accuracy_unreviewed=mean_if_any(correct),
        accuracy_unreviewed_interval=interval(correct) if len(correct) else None,
        coverage_per_class=by_class(covered, labels, model.labels),
        wrongly_passed_per_class=by_class(is_missed & ~review[rows], labels, model.labels),
        shared_bar=sharing_a_bar(model.held_out, asked, model.labels),
    )


def handover_curve(
    confidence: Floats, correct: Bools, unfamiliar: Bools | None = None
) -> list[dict[str, float]]:
    """Accuracy on the rest as 0%, 5%, ... 95% of the images are handed over.

    The unfamiliar images go first, and then those with the least confident answers.
    """
    in_turn = correct[
        np.lexsort((confidence,) if unfamiliar is None else (confidence, ~unfamiliar))
    ]
    counts = np.unique(np.arange(_CURVE_STEPS) * len(correct) // _CURVE_STEPS).tolist()
    return [
        {"reviewed": count / len(correct), "accuracy_unreviewed": float(in_turn[count:].mean())}
        for count in counts
    ]
