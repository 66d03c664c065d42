"""How often a model is right: overall, for each class, and at each node."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets
from whytree.data.features import Features
from whytree.marks.marks import PRESENT_FROM
from whytree.model.model import Model

_Z_95 = 1.959964


def mean_if_any(values: Floats | Bools) -> float | None:
    """A figure that has no images behind it is None."""
    return float(values.mean()) if len(values) else None


def wilson(share: float, count: float) -> list[float]:
    """Wilson's 95% interval. SciPy's takes only whole counts, and is slow to import."""
    middle = share + _Z_95**2 / (2 * count)
    half = _Z_95 * (share * (1 - share) / count + _Z_95**2 / (4 * count**2)) ** 0.5
    low, high = ((middle + side * half) / (1 + _Z_95**2 / count) for side in (-1, 1))
    return [min(max(low, 0.0), share), max(min(high, 1.0), share)]


def interval(correct: Bools) -> list[float]:
    return wilson(float(correct.mean()), len(correct))


def by_class(flags: Bools, labels: Ints, classes: Sequence[str]) -> dict[str, float | None]:
    """The share of each class's rows that are flagged."""
    return {name: mean_if_any(flags[labels == label]) for label, name in enumerate(classes)}


def balanced_accuracy(answers: Targets, targets: Targets) -> float:
    """The mean over the classes or, with several labels, over each label's yes and its no."""
    if targets.ndim == 1:
        return float(np.mean([np.mean(answers[targets == c] == c) for c in np.unique(targets)]))
    columns = zip(answers.T[:-1], targets.T[:-1], strict=True)
    return float(np.mean([balanced_accuracy(found, present) for found, present in columns]))


def auc(scores: Floats, marks: Floats | Bools, within: Ints | None = None) -> float | None:
    """How often, of two images, the one marked yes scores above the one marked no.

    With `within`, both must be of one class, so a concept that only recognises the class gets
    0.5. None where there is no such pair.
    """
    labels = np.zeros(len(marks), dtype=int) if within is None else within
    wins = pairs = 0.0
    for label in np.unique(labels):
        yes = scores[(labels == label) & (marks >= PRESENT_FROM)]
        no = np.sort(scores[(labels == label) & (marks < PRESENT_FROM)])
        wins += (np.searchsorted(no, yes, "left") + np.searchsorted(no, yes, "right")).sum() / 2
        pairs += len(yes) * len(no)
    return float(wins / pairs) if pairs else None


def label_figures(chances: Floats, found: Bools, present: Bools) -> dict[str, float | None]:
    """Of one of several labels."""
    return {
        "images": int(present.sum()),
        "precision": mean_if_any(present[found]),
        "recall": mean_if_any(found[present]),
        "auc": auc(chances, present),
        "balanced_accuracy": balanced_accuracy(found, present),
    }


def confusion(predicted: Ints, labels: Ints, classes: Sequence[str]) -> dict[str, dict[str, int]]:
    """`result[true class][predicted class]` is a count, the largest first. Zeros are left out."""
    pairs, counts = np.unique(np.column_stack([labels, predicted]), axis=0, return_counts=True)
    result: dict[str, dict[str, int]] = {}
    for row in np.lexsort((-counts, pairs[:, 0])):
        true, answered = pairs[row]
        result.setdefault(classes[true], {})[classes[answered]] = int(counts[row])
    return result


def per_node_accuracy(model: Model, predicted: Ints, labels: Ints) -> list[dict[str, Any]]:
    """For each node: of the images that rightly reached it, the share that left it rightly."""
    rows = []
    for name, branch_of in zip(model.tree.names, model.tree.branch_of, strict=True):
        taken, wanted = branch_of[predicted], branch_of[labels]
        right = (taken == wanted)[(taken >= 0) & (wanted >= 0)]
        rows.append({"name": name, "images": len(right), "accuracy": mean_if_any(right)})
    return rows


def agreement(model: Model, images: Features, predicted: Ints) -> float:
    """The share of steps at which the branch taken is the one that the node's own scores favour."""
    pairs = zip(model.nodes, model.node_scores(images), strict=True)
    favoured = np.array([node.weighed(scores).argmax(axis=1) for node, scores in pairs])
    taken = model.tree.branch_of[:, predicted]
    return float((favoured == taken)[taken >= 0].mean())
