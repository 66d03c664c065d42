"""The search for copies with pixels or vectors alone, and the dealing of folds."""

from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import VIEWS
from PIL import Image

from whytree.arrays import unit_rows
from whytree.measure.copies import look_alikes
from whytree.measure.folds import group_folds
from whytree.measure.thumbnails import read_pictures
from whytree.model.nearest import nearest
from whytree.settings import HoldoutSettings


def unrelated(count, width=64, seed=0):
    """Vectors that say nothing of which pictures are copies."""
    return unit_rows(np.random.default_rng(seed).normal(size=(count, width)))


def nudged(vectors, distance, seed=1):
    return unit_rows(vectors + (2 * distance) ** 0.5 * unrelated(*vectors.shape, seed))


def by_pixels(pictures):
    return look_alikes(unrelated(len(pictures)), None, read_pictures(pictures)[0])


@pytest.fixture(scope="module")
def photos():
    paths = sorted((files("whytree") / "sample" / "train").glob("*/*.jpg"))
    return [Image.open(path).convert("RGB") for path in paths[:: len(paths) // 40][:40]]


def test_views_are_found_when_every_photo_has_them(photos):
    pictures = [view(photo) for photo in photos[:18] for view in VIEWS.values()]
    groups = by_pixels(pictures)
    assert groups.tolist() == np.repeat(range(18), len(VIEWS)).tolist()


def test_cells_are_not_merged_but_their_views_are(shared):
    paths = sorted((shared / "photos/cells/train/lymphocyte").glob("*.jpg"))
    pictures = [*paths, *(view(Image.open(paths[0])) for view in VIEWS.values())]
    groups = by_pixels(pictures)
    assert groups.tolist() == [*range(len(paths)), *[0] * len(VIEWS)]


def test_pictures_from_a_fixed_camera_are_not_merged(photos):
    rng, pictures = np.random.default_rng(0), []
    for _ in range(40):
        picture = photos[0].rotate(rng.uniform(-1, 1), translate=tuple(rng.integers(-2, 3, 2)))
        left, top = rng.integers(10, min(picture.size) - 20, 2).tolist()
        picture.paste("black", (left, top, left + 5, top + 5))
        pictures.append(picture)
    assert by_pixels(pictures).max() == 39


def test_plain_and_unreadable_pictures_match_nothing(photos, tmp_path):
    plain = [Image.new("RGB", (50, 50), (level,) * 3) for level in (0, 100, 110)]
    pictures = [*photos[:5], *plain, tmp_path / "gone.jpg"]
    assert by_pixels(pictures).max() == 8


def test_vectors_alone_look_alikes_but_spare_a_small_tight_class():
    originals = unrelated(18)
    vectors = np.concatenate([originals, nudged(originals, 0.03), originals])
    assert look_alikes(vectors, np.arange(54) % 3).tolist() == [*range(18)] * 3
    labels = np.repeat(range(4), 5)
    assert look_alikes(nudged(unrelated(4)[labels], 0.03), labels).max() == 19


def test_a_burst_of_shots_is_one_group_though_no_gap_ends_it():
    scene = unrelated(1, seed=5)
    shots = [nudged(scene, 0.01 * 1.35**step, seed=10 + step) for step in range(16)]
    groups = look_alikes(np.concatenate([*shots, unrelated(40)]))
    assert len(set(groups[:6])) == 1
    assert len(set(groups[12:])) == 44


def test_the_forest_finds_copies_among_many_vectors():
    points = unrelated(6000, 32)
    rows, distances = nearest(nudged(points[:500], 0.01), points, 3)
    assert (rows[:, 0] == np.arange(500)).mean() > 0.98
    assert np.median(distances[:, 0]) == pytest.approx(0.01, rel=0.2)
    assert (np.diff(np.sort(rows), axis=1) > 0).all()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 70), st.integers(0, 9))
def test_single_images_are_dealt_to_the_folds_in_turn(labels, enough, seed):
    labels = np.array(labels)
    order = np.random.default_rng(seed).permutation(len(labels))
    order = [row for row in sorted(order, key=labels.__getitem__) if sum(labels == labels[row]) > 1]
    expected = []
    while len(expected) < min(5, len(order)) and sum(map(len, expected)) < enough:
        expected.append(sorted(order[len(expected) :: 5]))
    folds = group_folds(labels, np.arange(len(labels)), HoldoutSettings(enough=enough), seed)
    assert [np.flatnonzero(fold).tolist() for fold in folds] == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=60))
def test_a_fold_takes_whole_groups_and_never_a_whole_class(rows):
    labels, groups = np.array(rows).T
    folds = group_folds(labels, groups, HoldoutSettings(), 0)
    assert np.sum(folds, axis=0).max() <= 1
    for fold in folds:
        assert not set(groups[fold]) & set(groups[~fold])
        assert set(labels[~fold]) == set(labels)


@pytest.mark.parametrize(
    ("counts", "n_folds"),
    [([2000, 2000], 1), ([80] * 100, 1), ([4000, 200], 1), ([4000, 100], 2), ([4000, 20], 5)],
)
def test_only_a_rare_class_costs_further_folds(counts, n_folds):
    labels = np.repeat(range(len(counts)), counts)
    assert len(group_folds(labels, np.arange(len(labels)), HoldoutSettings(), 0)) == n_folds
