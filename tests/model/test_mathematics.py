"""What no user can see whole: the tree's tables, and the work that a beam saves."""

import by_hand
import numpy as np
import pytest
import toy

from whytree import WhytreeError
from whytree.model.bank import Bank
from whytree.model.file import load_model
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.node import Node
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


@pytest.mark.parametrize(("beam", "threshold"), [(1, None), (None, 0.9)])
def test_pruned_nodes_never_see_the_image(beam, threshold, monkeypatch, tmp_path):
    model, seen = load_model(by_hand.saved(tmp_path / "m", by_hand.pets("routed"))), []
    scores = Bank.scores
    monkeypatch.setattr(Bank, "scores", lambda bank, x: seen.append(len(x)) or scores(bank, x))
    model.pruned_scores(np.array([[9.0, 9, 0], [0, 0, 9], [0, 0, 8]]), beam, threshold)
    assert seen == [3, 1]


def test_levels_come_from_the_training_images():
    train, hooves = toy.images(), toy.VECTORS["hooves"]
    bank, node = Bank.of_phrases(["hooves"], [hooves]), Node.build(["hooves"], np.ones((1, 8)))
    model = Model.build(toy.CLASSES, Tree.flat(8), bank, [node])
    model = with_levels(model, train.vectors, train.labels)
    horses = train.vectors[train.labels == toy.CLASSES.index("horse")]
    assert model.nodes[0].present[0] == pytest.approx((horses @ hooves).mean(), abs=1e-5)
    assert model.nodes[0].absent[0] < model.nodes[0].present[0] / 3
