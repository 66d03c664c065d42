"""How a fitted model does on labelled images."""

from typing import Any

import numpy as np

from whytree.data.embeddings import Embeddings
from whytree.errors import warn
from whytree.files import PathLike
from whytree.measure import accuracy as measures
from whytree.measure.calibration import calibration_error
from whytree.measure.efficiency import cue, cue_words, unexplained_share
from whytree.model.decoding import Decoding, decode
from whytree.model.landmarks import is_training_set
from whytree.model.model import WEIGHT_THRESHOLD, Model
from whytree.workflows.training_set import with_known_labels


def evaluate(
    model: Model,
    images: Embeddings,
    origin: PathLike,
    how: Decoding,
    concept_labels: PathLike | None = None,
) -> dict[str, Any]:
    """What `whytree evaluate --json` prints. A class without images has an accuracy of None."""
    test = with_known_labels(images, model.classes, origin)
    if is_training_set(model, test.vectors, test.labels):
        warn(f"{origin}: the model was fitted on these images, so these figures flatter it.")
    decoded = decode(model, test.vectors, how)
    correct = decoded.labels == test.labels
    accuracy = float(correct.mean())
    per_class = measures.per_class_accuracy(correct, test.labels, len(model.classes))
    result: dict[str, Any] = {
        "images": len(test),
        "accuracy": accuracy,
        "interval": measures.interval(correct),
        "balanced_accuracy": float(np.nanmean(per_class)),
        "calibration_error": calibration_error(decoded.probabilities, test.labels),
        "nec": model.nec,
        "nec_weights": model.nec_weights,
        "nec_weights_threshold": WEIGHT_THRESHOLD,
        "concepts": len(model.concepts),
        "cue": cue(accuracy, model.concepts),
        "cue_words": cue_words(accuracy, model.concepts),
        "unexplained": float(unexplained_share(model, test.vectors).mean()),
        "agreement": measures.agreement(model, test.vectors, decoded.labels),
        "nodes_evaluated": float(decoded.nodes_evaluated.mean()),
        "per_class": {
            name: None if np.isnan(share) else float(share)
            for name, share in zip(model.classes, per_class, strict=True)
        },
        "per_node": measures.per_node_accuracy(model, decoded.labels, test.labels),
        "skipped": len(images.skipped),
        "skipped_files": list(images.skipped),
    }
    if how.stop_below is not None:
        stopped = decoded.stopped_at >= 0
        under_stop = model.tree.branch_of[decoded.stopped_at, test.labels] >= 0
        result["stopped"] = float(stopped.mean())
        result["accuracy_with_stops"] = float(np.where(stopped, under_stop, correct).mean())
    if concept_labels is not None:
        result |= _against_true_concepts(model, test, concept_labels)
    return result


def _against_true_concepts(model: Model, test: Embeddings, path: PathLike) -> dict[str, Any]:
    from whytree.measure.interventions import concept_aucs, intervention_curve
    from whytree.workflows.concept_labels import concept_labels_for

    concepts, values = concept_labels_for(path, test)
    return {
        "concept_auc": concept_aucs(model, test.vectors, concepts, values),
        "interventions": intervention_curve(model, test.vectors, test.labels, concepts, values),
    }
