"""How a fitted model does on labelled images."""

from typing import Any, cast

import numpy as np

from whytree.data.image_set import ImageSet
from whytree.marks.table import MarksTable
from whytree.measure import accuracy as measures
from whytree.measure import handover, leaks
from whytree.measure.calibration import calibration_error
from whytree.measure.efficiency import cue, cue_words, unexplained_share
from whytree.measure.figures import Evaluation
from whytree.model.coverage import sharing_a_bar
from whytree.model.decoding import decode
from whytree.model.model import WEIGHT_THRESHOLD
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
    given = fitted.encode(images.to_measure())
    labelled = given.of_classes(model.classes)
    seen = leaks.overlap(model, labelled, images)
    leaks.say_what_was_seen(seen, labelled)
    test = labelled.take(seen.fair)
    decoded = decode(model, test.features, how)
    correct = decoded.labels == test.labels
    accuracy = float(correct.mean())
    per_class = measures.per_class_accuracy(correct, test.labels, len(model.classes))
    result: dict[str, Any] = {
        "images": len(test),
        "accuracy": accuracy,
        "explained": float(decoded.explained.mean()),
        "right_and_explained": float((decoded.explained & correct).mean()),
        "interval": measures.interval(correct),
        "balanced_accuracy": float(np.nanmean(per_class)),
        "calibration_error": calibration_error(decoded.probabilities, test.labels),
        "nec": model.nec,
        "nec_weights": model.nec_weights,
        "nec_weights_threshold": WEIGHT_THRESHOLD,
        "concepts": len(model.concepts),
        "cue": cue(accuracy, model.concepts),
        "cue_words": cue_words(accuracy, model.concepts),
        "unexplained": float(unexplained_share(how.of(model), test.features).mean()),
        "agreement": measures.agreement(how.of(model), test.features, decoded.labels),
        "nodes_evaluated": float(decoded.nodes_evaluated.mean()),
        "per_class": {
            name: None if np.isnan(share) else float(share)
            for name, share in zip(model.classes, per_class, strict=True)
        },
        "per_node": measures.per_node_accuracy(model, decoded.labels, test.labels),
        "skipped": len(test.skipped),
        "skipped_files": list(test.skipped),
        "model": model.fingerprint,
        **seen.counts(),
        "left_out": len(labelled) - len(test),
        "unknown_class": int((given.labels >= 0).sum()) - len(labelled),
        "unfamiliar": float(decoded.unfamiliar.mean()),
        "handover": handover.handover_curve(
            decoded.probabilities.max(axis=1), correct, decoded.unfamiliar
        ),
        "confusion": handover.confusion(decoded.labels, test.labels, model.classes),
    }
    if decoded.sets is not None and how.coverage:
        result["coverage_asked"] = how.coverage
        result |= handover.coverage_figures(
            decoded.sets, decoded.labels, test.labels, model.classes
        )
        result["shared_bar"] = sharing_a_bar(model.held_out, how.coverage, model.classes)
    if how.stop_below is not None:
        stopped = decoded.stopped_at >= 0
        under_stop = model.tree.branch_of[decoded.stopped_at, test.labels] >= 0
        result["stopped"] = float(stopped.mean())
        result["accuracy_with_stops"] = float(np.where(stopped, under_stop, correct).mean())
    if marks is not None:
        result |= truth_figures(model, labelled, marks, how)
    return cast("Evaluation", result)
