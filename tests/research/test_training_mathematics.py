"""Training is checked against the paper's equations written out in torch, node by node."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from whytree.learn.sampling import stratified_sample
from whytree.model.tree import Tree
from whytree.research.flow.loss import ElasticNet, FlowLoss
from whytree.research.flow.training import train
from whytree.settings import Settings
from whytree.settings.parsing import updated

TREE = Tree.from_nested([[0, [1, 2]], 3, [4, 5]])
LABELS = np.arange(60) % 7 % 6  # uneven, or Adam would magnify the rounding of a zero gradient
_random = np.random.default_rng(0)
FEATURES = (_random.normal(size=(6, 5))[LABELS] + _random.normal(size=(60, 5))).astype(np.float32)
MASK = _random.random((5, TREE.spans[-1].stop)) < 0.7


def papers_loss(weights, gains, biases, hierarchical=0.0):
    x = torch.tensor(FEATURES)
    transitions = [
        torch.softmax(x @ weights[:, span] / torch.exp(-gains[node]), dim=1)
        for node, span in enumerate(TREE.spans)
    ]
    paths = torch.stack(
        [torch.stack([transitions[n][:, b] for n, b in path]).prod(0) for path in TREE.paths], dim=1
    )
    leaves = paths * biases.exp()
    loss = -(leaves / leaves.sum(1, keepdim=True))[range(60), LABELS].log().mean()
    return loss - hierarchical * paths[range(60), LABELS].log().mean()


def fitted(changes, tree=TREE, mask=None):
    return train(FEATURES, LABELS, tree, updated(Settings(), changes), mask=mask)


@pytest.mark.parametrize(("hierarchical", "l1", "l2"), [(0, 0, 0), (0.7, 0, 0), (0, 0.02, 0.05)])
def test_loss_and_gradient_equal_autograds(hierarchical, l1, l2):
    loss = FlowLoss(TREE, MASK, hierarchical)
    start = np.random.default_rng(1).normal(scale=0.5, size=len(loss.zeros())).astype(np.float32)
    parameters = torch.tensor(start, requires_grad=True)
    weights = torch.zeros(MASK.shape).masked_scatter(torch.tensor(MASK), parameters[loss.weights])
    gains = parameters[loss.gains]
    expected = papers_loss(weights, gains, parameters[loss.biases], hierarchical)
    for gain, span in zip(gains.exp(), TREE.spans, strict=True):
        own = weights[:, span]
        expected = expected + (l1 * own.detach().abs() * gain + l2 * (own * gain) ** 2).sum()
    expected.backward()

    arguments = (start, FEATURES, LABELS, ElasticNet(l1, l2))
    assert loss.value(*arguments) == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(loss.gradient(*arguments), parameters.grad, atol=1e-5)


def test_thirty_steps_equal_torchs_adam():
    shapes = (MASK.shape, len(TREE), 6)
    weights, gains, biases = (torch.zeros(shape, requires_grad=True) for shape in shapes)
    adam = torch.optim.Adam([{"params": [weights, biases]}, {"params": [gains], "lr": 1e-3}], 0.01)
    for _ in range(30):
        adam.zero_grad()
        papers_loss(weights * torch.tensor(MASK), gains, biases).backward()
        adam.step()
    with torch.no_grad():
        folded = torch.hstack([weights[:, s] * gains[n].exp() for n, s in enumerate(TREE.spans)])

    ours = fitted({"training.validation": 0, "training.epochs": 3}, mask=MASK)
    np.testing.assert_allclose(ours.weights, folded, atol=1e-4)
    np.testing.assert_allclose(ours.bias, biases.detach(), atol=1e-4)


def test_the_rate_halves_when_torchs_scheduler_would_and_the_best_epoch_is_kept(monkeypatch):
    script = [3, 2, 2.1, 2.1, 2.1, 2.1, 1, 1.2, 0.99995, 1.2, 1.2, 1.2, 0]
    places = []
    monkeypatch.setattr(FlowLoss, "gradient", lambda self, at, *_: -np.ones_like(at))
    monkeypatch.setattr(
        FlowLoss, "value", lambda self, at, *_: places.append(at[-1]) or script[len(places) - 1]
    )
    trained = fitted({})

    sgd = torch.optim.SGD([torch.zeros(1)], lr=0.01)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        sgd, factor=0.5, patience=3, threshold_mode="abs"
    )
    rates = []
    for value in script[:12]:  # five epochs after the last real progress
        rates.append(sgd.param_groups[0]["lr"])
        plateau.step(value)
    # Under a constant gradient Adam moves by its rate, ten times an epoch.
    np.testing.assert_allclose(np.diff([0, *places]), 10 * np.array(rates), rtol=1e-3)
    assert trained.bias[-1] == places[6]


def test_the_elastic_net_reaches_the_optimum_with_its_exact_zeros():
    strength = 2.0 / (5 * 6)

    def objective(flat):  # weights split into their positive and negative parts
        up, down = flat[:60].reshape(2, 5, 6)
        fit = -log_softmax(FEATURES @ (up - down) + flat[60:], axis=1)[range(60), LABELS].mean()
        return fit + strength * (0.9 * (up + down).sum() + 0.1 * ((up - down) ** 2).sum())

    bounds = [(0, None)] * 60 + [(None, None)] * 6
    best = minimize(objective, np.zeros(66), bounds=bounds, tol=1e-12).x
    expected = (best[:30] - best[30:60]).reshape(5, 6)
    schedule = {"penalty": 2.0, "temperature": False, "validation": 0, "tolerance": 0}
    weights = fitted({"training": schedule}, Tree.flat(6)).weights
    np.testing.assert_allclose(weights, expected, atol=0.01)
    assert ((weights == 0) == (expected == 0)).all()
    assert 0 < np.count_nonzero(weights) < 20


def test_without_a_leaf_bias_or_temperature_they_stay_put(monkeypatch):
    assert not fitted({"training.leaf_bias": False}).bias.any()
    # Under a constant gradient, ten steps move a weight by 0.1 and a log gain by 0.01.
    monkeypatch.setattr(FlowLoss, "gradient", lambda self, at, *_: -np.ones_like(at))
    plain = fitted({"training.epochs": 1, "training.temperature": False})
    np.testing.assert_allclose(plain.weights, 0.1, rtol=1e-4)
    np.testing.assert_allclose(
        fitted({"training.epochs": 1}).weights, 0.1 * np.exp(0.01), rtol=1e-4
    )


def test_few_shot_batches_are_as_large_as_the_number_of_classes(monkeypatch):
    sizes, gradient = set(), FlowLoss.gradient
    monkeypatch.setattr(FlowLoss, "gradient", lambda *a: sizes.add(len(a[2])) or gradient(*a))
    fitted({"shots": 10, "training.epochs": 1, "training.validation": 0})
    assert sizes == {6}
    fitted({"shots": 10, "training.epochs": 1, "training.validation": 0, "training.batch": 20})
    assert sizes == {6, 20}


def test_validation_takes_a_fifth_of_each_class_and_never_its_last_image():
    labels = np.repeat([0, 1, 2, 3], [1, 4, 5, 50])
    assert np.bincount(
        labels[stratified_sample(labels, 0.2 * np.bincount(labels), seed=0)]
    ).tolist() == [0, 0, 1, 10]
