from dataclasses import replace

import numpy as np
import pytest
import toy
from scipy.cluster.hierarchy import fcluster, ward

from whytree import WhytreeError, WhytreeWarning
from whytree.learn.hierarchy import build_tree, class_linkage, tree_from_taxonomy
from whytree.learn.recipes import run_recipe
from whytree.learn.task import Task
from whytree.model.tree import Tree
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
    task = toy.task()
    sides = fcluster(class_linkage(task, Settings()), 2, "maxclust")
    expected = {tuple(np.flatnonzero(sides == side)) for side in (1, 2)}
    assert {branch.classes for branch in build_tree(task, Settings()).branches[0]} == expected


def test_lda_prunes_the_pair_that_overlaps_although_it_is_further_apart():
    task = on_a_line([0, 1, 100, 103], spreads=[0.05, 0.05, 5, 5], per_class=60)
    assert groups(task, {"hierarchy.separability": 0.9}) == {(0, 1)}
    assert groups(task, {"nodes": 2}) == {(2, 3)}


def test_lda_prunes_what_has_too_few_images_to_be_measured():
    assert groups(LINE, {"hierarchy.separability": 0.5}) == set()


def test_the_toy_worlds_families_are_found():
    assert {(0, 1, 2), (3, 4), (5, 6, 7)} <= groups(toy.task(), {"hierarchy.quantile": 0})


def test_the_probes_tree_clusters_the_probes_directions():
    task, settings = toy.task(), updated(Settings(), {"hierarchy.source": "probe"})
    expected = ward(run_recipe(task, Settings(method="probe")).bank.unnamed)
    np.testing.assert_allclose(class_linkage(task, settings), expected, rtol=1e-5)


def test_a_random_tree_follows_the_seed():
    first, again, other = (
        groups(toy.task(), {"hierarchy.source": "random", "seed": seed}) for seed in (0, 0, 1)
    )
    assert first == again != other


def test_a_taxonomy_keeps_its_names_and_loses_its_groups_of_one():
    taxonomy = [("all", [("pets", ["Cat", "dog"]), ("wild", [("birds", ["swan"])]), ("none", [])])]
    tree = tree_from_taxonomy(taxonomy, ("cat", "swan", "dog"))
    assert (tree.to_nested(), tree.names) == ([[0, 2], 1], ("all", "pets"))


@pytest.mark.parametrize(
    ("taxonomy", "message"),
    [
        (["cat", "dog"], "lacks 'swan'"),
        ([], "lacks 'cat', 'dog' and 'swan'"),
        (["cat", ("pets", ["dog", "cat"]), "swan"], "repeats 'cat'"),
        (["cat", "dog", "swam"], "'swam' is not a class of the data. Did you mean 'swan'"),
        (["cat", "dog", "swan", "emu"], "'emu' is not a class of the data. Remove it"),
    ],
)
def test_a_taxonomy_must_hold_each_class_once(taxonomy, message):
    with pytest.raises(WhytreeError, match=message):
        tree_from_taxonomy(taxonomy, ("cat", "dog", "swan"))


def test_a_taxonomy_is_never_pruned():
    task = replace(LINE, taxonomy=Tree.from_nested([[0, 5], [1, 2, 3, 4]]))
    with pytest.warns(WhytreeWarning, match="used as it is"):
        assert build_tree(task, Settings(nodes=1)) is task.taxonomy
