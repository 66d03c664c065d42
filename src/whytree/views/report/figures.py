"""The report's counts and accuracies. They cover every image, whether the page shows it or not."""

from collections import Counter
from typing import Any

import numpy as np

from whytree.arrays import class_means, unit_rows
from whytree.measure.accuracy import interval, per_node_accuracy
from whytree.measure.efficiency import unexplained_share
from whytree.model.landmarks import unfamiliar
from whytree.model.model import Model
from whytree.views.report.answers import Answers

_SURE = 0.9
"""A mistake made with at least this probability may be a wrong label."""
_MIX_UPS_KEPT = 6
_SAME_MEAN = 0.9999


def figures(model: Model, answers: Answers) -> dict[str, Any]:
    labels, predicted = answers.labels[answers.labelled], answers.predicted[answers.labelled]
    correct, n_classes = labels == predicted, len(model.classes)
    return {
        "images": len(answers),
        "labelled": len(labels),
        "skipped": answers.skipped,
        "accuracy": float(correct.mean()) if len(labels) else None,
        "interval": interval(correct) if len(labels) else None,
        "mistakes": int(answers.wrong.sum()),
        "sure": _SURE,
        "sureMistakes": int((answers.confidence[answers.wrong] >= _SURE).sum()),
        "unfamiliar": int(unfamiliar(model, answers.vectors).sum()),
        "unexplained": float(unexplained_share(model, answers.vectors).mean()),
        "trainedOn": _is_training_data(model, answers),
        "perClass": {
            "labelled": np.bincount(labels, minlength=n_classes).tolist(),
            "right": np.bincount(labels[correct], minlength=n_classes).tolist(),
            "answered": np.bincount(answers.predicted, minlength=n_classes).tolist(),
        },
        "perNode": [
            node | _mistakes_at(index, model, answers)
            for index, node in enumerate(per_node_accuracy(model, predicted, labels))
        ],
    }


def _mistakes_at(node: int, model: Model, answers: Answers) -> dict[str, Any]:
    """How many images left their label's path here, and by which branches most often."""
    branch_of = model.tree.branch_of[node]
    wanted = branch_of[answers.labels[answers.wrong]].tolist()
    taken = branch_of[answers.predicted[answers.wrong]].tolist()
    pairs = Counter((w, t) for w, t in zip(wanted, taken, strict=True) if w != t and min(w, t) >= 0)
    return {
        "mistakes": pairs.total(),
        "mixUps": [
            {"wanted": w, "taken": t, "count": count}
            for (w, t), count in pairs.most_common(_MIX_UPS_KEPT)
        ],
    }


def _is_training_data(model: Model, answers: Answers) -> bool:
    """Only the training images have the very class means that the model keeps."""
    if model.centroids is None or not answers.labelled.all():
        return False
    means = unit_rows(class_means(answers.vectors, answers.labels, len(model.classes)))
    return bool(((means * model.centroids).sum(axis=1) > _SAME_MEAN).all())
