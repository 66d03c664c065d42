"""The overall look: a linear probe, less what the reasons say already, spread over the steps.

It is Res-CBM's residual (Shang et al., 2024), fitted by least squares with the reasons frozen.
Trained on the labels instead, it would trust the reasons as far as they fit their own images.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from whytree.arrays import Floats, unit_rows, without_directions
from whytree.learn.task import Task
from whytree.learn.tree import constants
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree


def with_look(model: Model, reasons: Floats, scored: Floats, task: Task, penalty: float) -> Model:
    """`reasons` is (images, classes): the model's class scores on the vectors `scored`."""
    if (erased := _unseen_directions(model.bank, scored)) is not None:
        task = replace(task, vectors=without_directions(task.vectors, erased))
    probe = task.probe(penalty)
    gain = float(np.interp(task.n_classes, constants.LOOK_AT_CLASS_COUNTS, constants.LOOK_GAINS))
    said, said_bias = _linear_part(without_directions(scored, erased), reasons)
    weights = without_directions((gain * probe.weights - said).T, erased)
    # As for the reasons, a rare class is as likely as a common one.
    bias = gain * (probe.bias - np.log(np.bincount(task.labels))) - said_bias
    steps = _by_step(model.tree)
    offsets = steps @ bias
    nodes = (
        _with_directions(node, span, offsets[span])
        for node, span in zip(model.nodes, model.tree.spans, strict=True)
    )
    bank = replace(model.bank, unnamed=(steps @ weights).astype(np.float32))
    return replace(model, bank=bank, nodes=tuple(nodes), reasons_temperature=1.0).at_temperature(
        gain
    )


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
