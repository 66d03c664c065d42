"""The flat methods' solvers and choices, against scikit-learn and on made-up features."""

from dataclasses import replace

import numpy as np
import pytest
import toy
from sklearn.linear_model import LogisticRegression
from toy_mathematics import toy_task

from whytree import WhytreeError
from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.research.baselines.autograd import batches
from whytree.research.baselines.elastic_net import L1_RATIO, fit_at_nec, fit_elastic_net
from whytree.research.baselines.flat import choose_bank, standardised
from whytree.research.methods import lf_cbm
from whytree.settings import Settings

LABELS, _random = np.arange(300) % 4, np.random.default_rng(0)
SCORES = standardised(
    np.float32(_random.normal(size=(4, 12))[LABELS] * 0.6 + _random.normal(size=(300, 12)))
)[0]


def test_elastic_net_matches_scikit_learn():
    weights = fit_elastic_net(SCORES, LABELS, 4, strength=0.03).weights
    reference = LogisticRegression(
        C=1 / (0.03 * len(LABELS)), l1_ratio=L1_RATIO, solver="saga", max_iter=2000, random_state=0
    )
    # Adding the same to a concept's weight in every class changes no probability.
    difference = weights - reference.fit(SCORES, LABELS).coef_.T
    np.testing.assert_allclose(difference - difference.mean(axis=1, keepdims=True), 0, atol=0.02)
    assert 0 < np.count_nonzero(weights) < weights.size * 0.7


@pytest.mark.parametrize("nec", [1, 2.5, 5])
def test_a_fit_at_an_nec_uses_it_and_no_more(nec):
    weights = fit_at_nec(SCORES, LABELS, 4, nec).weights
    assert 0.8 * nec <= np.count_nonzero(weights) / 4 <= nec
    assert weights.any(axis=0).all()


def test_a_sources_ranking_counts_for_more_than_the_images():
    pool = Candidates(("a", "b", "c", "d"), np.eye(4), {"a": {0}, "b": {0}, "c": {1}, "d": {1}})
    centroids = np.eye(4)[[1, 3]]
    assert choose_bank(pool, centroids, 2).texts == ("b", "d")
    assert choose_bank(replace(pool, priorities={"a": 2.0}), centroids, 2).texts == ("a", "d")


def test_label_free_keeps_the_concepts_that_other_features_can_imitate():
    task, test = toy_task(60), toy.images(per_class=10, seed=2)
    seen = toy.phrases(toy.TRUE_PHRASES).vectors
    mixing = seen.T @ np.random.default_rng(0).normal(size=(len(seen), 24))
    task = replace(task, vectors=unit_rows(task.vectors @ mixing), concept_space=task.vectors)
    model = lf_cbm.RECIPE.fit(task, Settings(lf_cbm={"strength": 0}))
    assert set(model.concepts) >= set(toy.TRUE_PHRASES)
    assert len(model.concepts) < len(toy.TRUE_PHRASES) + 5  # a few of 40 others pass by luck
    assert (model.predict(unit_rows(test.vectors @ mixing)) == test.labels).mean() > 0.9
    with pytest.raises(WhytreeError, match="lf_cbm.min_fidelity. Lower it"):
        lf_cbm.RECIPE.fit(task, Settings(lf_cbm={"min_fidelity": 0.99999}))


def test_a_few_shot_batch_is_as_large_as_the_class_count():
    task, random = toy_task(4), np.random.default_rng(0)
    assert [len(rows) for _, rows in batches(task, Settings(shots=4), random, 1)] == [8] * 4
    assert [len(rows) for _, rows in batches(task, Settings(), random, 1, least=2)] == [32] * 2
