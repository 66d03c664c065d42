import by_hand
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from whytree.data.features import Features
from whytree.measure import accuracy, controls
from whytree.measure.calibration import best_temperature, calibration_error


@pytest.mark.parametrize("right", [0, 17, 20])
def test_the_interval_is_wilsons(right):
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert accuracy.interval(np.arange(20) < right) == pytest.approx(list(expected), abs=1e-6)


def test_a_mistake_counts_at_the_step_where_it_was_made():
    rows = accuracy.per_node_accuracy(
        by_hand.model(), np.array([0, 1, 2, 2]), np.array([0, 0, 0, 2])
    )
    assert [(row["images"], row["accuracy"]) for row in rows] == [(4, 0.75), (2, 0.5)]


def test_agreement_counts_steps():
    images = np.array([[2.0, 1, 0], [0, 1, 0]])  # the second overrules the root
    assert accuracy.agreement(by_hand.model(), images, np.array([0, 0])) == 0.75


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(4000, 4))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert best_temperature(3 * scores, labels) == pytest.approx(3, rel=0.06)
    assert calibration_error(softmax(scores, axis=1), labels) < 0.03
    assert calibration_error(softmax(3 * scores, axis=1), labels) > 0.1


def test_a_few_right_answers_do_not_buy_certainty():
    scores, labels = np.eye(2)[[0, 1] * 4], np.array([0, 1] * 4)
    assert softmax(scores[0] / best_temperature(scores, labels))[0] == pytest.approx(0.95, abs=0.01)


def test_sir_of_the_papers_first_table():
    assert controls.semantic_improvement(0.9159, 0.7646) == pytest.approx(19.78, abs=0.02)


def test_the_decoy_share_is_of_class_and_concept_pairs():
    assert controls.decoy_share(by_hand.model(), {"fur"}) == 2 / 4


def test_decoys_count_by_what_they_contribute_to_the_main_reasons():
    images = Features(by_hand.IMAGE)  # A cat, by 2 for fur and 1 for whiskers.
    assert controls.decoy_reasons(by_hand.model(), {"whiskers"}, images) == pytest.approx(1 / 3)
    assert controls.decoy_reasons(by_hand.model(), {"wheels"}, images) == 0
