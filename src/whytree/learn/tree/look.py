"""The overall look: a linear probe, less what the reasons say already, spread over the steps.

It is Res-CBM's residual (Shang et al., 2024), fitted by least squares with the reasons frozen.
Trained on the labels instead, it would trust the reasons as far as they fit their own images.

Reasons that read patches can see what the probe cannot, such as a small defect. Beside those, the
probe gets the share that suits its own held-out scores.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize_scalar

from whytree.arrays import Floats, Targets, class_counts, unit_rows, without_directions
from whytree.learn.logistic import Layer, fit_logistic
from whytree.learn.losses import balanced_weights, cross_entropy
from whytree.learn.tree.problem import Problem
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree

_GAINS, _AT_CLASS_COUNTS = (2.5, 4), (10, 50)
"""Multiplies the probe beside the reasons, by the number of classes: the least that keeps its
accuracy. A concept is seen or missed all at once, and the more classes there are, the likelier it
is that one of them gains by a false detection."""
_CHOICE_OF_GAINS, _FOLDS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8), 3
"""The gains among which folds choose, where the reasons see patches that the probe does not."""
_SLACK = 0.02
"""The usual gain stands unless it costs more than this in mean cross-entropy. Parts were chosen
on these very images, and one that shows a shop's shelves looks perfect until the shop changes."""
_RIDGE = 1
"""Steadies the estimate of what the reasons say already, in units of the mean variance."""


def with_look(model: Model, reasons: Floats, problem: Problem) -> Model:
    """`reasons` is (images, classes): the model's class scores on `problem.balanced`."""
    # Noisy copies help the look as they do the reasons, but a sample would only cost it accuracy.
    task = max(problem.task, problem.balanced, key=lambda one: len(one.labels))
    if (erased := _unseen_directions(model.bank, problem.balanced.vectors)) is not None:
        task = replace(task, vectors=without_directions(task.vectors, erased))
    vectors = without_directions(problem.balanced.vectors, erased)
    weights, bias = _at_even_odds(task.probe(problem.settings.probe.penalty), task.targets)
    gain = np.interp(task.n_classes, _AT_CLASS_COUNTS, _GAINS).item()
    if model.bank.needs:
        good = _good_gains(reasons, _held_out_probe(vectors, problem), problem.balanced.targets)
        gain = float(np.clip(gain, min(good), max(good)))
        weights, bias = gain * weights, gain * bias
    else:
        said, said_bias = _linear_part(vectors, reasons)
        weights, bias = gain * weights - said, gain * bias - said_bias
    weights = without_directions(weights.T, erased)
    steps = np.eye(task.n_classes) if model.is_multilabel else _by_step(model.tree)
    offsets = steps @ bias
    nodes = (
        _with_directions(node, span, offsets[span])
        for node, span in zip(model.nodes, model.tree.spans, strict=True)
    )
    bank = replace(model.bank, unnamed=(steps @ weights).astype(np.float32))
    model = replace(model, bank=bank, nodes=tuple(nodes), reasons_temperature=1.0)
    return model.at_temperature(max(gain, 1))


def _at_even_odds(probe: Layer, targets: Targets) -> tuple[Floats, Floats]:
    """As for the reasons, a rare class is as likely as a common one. Several labels are already."""
    counts = class_counts(targets, len(probe.bias)).clip(1)
    return probe.weights, probe.bias - (np.log(counts) if targets.ndim == 1 else 0)


def _held_out_probe(vectors: Floats, problem: Problem) -> Floats:
    """The parts' scores are held-out ones already, so the probe's are made so too."""
    task, targets, penalty = problem.task, problem.balanced.targets, problem.settings.probe.penalty
    if len(vectors) < vectors.shape[1]:  # The probe is the same in their span, and far quicker.
        vectors = np.asarray(np.linalg.qr(vectors.T, mode="r")).T
    groups = problem.sources if task.groups is None else task.groups[problem.sources]
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    scores = np.zeros((len(vectors), task.n_classes), dtype=np.float32)
    for held in (folds == fold for fold in np.unique(folds) if folds.any()):
        probe = fit_logistic(vectors[~held], targets[~held], task.n_classes, penalty)
        weights, bias = _at_even_odds(probe, targets[~held])
        scores[held] = vectors[held] @ weights + bias
    return scores


def _good_gains(reasons: Floats, probed: Floats, targets: Targets) -> list[float]:
    """Those whose mix of the two, at its best temperature, comes close to the least loss."""
    shares = balanced_weights(targets).astype(np.float64)
    shares /= shares.sum()

    def loss(scale: float, gain: float) -> float:
        return cross_entropy(scale * (reasons + gain * probed) / (1 + gain), targets, shares)[0]

    losses = {g: minimize_scalar(loss, bounds=(0.1, 3), args=(g,)).fun for g in _CHOICE_OF_GAINS}
    return [gain for gain, own in losses.items() if own <= min(losses.values()) + _SLACK]


def _unseen_directions(bank: Bank, vectors: Floats) -> Floats | None:
    """What was erased, and the directions in which the images move with each erased concept.

    Words catch only a part of what they name, and a probe would find the rest.
    """
    if bank.erased is None or bank.erased_concepts is None:
        return bank.erased
    centred = vectors - vectors.mean(axis=0)
    moves = unit_rows(bank.erased_concepts @ centred.T @ centred)
    return np.asarray(orth(np.vstack([bank.erased, moves]).T).T, dtype=np.float32)


def _linear_part(vectors: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The weights and biases of a ridge regression."""
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    scatter = (centred.T @ centred).astype(np.float64)
    ridge = _RIDGE * np.trace(scatter) / len(scatter) + 1e-12
    weights = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), centred.T @ scores)
    return weights, scores.mean(axis=0) - mean @ weights


def _by_step(tree: Tree) -> Floats:
    """(branches, classes): each branch takes the mean of its classes, less that of its node's.

    Along a path, these add up to the class's own value, less a mean that all classes share.
    """
    steps = tree.averaging.copy()
    for index, span in enumerate(tree.spans):
        under = tree.branch_of[index] >= 0
        steps[span] -= under / under.sum()
    return steps


def _with_directions(node: Node, rows: slice, offsets: Floats) -> Node:
    """The look's own bias is in its centres, so that the node without it is the reasons alone."""
    own = np.eye(len(offsets))
    return Node.build(
        node.concepts,
        np.vstack([node.weights, own]),
        unnamed=range(rows.start, rows.stop),
        penalties=np.vstack([node.penalties, 0 * own]),
        bias=node.bias,
        centre=np.r_[node.centre, -offsets],
        spread=np.r_[node.spread, own.diagonal()],
        scaler=node.scaler,
    )
