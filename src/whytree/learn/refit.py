"""New weights for the directions that a model already has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, minimize

from whytree.arrays import Bools, Floats, Ints, log_softmax, softmax
from whytree.model.model import Model

_RIDGE = 1.0
_STEP_LOSS = 0.3
_MAX_ITERATIONS = 150
_SMALLEST_KEPT = 1e-3


def refit(
    model: Model,
    vectors: Floats,
    labels: Ints,
    *,
    free: Sequence[Bools] | None = None,
    signed: bool = False,
) -> Model:
    """Learn the weights and biases again by L-BFGS, from zero, so that no earlier fit leaks in.

    It minimises the cross-entropy with a small ridge on standardised scores. A summed tree adds
    each node's own cross-entropy, so that a step's reasons keep favouring its branch.

    `free` has a (directions, branches) mask for each node, of the weights that may be non-zero:
    by default those that are so now. A model without a negative weight gets none, unless `signed`.
    """
    masks = [node.weights != 0 for node in model.nodes] if free is None else list(free)
    signed = signed or any((node.weights < 0).any() for node in model.nodes)
    problem = _Problem(model, vectors, labels, masks)
    lower = np.full(problem.size, -np.inf)
    if not signed:
        lower[: problem.n_weights] = 0
    solution = minimize(
        problem.loss_and_gradient,
        np.zeros(problem.size),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower, np.inf),
        options={"maxiter": _MAX_ITERATIONS},
    ).x
    weights, biases, class_bias = problem.unpacked(solution)
    nodes = []
    for index, node in enumerate(model.nodes):
        learned = _with_a_concept_per_branch(weights[index], masks[index])
        learned /= problem.spreads[index][:, None]
        nodes.append(
            replace(node, weights=learned, bias=biases[index] - problem.means[index] @ learned)
        )
    return replace(model, nodes=tuple(nodes), class_bias=class_bias)


def _with_a_concept_per_branch(weights: Floats, mask: Bools) -> Floats:
    """A branch whose weights all fell to zero keeps a trace of one, and so something to show."""
    for branch in np.flatnonzero(mask.any(axis=0) & ~weights.any(axis=0)):
        weights[mask[:, branch].argmax(), branch] = _SMALLEST_KEPT
    return weights


class _Problem:
    """The loss over one vector: the free weights, each branch's bias, then each class's bias."""

    def __init__(self, model: Model, vectors: Floats, labels: Ints, masks: list[Bools]) -> None:
        self._model, self._labels, self._masks = model, labels, masks
        scores = [node.scores(vectors) for node in model.nodes]
        self.means = [of_node.mean(axis=0) for of_node in scores]
        self.spreads = [np.maximum(of_node.std(axis=0), 1e-6) for of_node in scores]
        self._scores = [
            (s - m) / d for s, m, d in zip(scores, self.means, self.spreads, strict=True)
        ]
        self._ends = np.cumsum([mask.sum() for mask in masks])
        self.n_weights = int(self._ends[-1])
        self.size = self.n_weights + model.tree.spans[-1].stop + len(model.classes)

    def unpacked(self, values: Floats) -> tuple[list[Floats], list[Floats], Floats]:
        *flat, biases = np.split(values.astype(np.float32), self._ends)
        weights: list[Floats] = [np.zeros(mask.shape, dtype=np.float32) for mask in self._masks]
        for matrix, mask, entries in zip(weights, self._masks, flat, strict=True):
            matrix[mask] = entries
        spans = self._model.tree.spans
        return weights, [biases[span] for span in spans], biases[spans[-1].stop :]

    def loss_and_gradient(self, values: Floats) -> tuple[float, Floats]:
        tree, routed = self._model.tree, self._model.combine == "routed"
        weights, biases, class_bias = self.unpacked(values)
        steps = [s @ w + b for s, w, b in zip(self._scores, weights, biases, strict=True)]
        terms = np.hstack([log_softmax(step) for step in steps] if routed else steps)
        loss, by_class = _cross_entropy(terms @ tree.membership + class_bias, self._labels)
        by_branch = by_class @ tree.membership.T

        gradients = []
        for index, step in enumerate(steps):
            by_step = by_branch[:, tree.spans[index]]
            if routed:
                by_step -= softmax(step) * by_step.sum(axis=1, keepdims=True)
            elif len(steps) > 1:
                targets = tree.branch_of[index][self._labels]
                here = targets >= 0
                own_loss, own_gradient = _cross_entropy(step[here], targets[here])
                loss += _STEP_LOSS * own_loss
                by_step[here] += _STEP_LOSS * own_gradient
            gradients.append((self._scores[index].T @ by_step)[self._masks[index]])

        gradient = np.concatenate([*gradients, by_branch.sum(axis=0), by_class.sum(axis=0)])
        n_images = len(self._labels)
        loss += 0.5 * _RIDGE * float(values @ values)
        return loss / n_images, (gradient + _RIDGE * values) / n_images


def _cross_entropy(scores: Floats, targets: Ints) -> tuple[float, Floats]:
    """The summed loss, and its gradient with respect to the scores."""
    rows, log_probabilities = np.arange(len(targets)), log_softmax(scores)
    gradient = np.exp(log_probabilities)
    gradient[rows, targets] -= 1
    return -float(log_probabilities[rows, targets].sum(dtype=np.float64)), gradient
