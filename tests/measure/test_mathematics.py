"""Statistics against references, simulations and the papers' own figures."""

import by_hand
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from whytree.arrays import unit_rows
from whytree.data.features import Features
from whytree.marks.marks import Marks
from whytree.measure import controls
from whytree.measure.accuracy import auc
from whytree.measure.calibration import best_temperature, calibration_error
from whytree.measure.efficiency import cue, cue_words
from whytree.measure.truth import Citations, truth_against
from whytree.model.coverage import HeldOutPredictions, class_bars
from whytree.model.familiarity import Familiarity
from whytree.model.file import load_model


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


def test_cue_gives_the_papers_figures():
    assert round(cue_words(0.8803, ["two words"] * 14 + ["word"] * 223), 4) == 3.5072
    assert round(cue_words(0.6791, ["word"] * 408), 4) == 1.6645
    assert round(cue(0.8803, ["red fur"] * 247), 4) == 5.0914


@pytest.fixture
def pets(tmp_path):
    return load_model(by_hand.saved(tmp_path / "m", by_hand.pets()))


def test_the_decoy_share_is_of_class_and_concept_pairs(pets):
    assert controls.decoy_share(pets, {"fur"}) == 2 / 4


def test_decoys_count_by_what_they_contribute_to_the_main_reasons(pets):
    images = Features(by_hand.IMAGE)  # A cat, by 2 for fur and 1 for whiskers.
    assert controls.share_of_main_reasons(pets, {"whiskers"}, images) == pytest.approx(1 / 3)
    assert controls.share_of_main_reasons(pets, {"wheels"}, images) == 0


@pytest.mark.parametrize(
    ("counts", "least"),
    [([400, 20], 0.94), ([400, 8], 0.94), ([400, 3], 0.94), ([15] * 20 + [12], 12 / 13 - 0.01)],
)
def test_a_class_that_is_rare_and_hard_is_covered(counts, least):
    """The last class's own probability is uniform, and the others' is nearly always high."""
    rng, labels = np.random.default_rng(0), np.repeat(range(len(counts)), counts)
    is_hard, missed = labels == labels[-1], []
    for _ in range(400):
        shares = rng.beta(np.where(is_hard, 1, 20), 1)
        held_out = HeldOutPredictions(labels, labels, shares, shares)
        missed.append(class_bars(held_out, 0.95, len(counts))[-1])
    assert 1 - np.mean(missed) > least


def saying(concepts, cited, seen=None):
    """Of images of one class."""
    cited = np.array(cited, dtype=bool)
    seen = cited if seen is None else np.array(seen, dtype=bool)
    return Citations(tuple(concepts), cited, seen, cited | True, np.ones((len(cited), 1), bool))


def test_only_marked_main_reasons_count():
    marks = Marks(("A", "b", "c"), np.array([[1, 0, 0], [1, np.nan, 1]], dtype=np.float32))
    found = truth_against(saying("abz", [[1, 1, 0], [1, 1, 1]]), marks)
    assert (found["truth"], found["truth_reasons"], found["truth_coverage"]) == (2 / 3, 3, 3 / 5)
    assert found["truth_by_concept"]["A"] == {"truth": 1, "reasons": 2}


def test_a_model_that_never_looks_gets_the_class_tables_figures():
    values = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 1, 0]], dtype=np.float32)
    marks = Marks(tuple("abc"), values)
    blind, looking = (truth_against(saying("abc", s), marks) for s in ([[1, 1, 0]] * 4, values))
    assert blind["truth"] == blind["truth_of_class_table"] == 0.75
    assert (blind["seen_where_there"], blind["seen_where_missing"]) == (1, 1)
    assert (looking["truth"], looking["truth_of_class_table"]) == (1, 7 / 12)
    assert (looking["seen_where_there"], looking["seen_where_missing"]) == (1, 0)


def test_reasons_that_fail_together_do_not_narrow_the_interval():
    values = np.repeat((np.arange(100) < 80)[:, None], 3, axis=1).astype(np.float32)
    marks, wilson = (
        Marks(("a", "b", "c"), values),
        binomtest(80, 100).proportion_ci(method="wilson"),
    )
    for cited in ([1, 0, 0], [1, 1, 1]):
        found = truth_against(saying("abc", [cited] * 100), marks)
        assert found["truth_interval"] == pytest.approx(wilson, abs=0.001)


def test_recognising_the_class_earns_nothing_within_it():
    random, labels = np.random.default_rng(0), np.repeat([0, 1], 50)
    marks, scores = (random.random(100) < 0.2 + 0.6 * labels).astype(float), random.random(100)
    assert auc(labels, marks, labels) == 0.5
    assert auc(scores, marks) == pytest.approx(roc_auc_score(marks, scores))
    assert auc(scores, labels, labels) is None


MEANS = np.random.default_rng(0).normal(size=(8, 48)) * 0.5 + 2
LABELS = np.arange(400) % 4


def drawn(labels, seed):
    return unit_rows(MEANS[labels] + np.random.default_rng(seed).normal(size=(len(labels), 48)) / 2)


def test_the_bar_of_familiarity_is_too_high_unless_copies_are_held_out_together():
    rows = np.repeat(range(100), 3)
    vectors, new = drawn(LABELS, 1)[rows], drawn(LABELS, 2)
    assert Familiarity.of(vectors, LABELS[rows], rows).unfamiliar(new).mean() < 0.06
    assert Familiarity.of(vectors, LABELS[rows]).unfamiliar(new).mean() > 0.15


def test_none_of_these_images_can_be_had_back_from_the_model():
    outliers = drawn(LABELS + 4, 3)[:20]
    kept = Familiarity.of(drawn(LABELS, 1), LABELS, outliers=outliers).neighbours
    assert (outliers @ kept.outlier_vectors().T).max(axis=1).min() > 0.9999


def test_the_size_of_familiarity_is_bounded():
    labels = np.arange(9000) % 4
    assert len(Familiarity.of(drawn(labels, 1), labels).neighbours.examples) == 2048
