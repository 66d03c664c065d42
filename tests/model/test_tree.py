import pytest

from whytree import WhytreeError
from whytree.model.tree import Tree


def test_nodes_are_numbered_breadth_first():
    tree = Tree.from_nested([[[0, 4], 1], [2, 3]])
    assert [tree.classes_at(node) for node in range(4)] == [
        (0, 1, 2, 3, 4),
        (0, 1, 4),
        (2, 3),
        (0, 4),
    ]
    assert tree.paths[4] == ((0, 0), (1, 0), (3, 1))
    assert tree.branch_of[2].tolist() == [-1, -1, 0, 1, -1]
    assert tree.membership.sum(axis=0).tolist() == [3, 2, 2, 2, 3]
    assert tree.to_nested() == [[[0, 4], 1], [2, 3]]


def test_a_group_of_one_is_no_node():
    assert Tree.from_nested([[[0], [[1, 2]]]]).to_nested() == [0, [1, 2]]


@pytest.mark.parametrize("nested", [[0, 0], [0, 2], [0], [], [0, 1, []], [[0, 1], [1, 2]]])
def test_each_class_must_stand_once(nested):
    with pytest.raises(WhytreeError):
        Tree.from_nested(nested)


def test_a_cycle_is_refused():
    cycle = [0]
    cycle.append(cycle)
    with pytest.raises(WhytreeError, match="levels deep"):
        Tree.from_nested(cycle)
