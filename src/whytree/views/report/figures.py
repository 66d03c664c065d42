"""The report's counts and accuracies. They do not depend on which images the page shows."""

from collections import Counter
from typing import Any

import numpy as np

from whytree.measure.accuracy import interval, per_class_accuracy, per_node_accuracy
from whytree.measure.handover import coverage_figures, handover_curve
from whytree.model.coverage import ClassSets, sharing_a_bar
from whytree.model.model import Model
from whytree.views.report.answers import USUAL_COVERAGE, Answers

_SURE = 0.8
"""A mistake made with at least this probability may be a wrong label."""


def figures(model: Model, answers: Answers) -> dict[str, Any]:
    labels, predicted = answers.labels[answers.labelled], answers.predicted[answers.labelled]
    correct, n_classes = labels == predicted, len(model.classes)
    mix_ups = Counter(zip(labels[~correct].tolist(), predicted[~correct].tolist(), strict=True))
    return {
        "images": len(answers),
        "labelled": len(labels),
        "skipped": answers.skipped,
        "unknownClasses": answers.unknown_classes.most_common(),
        "headline": _headline(answers, n_classes),
        "mistakes": int(answers.wrong.sum()),
        "sure": _SURE,
        "sureMistakes": int((answers.confidence[answers.wrong] >= _SURE).sum()),
        "unfamiliar": int(answers.unfamiliar.sum()),
        "notExplained": int((~answers.explained).sum()),
        "trainedOn": int((answers.overlap == 1).sum()),
        "sameGroup": int((answers.overlap == 2).sum()),
        "perClass": {
            "labelled": np.bincount(labels, minlength=n_classes).tolist(),
            "right": np.bincount(labels[correct], minlength=n_classes).tolist(),
            "answered": np.bincount(answers.predicted, minlength=n_classes).tolist(),
        },
        "perNode": [
            node | {"mistakes": round(node["images"] * (1 - (node["accuracy"] or 0)))}
            for node in per_node_accuracy(model, predicted, labels)
        ],
        "mixUps": [[*pair, times] for pair, times in mix_ups.most_common()],
        "handover": _handover(model, answers),
    }


def _headline(answers: Answers, n_classes: int) -> dict[str, Any] | None:
    """As `evaluate` measures it."""
    labels, correct = answers.labels[answers.measured], ~answers.wrong[answers.measured]
    if not len(labels):
        return None
    return {
        "images": len(labels),
        "flattered": bool(answers.overlap[answers.measured].any()),
        "accuracy": float(correct.mean()),
        "rightAndExplained": float((correct & answers.explained[answers.measured]).mean()),
        "interval": interval(correct),
        "balanced": float(np.nanmean(per_class_accuracy(correct, labels, n_classes))),
        "labelled": np.bincount(labels, minlength=n_classes).tolist(),
        "right": np.bincount(labels[correct], minlength=n_classes).tolist(),
    }


def _handover(model: Model, answers: Answers) -> dict[str, Any]:
    """Images that lack labels, or that the model was fitted on, cannot show what it buys."""
    rows, held = answers.measured & (answers.overlap != 1), model.held_out
    labels, predicted = answers.labels[rows], answers.predicted[rows]
    curve, sets, level = None, None, answers.coverage
    if rows.any():
        curve = handover_curve(
            answers.confidence[rows], labels == predicted, answers.unfamiliar[rows]
        )
    elif held is not None:
        curve = handover_curve(held.confidence, held.labels == held.predicted)
    if rows.any() and answers.sets is not None:
        own = ClassSets(answers.sets.members[rows], answers.sets.review[rows])
        sets = coverage_figures(own, predicted, labels, model.classes)
        for key in ("coverage_per_class", "wrongly_passed_per_class"):
            sets[key] = list(sets[key].values())
    return {
        "level": level,
        "lacking": None if level else _why_no_sets(model),
        "sharedBar": sharing_a_bar(held, level, model.classes) if level else [],
        "reviewed": len(answers.handed_over),
        "measuredOn": int(rows.sum()),
        "curve": curve,
        "sets": sets,
    }


def _why_no_sets(model: Model) -> str:
    if model.held_out is None:
        return (
            "This model holds no held-out predictions, so it cannot say when to ask a person. "
            "Fit it again, with images held out."
        )
    return (
        f"Only {len(model.held_out):,} images were held out in fitting, which is too few for sets "
        f"of classes that hold the true one {USUAL_COVERAGE:.0%} of the time. Fit with more "
        "images, or ask for a lower coverage."
    )
