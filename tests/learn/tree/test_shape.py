import numpy as np
import pytest
import toy

from whytree.learn.task import Task
from whytree.learn.tree.shape import choose_tree, mean_depth
from whytree.settings import Settings


def task_of(centroids):
    labels = np.arange(len(centroids))
    return Task(centroids.astype(np.float32), labels, tuple(map(str, labels)), None, None)


@pytest.mark.parametrize("n_classes", [2, 6, 7, 12, 13, 100, 145, 1000])
def test_nodes_are_narrow_and_seven_classes_get_several(n_classes):
    centroids = np.random.default_rng(0).normal(size=(n_classes, 8))
    tree = choose_tree(task_of(centroids), Settings(), 10)
    assert max(map(len, tree.branches)) <= 12
    assert (len(tree) > 1) == (n_classes >= 7)
    assert mean_depth(tree) <= np.ceil(np.log(n_classes) / np.log(12)) + 1


def test_similar_classes_share_a_branch():
    tree = choose_tree(toy.task(), Settings(tree={"branches": 3}), 10)
    assert tree.to_nested() == [[0, 1, 2], [3, 4], [5, 6, 7]]


def test_classes_that_look_the_same_still_get_a_tree():
    assert choose_tree(task_of(np.ones((50, 4))), Settings(), 10).n_classes == 50


def test_the_hierarchy_source_is_honoured():
    by_chance = choose_tree(toy.task(), Settings(hierarchy={"source": "random"}), 10)
    assert by_chance != choose_tree(toy.task(), Settings(), 10)
