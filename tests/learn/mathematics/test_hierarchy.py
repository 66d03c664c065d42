"""The shape of the tree, against SciPy and against merges worked out by hand."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from toy_mathematics import toy_task

from whytree.learn.hierarchy import build_tree, class_linkage
from whytree.learn.recipes import run_recipe
from whytree.learn.task import Task
from whytree.learn.tree.shape import choose_tree, mean_depth
from whytree.settings import Settings
from whytree.settings.parsing import updated


def on_a_line(places, spreads=0.0, per_class=1):
    labels = np.repeat(np.arange(len(places)), per_class)
    noise = np.random.default_rng(0).normal(size=(len(labels), 2))
    vectors = noise * np.broadcast_to(spreads, len(places))[labels, None]
    vectors[:, 0] += np.array(places)[labels]
    return Task(vectors.astype(np.float32), labels, tuple(map(str, places)), None, None)


def groups(task, changes):
    tree = build_tree(task, updated(Settings(), changes))
    return {tree.classes_at(node) for node in range(1, len(tree))}


# Ward merges 0 with 1 (at 1), 2 with 3 (at 2), the two pairs (at 14.8), then the far pair (at 20).
LINE = on_a_line([0, 1, 10, 12, 100, 120])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"hierarchy.quantile": 0}, {(0, 1), (2, 3), (0, 1, 2, 3), (4, 5)}),
        ({}, {(2, 3), (0, 1, 2, 3), (4, 5)}),
        ({"hierarchy.quantile": 0.5}, {(0, 1, 2, 3), (4, 5)}),
        ({"hierarchy.quantile": 1}, set()),
        ({"nodes": 1}, set()),
        ({"nodes": 2}, {(4, 5)}),
        ({"nodes": 99}, {(0, 1), (2, 3), (0, 1, 2, 3), (4, 5)}),
        ({"hierarchy.depth": 2}, {(0, 1, 2, 3), (4, 5)}),
        ({"hierarchy.depth": 2, "nodes": 4}, {(0, 1, 2, 3), (4, 5)}),
    ],
)
def test_pruning_keeps_the_merges_worked_out_by_hand(changes, expected):
    assert groups(LINE, changes) == expected


@pytest.mark.parametrize(("classes", "quantile"), [(10, 0.6), (100, 0.96), (200, 0.98)])
def test_the_papers_quantiles_leave_four_nodes(classes, quantile):
    task = on_a_line(np.random.default_rng(0).normal(size=classes).tolist())
    assert len(groups(task, {"hierarchy.quantile": quantile})) + 1 == 4


def test_the_roots_branches_are_scipys_two_clusters():
    task = toy_task()
    sides = fcluster(class_linkage(task, Settings()), 2, "maxclust")
    expected = {tuple(np.flatnonzero(sides == side)) for side in (1, 2)}
    assert {branch.classes for branch in build_tree(task, Settings()).branches[0]} == expected


def test_lda_prunes_the_pair_that_overlaps_although_it_is_further_apart():
    task = on_a_line([0, 1, 100, 103], spreads=[0.05, 0.05, 5, 5], per_class=60)
    assert groups(task, {"hierarchy.separability": 0.9}) == {(0, 1)}
    assert groups(task, {"nodes": 2}) == {(2, 3)}


def test_lda_prunes_what_has_too_few_images_to_be_measured():
    assert groups(LINE, {"hierarchy.separability": 0.5}) == set()


def test_the_probes_tree_clusters_the_probes_directions():
    task, settings = toy_task(), updated(Settings(), {"hierarchy.source": "probe"})
    expected = ward(run_recipe(task, Settings(method="probe")).bank.unnamed)
    np.testing.assert_allclose(class_linkage(task, settings), expected, rtol=1e-5)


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


def test_classes_that_look_the_same_still_get_a_tree():
    assert choose_tree(task_of(np.ones((50, 4))), Settings(), 10).n_classes == 50
