"""The Adam loop of the Concept Flow paper (B.2), with its elastic net (B.3, B.6)."""

from bisect import bisect_left
from collections.abc import Iterator
from math import ceil

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.errors import WhytreeError
from whytree.learn.logistic import Layer
from whytree.learn.sampling import shuffled_batches, stratified_sample
from whytree.model.tree import Tree
from whytree.research.adam import Adam
from whytree.research.flow.loss import ElasticNet, FlowLoss
from whytree.settings import Settings

_LEAST_STEPS_PER_EPOCH = 10
"""A small set is passed over several times an epoch, or the schedule would end far too soon."""
_TEMPERATURE_PACE = 0.1
"""Temperatures are learned as logarithms. At the full rate they would magnify the noise of
the weights' steps within a few epochs, and early stopping would end the run there."""
_PATH_RATIO = 0.6
_PATH_LENGTH = 20
_SEARCH_SCHEDULE = {"temperature": False, "validation": 0, "epochs": 30, "tolerance": 1e-3}
_NO_PENALTY = ElasticNet()


def train(
    features: Floats, labels: Ints, tree: Tree, settings: Settings, *, mask: Bools | None = None
) -> Layer:
    """Fit a routed tree on these scores. A flat model is `Tree.flat`.

    The weights have the temperatures folded in, and the biases are the classes'.
    `mask` is (features, all branches), as the weights are, and says which exist; by default all.
    With `settings.nec`, a class's path reads at most that many features on average.
    """
    if mask is None:
        mask = np.ones((features.shape[1], tree.spans[-1].stop), dtype=bool)
    features = np.asarray(features, dtype=np.float32)
    trainer = _Trainer(features, labels, tree.n_classes, settings)
    hierarchical = settings.training.hierarchical_loss or 0
    loss = FlowLoss(tree, mask, hierarchical)
    if settings.nec is not None and _nec(mask, tree) > settings.nec:
        support = _sparse_support(features, labels, loss, settings.nec, settings)
        loss = FlowLoss(tree, support, hierarchical)
        parameters = trainer.run(loss, loss.zeros())
    elif settings.training.penalty:
        strength = settings.training.penalty / (features.shape[1] * tree.n_classes)
        ratio = settings.training.l1_ratio
        net = ElasticNet(strength * ratio, strength * (1 - ratio))
        parameters = trainer.run(loss, loss.zeros(), net)
        if settings.training.temperature:  # the paper's penalty leaves the temperatures free
            parameters = trainer.run(loss, parameters, move_weights=False)
    else:
        parameters = trainer.run(loss, loss.zeros())
    if not parameters[loss.weights].any():
        raise WhytreeError(
            "No concept got a weight. Raise --nec, or lower training.penalty or "
            "training.learning_rate; else check that the classes' images differ."
        )
    return Layer(loss.folded(parameters), parameters[loss.biases], trainer.converged)


class _Trainer:
    """One split of the data and one schedule, for any number of runs."""

    def __init__(self, features: Floats, labels: Ints, n_classes: int, settings: Settings) -> None:
        self._schedule = schedule = settings.training
        # The share is rounded down, so that every class keeps an image to train on.
        held = stratified_sample(labels, schedule.validation * np.bincount(labels), settings.seed)
        self.features, self.labels = features[~held], labels[~held]
        self._watched = (features[held], labels[held]) if held.any() else (features, labels)
        few_shot = settings.shots is not None and "batch" not in schedule.model_fields_set
        self._batch = n_classes if few_shot else schedule.batch
        self._random = np.random.default_rng(settings.seed)
        self.converged = False

    @np.errstate(over="ignore", invalid="ignore")  # an epoch that diverges is never the best
    def run(
        self,
        loss: FlowLoss,
        start: Floats,
        net: ElasticNet = _NO_PENALTY,
        move_weights: bool = True,
    ) -> Floats:
        """The parameters of the epoch with the lowest validation loss."""
        schedule = self._schedule
        moving = np.ones_like(start)
        moving[loss.weights] = move_weights
        moving[loss.gains] = schedule.temperature * _TEMPERATURE_PACE
        moving[loss.biases] = schedule.leaf_bias
        adam = Adam(start.copy(), schedule.learning_rate * moving)
        best, lowest, stalled = start, np.inf, 0
        for _ in range(schedule.epochs):
            for rows in self._batches():
                adam.step(loss.gradient(adam.position, self.features[rows], self.labels[rows], net))
                if net.is_on:
                    adam.shrink(loss.weights, net.l1 * loss.weight_gains(adam.position))
            value = loss.value(adam.position, *self._watched, net)
            if value < lowest - schedule.tolerance:
                best, lowest, stalled = adam.position.copy(), value, 0
                continue
            stalled += 1
            if stalled >= schedule.patience:
                break
            if stalled % (schedule.plateau + 1) == 0:
                adam.rates /= 2
        self.converged = stalled >= schedule.patience
        return best

    def _batches(self) -> Iterator[Ints]:
        for _ in range(ceil(_LEAST_STEPS_PER_EPOCH / ceil(len(self.labels) / self._batch))):
            yield from shuffled_batches(len(self.labels), self._batch, self._random)


def _nec(support: Bools, tree: Tree) -> float:
    return np.count_nonzero(support @ tree.membership) / tree.n_classes


def _sparse_support(
    features: Floats, labels: Ints, loss: FlowLoss, target: float, settings: Settings
) -> Bools:
    """Weaken the penalty until NEC passes the target, then drop the weights that matter least.

    A weight adds to the NEC of every class under its branch, so it pays for each of them.
    """
    search = settings.training.model_copy(update=_SEARCH_SCHEDULE)
    scaled = features / np.maximum(features.std(axis=0), 1e-6)
    trainer = _Trainer(
        scaled, labels, loss.tree.n_classes, settings.model_copy(update={"training": search})
    )
    costs = np.broadcast_to(loss.tree.membership.sum(axis=1), loss.mask.shape)[loss.mask]
    parameters = loss.zeros()
    slopes = loss.gradient(parameters, scaled - scaled.mean(axis=0), labels, _NO_PENALTY)
    strength = float(np.abs(slopes[loss.weights] / costs).max()) / search.l1_ratio
    for _ in range(_PATH_LENGTH):
        strength *= _PATH_RATIO
        net = ElasticNet(strength * search.l1_ratio * costs, strength * (1 - search.l1_ratio))
        parameters = trainer.run(loss, parameters, net)
        if _nec(loss.folded(parameters) != 0, loss.tree) >= target:
            break
    sizes = np.abs(loss.folded(parameters))
    cuts = np.unique(np.append(sizes, 0))
    first = bisect_left(cuts, True, key=lambda cut: _nec(sizes > cut, loss.tree) <= target)
    return np.asarray(sizes > cuts[first])
