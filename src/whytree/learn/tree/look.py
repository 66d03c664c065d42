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

from whytree.arrays import Floats, class_counts, unit_rows, without_directions
from whytree.learn.losses import binary_cross_entropy, cross_entropy, label_weights
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.learn.tree.augmentation import AugmentedTask
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree


def with_look(model: Model, reasons: Floats, both: AugmentedTask, penalty: float) -> Model:
    """`reasons` is (images, classes): the model's class scores on the rows of `both.filled`."""
    # Noisy copies help the look as they do the reasons, but a sample would only cost it accuracy.
    task, scored = max(both.real, both.filled, key=lambda t: len(t.labels)), both.filled.vectors
    if (erased := _unseen_directions(model.bank, scored)) is not None:
        task = replace(task, vectors=without_directions(task.vectors, erased))
    weights, bias = _even_probe(task, penalty)
    gain = np.interp(task.n_classes, constants.LOOK_AT_CLASS_COUNTS, constants.LOOK_GAINS).item()
    if model.bank.needs:
        good = _good_gains(reasons, without_directions(scored, erased), both, penalty)
        gain = float(np.clip(gain, min(good), max(good)))
        weights, bias = gain * weights, gain * bias
    else:
        said, said_bias = _linear_part(without_directions(scored, erased), reasons)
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


def _even_probe(task: Task, penalty: float) -> tuple[Floats, Floats]:
    """As for the reasons, a rare class is as likely as a common one."""
    probe, counts = task.probe(penalty), class_counts(task.labels, task.n_classes).clip(1)
    return probe.weights, probe.bias - (np.log(counts) if task.label_sets is None else 0)


def _good_gains(
    reasons: Floats, vectors: Floats, both: AugmentedTask, penalty: float
) -> list[float]:
    """The parts' scores are held-out ones already, so the probe's are made so too."""
    labels, sets, real = both.filled.labels, both.filled.label_sets, both.real
    if len(vectors) < vectors.shape[1]:  # The probe is the same in their span, and far quicker.
        vectors = np.asarray(np.linalg.qr(vectors.T, mode="r")).T
    bare = Task(vectors, labels, real.classes, real.candidates, real.class_vectors, sets)
    groups = both.sources if real.groups is None else real.groups[both.sources]
    folds = np.unique(groups, return_inverse=True)[1] % constants.LOOK_FOLDS
    probed = np.zeros_like(reasons)
    for held in (folds == fold for fold in np.unique(folds) if folds.any()):
        weights, bias = _even_probe(bare.take(~held), penalty)
        probed[held] = vectors[held] @ weights + bias

    shares = 1 / np.bincount(labels)[labels] if sets is None else label_weights(sets)
    shares /= shares.sum()

    def loss(scores: Floats) -> float:
        if sets is not None:
            return binary_cross_entropy(scores, sets, shares)[0]
        return cross_entropy(scores, labels, shares)[0]

    def least_loss(gain: float) -> float:
        scores = (reasons + gain * probed) / (1 + gain)
        return float(minimize_scalar(lambda scale: loss(scale * scores), bounds=(0.1, 3)).fun)

    losses = {gain: least_loss(gain) for gain in constants.LOOK_GAINS_BESIDE_PLACES}
    return [g for g, own in losses.items() if own <= min(losses.values()) + constants.LOOK_SLACK]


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
    ridge = constants.LOOK_RIDGE * np.trace(scatter) / len(scatter) + 1e-12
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
