from dataclasses import replace

import by_hand
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from whytree.learn.refit import _Problem, refit

LABELS = np.repeat([0, 1, 2], 30)
MEANS = np.array([[1, 1, 0], [1.3, 0, 0], [0, 0, 1]])
VECTORS = MEANS[LABELS] + np.random.default_rng(0).normal(scale=0.2, size=(90, 3))


@pytest.mark.parametrize("combine", ["summed", "routed"])
def test_the_gradient_is_that_of_the_loss(combine):
    model = by_hand.model(combine)
    problem = _Problem(model, VECTORS, LABELS, [node.weights != 0 for node in model.nodes])
    values = np.random.default_rng(1).normal(size=problem.size)
    numeric = approx_fprime(values, lambda v: problem.loss_and_gradient(v)[0], 1e-3)
    assert problem.loss_and_gradient(values)[1] == pytest.approx(numeric, abs=3e-3)


@pytest.mark.parametrize("combine", ["summed", "routed"])
def test_a_refit_learns_within_the_old_pattern(combine):
    model = by_hand.model(combine)
    refitted = refit(model, VECTORS, LABELS)
    assert (
        (refitted.predict(VECTORS) == LABELS).mean()
        > 0.95
        > (model.predict(VECTORS) == LABELS).mean()
    )
    for old, new in zip(model.nodes, refitted.nodes, strict=True):
        assert (new.weights >= 0).all()
        assert not new.weights[old.weights == 0].any()


def test_the_old_weights_do_not_leak_into_a_refit():
    model = by_hand.model()
    louder = replace(model, nodes=tuple(replace(n, weights=9 * n.weights) for n in model.nodes))
    assert refit(model, VECTORS, LABELS).fingerprint == refit(louder, VECTORS, LABELS).fingerprint
