"""The selectors' solvers and the allocation, against references and cases worked out on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.model.tree import Tree
from whytree.research.flow.lasso import solve_lasso
from whytree.research.flow.selection import allocate, sample_sizes
from whytree.research.flow.submodular import discriminability, facility_location, labo_choice
from whytree.settings.paper import AllocationSettings, SelectionSettings

TREE = Tree.from_nested([[0, 1, 2, 3, 4], [5, 6, 7]])  # 2, 5 and 3 branches


@pytest.mark.parametrize(
    ("budget", "settings", "available", "expected"),
    [
        (30, {"alpha": 0}, [99, 99, 99], [10, 10, 10]),
        (30, {"alpha": 1}, [99, 99, 99], [6, 15, 9]),
        (30, {"alpha": 0.6}, [99, 99, 99], [8, 13, 9]),  # 7.6, 13 and 9.4
        (30, {"alpha": 1, "least": 8}, [99, 99, 99], [8, 14, 8]),
        (30, {"alpha": 1}, [99, 5, 99], [11, 5, 14]),
        (30, {}, [3, 2, 1], [3, 2, 1]),
    ],
)
def test_shares_worked_out_by_hand(budget, settings, available, expected):
    counts = allocate(TREE, budget, np.array(available), AllocationSettings(**settings))
    assert counts.tolist() == expected


@given(st.integers(3, 200), st.floats(0, 1))
def test_the_budget_is_spent_exactly(budget, alpha):
    counts = allocate(TREE, budget, np.full(3, 200), AllocationSettings(alpha=alpha))
    assert counts.sum() == budget
    assert counts.min() >= 1


def test_the_sample_is_proportional_with_a_floor():
    settings = SelectionSettings(images=100, images_per_class=10)
    assert sample_sizes(np.array([800, 150, 45, 5]), settings).tolist() == [80, 15, 10, 5]


def test_the_working_set_reaches_liblinears_answer_on_all_columns():
    random = np.random.default_rng(0)
    scores = random.normal(size=(300, 200))
    wanted = scores[:, :50] @ random.normal(size=50) > 3
    whole = LogisticRegression(
        C=0.2, l1_ratio=1, solver="liblinear", intercept_scaling=1000, tol=1e-8, max_iter=1000
    ).fit(scores, wanted)
    weights, _ = solve_lasso(scores, wanted, 0.2)
    assert np.count_nonzero(weights) > 32  # more than the first working set holds
    np.testing.assert_allclose(weights, whole.coef_[0], atol=0.01)


def test_lazy_greedy_equals_plain_greedy():
    random = np.random.default_rng(0)
    vectors, relevance = unit_rows(random.normal(size=(40, 6))), random.random(40)

    def worth(rows):
        return relevance[rows].sum() + 50 * (vectors[rows] @ vectors.T).max(axis=0).mean()

    picks = []
    for _ in range(8):
        picks.append(max(set(range(40)) - set(picks), key=lambda row: worth([*picks, row])))
    assert facility_location(vectors, 8, relevance, coverage=0.5).tolist() == picks


def test_discriminability_adds_up_to_the_mutual_information():
    counts = np.array([[6, 1], [2, 2], [2, 7]])
    parts = discriminability(counts / 100)
    assert parts.sum() == pytest.approx(mutual_info_score(None, None, contingency=counts))
    assert parts[1] == pytest.approx(0)


def test_labo_gives_no_phrase_to_two_classes():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(40, 64)))
    candidates, groups = Candidates(tuple(map(str, range(40))), vectors), [[0], [1], [2], [3]]
    rows, owners = labo_choice(candidates, groups, vectors[:4], 3)
    assert len(set(rows)) == len(rows) == 12
    assert owners[:4].tolist() == [0, 1, 2, 3]  # The classes take turns.
    assert all(label in rows[owners == label] for label in range(4))
