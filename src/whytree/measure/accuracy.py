"""How often a model is right: overall, for each class, and at each node."""

from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets
from whytree.data.features import Features
from whytree.model.model import Model

_Z_95 = 1.959964


def interval(correct: Bools) -> list[float]:
    """Wilson's 95% interval for an accuracy."""
    n, share = len(correct), float(correct.mean())
    middle = share + _Z_95**2 / (2 * n)
    half = _Z_95 * (share * (1 - share) / n + _Z_95**2 / (4 * n**2)) ** 0.5
    scale = 1 + _Z_95**2 / n
    bounds: list[float] = np.clip(
        [(middle - half) / scale, (middle + half) / scale], [0, share], [share, 1]
    ).tolist()
    return bounds


def per_class_accuracy(correct: Bools, labels: Ints, n_classes: int) -> Floats:
    """NaN for a class without images."""
    counts = np.bincount(labels, minlength=n_classes)
    hits = np.bincount(labels, weights=correct, minlength=n_classes)
    return np.asarray(hits / np.where(counts, counts, np.nan))


def balanced_accuracy(answers: Targets, targets: Targets) -> float:
    """The mean over the classes or, with several labels, over each label's yes and its no."""
    if targets.ndim == 1:
        labels = targets.astype(int)
        return float(np.nanmean(per_class_accuracy(answers == labels, labels, 0)))
    columns = zip(answers.T[:-1], targets.T[:-1], strict=True)
    return float(np.mean([balanced_accuracy(found, present) for found, present in columns]))


def label_figures(chances: Floats, found: Bools, present: Bools) -> dict[str, float | None]:
    """One of several labels. A figure that has no images behind it is None."""
    from sklearn.metrics import roc_auc_score

    return {
        "images": int(present.sum()),
        "precision": float(present[found].mean()) if found.any() else None,
        "recall": float(found[present].mean()) if present.any() else None,
        "auc": float(roc_auc_score(present, chances)) if present.any() > present.all() else None,
        "balanced_accuracy": balanced_accuracy(found, present),
    }


def per_node_accuracy(model: Model, predicted: Ints, labels: Ints) -> list[dict[str, Any]]:
    """For each node: of the images that rightly reached it, the share that left it rightly."""
    rows = []
    for name, branch_of in zip(model.tree.names, model.tree.branch_of, strict=True):
        taken, wanted = branch_of[predicted], branch_of[labels]
        right = (taken == wanted)[(taken >= 0) & (wanted >= 0)]
        accuracy = float(right.mean()) if len(right) else None
        rows.append({"name": name, "images": len(right), "accuracy": accuracy})
    return rows


def agreement(model: Model, images: Features | Floats, predicted: Ints) -> float:
    """The share of steps at which the branch taken is the one that the node's own scores favour."""
    agreeing = []
    for scores, branch_of in zip(model.branch_scores(images), model.tree.branch_of, strict=True):
        taken = branch_of[predicted]
        agreeing.append(scores[taken >= 0].argmax(axis=1) == taken[taken >= 0])
    return float(np.concatenate(agreeing).mean())
