"""How a fitted model does on labelled images."""

from itertools import starmap
from typing import Any, cast

import numpy as np

from whytree.arrays import Floats, are_equal
from whytree.data.image_set import ImageSet
from whytree.marks.table import MarksTable
from whytree.measure import accuracy as measures
from whytree.measure import handover, leaks
from whytree.measure.calibration import calibration_error
from whytree.measure.efficiency import cue, cue_words, unexplained_share
from whytree.measure.figures import Evaluation
from whytree.model.coverage import sharing_a_bar
from whytree.model.decoding import Decoded, Decoding, decode
from whytree.model.model import WEIGHT_THRESHOLD, Model
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.truth import truth_figures


def evaluate(
    fitted: FittedModel,
    images: ImageSet,
    *,
    marks: MarksTable | None = None,
    coverage: float | None = None,
    reasons_only: bool = False,
) -> Evaluation:
    """On the split that is there to be measured, without the images that the model has seen."""
    model, how = fitted.model, fitted.decoding(coverage, reasons_only=reasons_only)
    given = fitted.to_measure(images)
    labelled = given.of_classes(model.classes)
    seen = leaks.overlap(model, labelled, images)
    leaks.say_what_was_seen(seen, labelled)
    test = labelled.take(seen.fair)
    result = measured(model, test, how) | seen.counts()
    result["left_out"] = len(labelled) - len(test)
    result["unknown_class"] = int((given.labels >= 0).sum()) - len(labelled)
    if marks is not None:
        result |= truth_figures(model, labelled, marks, how)
    return cast("Evaluation", result)


def measured(model: Model, test: ImageSet, how: Decoding) -> dict[str, Any]:
    """The figures of encoded images that are labelled by the model's classes."""
    decoded = decode(model, test.features, how)
    correct = are_equal(decoded.answers, test.targets)
    accuracy = float(correct.mean())
    result: dict[str, Any] = {
        "images": len(test),
        "accuracy": accuracy,
        "explained": float(decoded.explained.mean()),
        "right_and_explained": float((decoded.explained & correct).mean()),
        "interval": measures.interval(correct),
        "balanced_accuracy": measures.balanced_accuracy(decoded.answers, test.targets),
        "calibration_error": calibration_error(decoded.probabilities, test.targets),
        "nec": model.nec,
        "nec_weights": model.nec_weights,
        "nec_weights_threshold": WEIGHT_THRESHOLD,
        "concepts": len(model.concepts),
        "cue": cue(accuracy, model.concepts),
        "cue_words": cue_words(accuracy, model.concepts),
        "unexplained": float(unexplained_share(how.of(model), test.features).mean()),
        "agreement": measures.agreement(how.of(model), test.features, decoded.labels),
        "nodes_evaluated": float(decoded.nodes_evaluated.mean()),
        **_by_class(model, decoded, test),
        "skipped": len(test.skipped),
        "skipped_files": list(test.skipped),
        "model": model.fingerprint,
        "unfamiliar": float(decoded.unfamiliar.mean()),
        "handover": handover.handover_curve(_sureness(decoded), correct, decoded.unfamiliar),
    }
    if decoded.sets is not None and how.coverage:
        result["coverage_asked"] = how.coverage
        result |= handover.coverage_figures(
            decoded.sets, decoded.answers, test.targets, model.labels
        )
        result["shared_bar"] = sharing_a_bar(model.held_out, how.coverage, model.labels)
    if how.stop_below is not None:
        stopped = decoded.stopped_at >= 0
        under_stop = model.tree.branch_of[decoded.stopped_at, test.labels] >= 0
        result["stopped"] = float(stopped.mean())
        result["accuracy_with_stops"] = float(np.where(stopped, under_stop, correct).mean())
    return result


def _by_class(model: Model, decoded: Decoded, test: ImageSet) -> dict[str, Any]:
    """Labels that do not exclude each other are not confused with each other."""
    if test.label_sets is not None:
        columns = zip(decoded.probabilities.T, decoded.answers.T, test.label_sets.T, strict=True)
        figures = dict(zip(model.labels, starmap(measures.label_figures, columns), strict=False))
        recalls = {name: own["recall"] for name, own in figures.items()}
        return {"per_label": figures, "per_class": recalls, "per_node": [], "confusion": {}}
    correct = decoded.labels == test.labels
    shares = measures.per_class_accuracy(correct, test.labels, len(model.classes)).tolist()
    return {
        "per_class": {
            c: None if np.isnan(s) else s for c, s in zip(model.classes, shares, strict=True)
        },
        "per_node": measures.per_node_accuracy(model, decoded.labels, test.labels),
        "confusion": handover.confusion(decoded.labels, test.labels, model.classes),
    }


def _sureness(decoded: Decoded) -> Floats:
    """The probability of the whole answer, which for several labels is each one's yes or no."""
    if decoded.answers.ndim == 1:
        return np.asarray(decoded.probabilities.max(axis=1))
    return np.asarray(np.abs(1 - decoded.answers - decoded.probabilities)[:, :-1].prod(axis=1))
