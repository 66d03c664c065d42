"""The Concept Flow paper's loss (Eq. 6, 7 and 9) and its gradient, for all nodes at once.

A step is a few small products, so an autograd's bookkeeping would be most of its cost.
The tests check this gradient against torch's.
"""

from dataclasses import dataclass

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.learn.losses import LOWEST_LOG_ODDS, cross_entropy
from whytree.model.tree import Tree


@dataclass(frozen=True)
class ElasticNet:
    """`l1 * sum |w| + l2 * sum w^2`, over the weights after division by their temperatures."""

    l1: float | Floats = 0
    """One strength, or one for each weight."""
    l2: float = 0

    @property
    def is_on(self) -> bool:
        return isinstance(self.l1, np.ndarray) or bool(self.l1 or self.l2)


class FlowLoss:
    """Cross-entropy of the path probabilities, renormalised over the leaves.

    Parameters are one vector: the weights that `mask` allows, each node's log of one over its
    temperature (its gain), and each class's bias.
    """

    def __init__(self, tree: Tree, mask: Bools, hierarchical: float = 0) -> None:
        self.tree = tree
        self.mask = mask
        self._hierarchical = hierarchical
        self._cells = np.flatnonzero(mask)
        self._starts = np.array([span.start for span in tree.spans])
        self._node_of = np.repeat(np.arange(len(tree)), [len(node) for node in tree.branches])
        self._node_of_cell = self._node_of[self._cells % mask.shape[1]]
        self._paths = np.ascontiguousarray(tree.membership.T)
        self._matrix = np.zeros(mask.shape, dtype=np.float32)
        self.weights = slice(0, len(self._cells))
        self.gains = slice(self.weights.stop, self.weights.stop + len(tree))
        self.biases = slice(self.gains.stop, self.gains.stop + tree.n_classes)

    def zeros(self) -> Floats:
        """No weights, temperatures of one and no biases."""
        return np.zeros(self.biases.stop, dtype=np.float32)

    def folded(self, parameters: Floats) -> Floats:
        """(features, all branches): the weights divided by their nodes' temperatures."""
        return self._unscaled(parameters) * np.exp(parameters[self.gains])[self._node_of]

    def weight_gains(self, parameters: Floats) -> Floats:
        """One over the temperature, for each weight."""
        return np.asarray(np.exp(parameters[self.gains])[self._node_of_cell])

    def value(self, parameters: Floats, features: Floats, labels: Ints, net: ElasticNet) -> float:
        """The mean loss plus the penalty."""
        paths = self._log_transitions(features @ self.folded(parameters)) @ self.tree.membership
        loss = cross_entropy(paths + parameters[self.biases], labels)[0] / len(labels)
        loss -= self._hierarchical * paths[np.arange(len(labels)), labels].mean()
        weights = parameters[self.weights] * self.weight_gains(parameters)
        return float(loss + (net.l1 * np.abs(weights) + net.l2 * np.square(weights)).sum())

    def gradient(
        self, parameters: Floats, features: Floats, labels: Ints, net: ElasticNet
    ) -> Floats:
        """Of `value`, but for the weights' own L1 term, which a proximal step handles."""
        gains = np.exp(parameters[self.gains])[self._node_of]
        logits = features @ self._unscaled(parameters) * gains
        transitions = self._log_transitions(logits)
        paths = transitions @ self.tree.membership
        _, by_class = cross_entropy(paths + parameters[self.biases], labels)
        by_logit = by_class @ self._paths
        if self._hierarchical:
            by_logit -= self._hierarchical * self._paths[labels]
        by_logit -= _exp(transitions) * self._per_node(np.add, by_logit)

        by_weight = (features.T @ (by_logit * gains)).take(self._cells)
        by_gain = np.add.reduceat(np.einsum("ij,ij->j", by_logit, logits), self._starts)
        gradient = np.concatenate([by_weight, by_gain, by_class.sum(axis=0)]) / len(labels)
        if net.is_on:
            self._add_penalty(gradient, parameters, net)
        return np.asarray(gradient)

    def _add_penalty(self, gradient: Floats, parameters: Floats, net: ElasticNet) -> None:
        gains = self.weight_gains(parameters)
        folded = parameters[self.weights] * gains
        gradient[self.weights] += 2 * net.l2 * folded * gains
        by_gain = net.l1 * np.abs(folded) + 2 * net.l2 * np.square(folded)
        gradient[self.gains] += np.bincount(self._node_of_cell, by_gain, len(self.tree))

    def _unscaled(self, parameters: Floats) -> Floats:
        self._matrix.ravel()[self._cells] = parameters[self.weights]
        return self._matrix

    def _log_transitions(self, logits: Floats) -> Floats:
        """A log-softmax within each node."""
        shifted = logits - self._per_node(np.maximum, logits)
        totals = np.add.reduceat(_exp(shifted), self._starts, axis=1)
        return np.asarray(shifted - np.log(totals).take(self._node_of, axis=1))

    def _per_node(self, combine: np.ufunc, values: Floats) -> Floats:
        """Each branch's value replaced by that of all its node's branches combined."""
        return combine.reduceat(values, self._starts, axis=1).take(self._node_of, axis=1)


def _exp(values: Floats) -> Floats:
    return np.asarray(np.exp(np.maximum(values, LOWEST_LOG_ODDS)))
