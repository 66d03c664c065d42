"""Sparse multinomial logistic regression, by accelerated proximal gradient descent.

The objective is `mean cross-entropy + strength * (0.99 |W|_1 + 0.005 |W|^2)`, as in PCBM and
Label-free CBM. Scores must be standardised. scikit-learn's SAGA solves the same problem, but
takes minutes for a hundred classes.
"""

import numpy as np

from whytree.arrays import Bools, Floats, Ints, class_means
from whytree.learn.logistic import Layer
from whytree.learn.losses import cross_entropy

L1_RATIO = 0.99

_HALVINGS = 15
_STEPS_ON_THE_WAY = 25
_FINAL_STEPS = 200
_TOLERANCE = 1e-4
_RELAXATION = 0.1


def fit_elastic_net(
    scores: Floats, labels: Ints, n_classes: int, strength: float, free: Bools | None = None
) -> Layer:
    """At one strength. `free` is (concepts, classes), and says which weights may be non-zero."""
    solver = _Solver(scores, labels, n_classes)
    if free is not None:
        solver.restrict(free)
    for stronger in (one for one in solver.path if one > strength):
        solver.descend(stronger, _STEPS_ON_THE_WAY)
    return solver.descend(strength, _FINAL_STEPS)


def fit_at_nec(scores: Floats, labels: Ints, n_classes: int, nec: float) -> Layer:
    """A layer with at most `nec` non-zero weights a class, on average.

    The penalty is halved until there are enough weights. The largest are kept, and fitted again
    under a weaker penalty to make up for those that were cut.
    """
    solver = _Solver(scores, labels, n_classes)
    wanted = min(int(nec * n_classes), solver.first_gradient.size)
    for strength in solver.path:
        sizes = np.abs(solver.descend(strength, _STEPS_ON_THE_WAY).weights)
        if np.count_nonzero(sizes) >= wanted:
            break
    tie_breaker = 1e-6 * np.abs(solver.first_gradient)
    solver.restrict(_largest(sizes + tie_breaker, wanted))
    return solver.descend(strength * _RELAXATION, _FINAL_STEPS)


def _largest(sizes: Floats, count: int) -> Bools:
    """The `count` largest entries of (concepts, classes), each class's own largest first."""
    is_best = np.arange(len(sizes))[:, None] == sizes.argmax(axis=0)
    kept = np.zeros(sizes.size, dtype=bool)
    kept[np.lexsort((-sizes.ravel(), ~is_best.ravel()))[:count]] = True
    return kept.reshape(sizes.shape)


class _Solver:
    """FISTA with backtracking and restarts. Each descent starts where the last one ended."""

    def __init__(self, scores: Floats, labels: Ints, n_classes: int) -> None:
        self._design: Floats = np.hstack([scores, np.ones((len(scores), 1))], dtype=np.float32)
        self._labels = labels
        self._values: Floats = np.zeros((self._design.shape[1], n_classes), dtype=np.float32)
        self._free = np.ones(self._values.shape, dtype=bool)
        self._step = 1.0
        shares = np.bincount(labels, minlength=n_classes) / len(labels)
        self._values[-1] = np.log(np.maximum(shares, 1e-12) * n_classes)
        self.first_gradient = -class_means(scores, labels, n_classes).T * shares
        strongest = float(np.abs(self.first_gradient).max()) / L1_RATIO
        self.path = [strongest / 2**step for step in range(1, _HALVINGS + 1)]
        """Falling strengths, from just below the one at which every weight is zero."""

    def restrict(self, free: Bools) -> None:
        """From now on, only these weights may be non-zero."""
        self._free[:-1] = free
        self._values = self._values * self._free

    def descend(self, strength: float, steps: int) -> Layer:
        """Take this many steps, or fewer once the objective has settled."""
        ahead = self._values
        logits: Floats = self._design @ ahead
        logits_ahead, objective, run, settled = logits, np.inf, 0, False
        for _ in range(steps):
            values, new_logits, loss = self._proximal_step(ahead, logits_ahead, strength)
            sizes = np.abs(values[:-1])
            loss += strength * float((L1_RATIO * sizes + (1 - L1_RATIO) / 2 * sizes**2).sum())
            run = run + 1 if loss <= objective else 0
            momentum = max(run - 1, 0) / (run + 2)
            ahead = values + momentum * (values - self._values)
            logits_ahead = new_logits + momentum * (new_logits - logits)
            settled = run > 10 and objective - loss < _TOLERANCE * loss
            self._values, logits, objective = values, new_logits, loss
            if settled:
                break
        return Layer(self._values[:-1], self._values[-1], settled, strength)

    def _proximal_step(
        self, start: Floats, logits: Floats, strength: float
    ) -> tuple[Floats, Floats, float]:
        n_images = len(logits)
        loss, errors = cross_entropy(logits, self._labels)
        gradient = self._design.T @ errors / n_images
        self._step = min(self._step * 1.2, 1e4)
        while True:
            values = (start - self._step * gradient) * self._free
            cut = self._step * strength
            values[:-1] -= np.clip(values[:-1], -cut * L1_RATIO, cut * L1_RATIO)
            values[:-1] /= 1 + cut * (1 - L1_RATIO)
            new_logits = self._design @ values
            new_loss = cross_entropy(new_logits, self._labels)[0] / n_images
            move = values - start
            promised = float((gradient * move + move**2 / (2 * self._step)).sum())
            if new_loss <= loss / n_images + promised + 1e-6 or self._step < 1e-6:
                return values, new_logits, new_loss
            self._step /= 2
