import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whytree import WhytreeError
from whytree.model.tree import Tree
from whytree.research.flow.selection import allocate
from whytree.settings.paper import AllocationSettings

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


def test_a_budget_below_the_node_count_is_refused():
    with pytest.raises(WhytreeError, match="budget of 2 is too small for 3 nodes"):
        allocate(TREE, 2, np.full(3, 9), AllocationSettings())
