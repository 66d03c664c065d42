from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps
from toy_models import toy_model

from whytree.arrays import unit_rows
from whytree.measure import leaks
from whytree.measure.copies import group_folds, joined_groups, look_alikes
from whytree.measure.thumbnails import read_looks
from whytree.model.nearest import nearest
from whytree.settings import HoldoutSettings

VIEWS = {
    "smaller": lambda image: image.resize((image.width // 2, image.height // 2)),
    "cropped": lambda image: ImageOps.crop(image, min(image.size) // 25),
    "flipped": ImageOps.mirror,
    "turned": lambda image: image.rotate(4, Image.Resampling.BILINEAR),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
}


def unrelated(count, width=64, seed=0):
    """Vectors that say nothing of which pictures are copies."""
    return unit_rows(np.random.default_rng(seed).normal(size=(count, width)))


def nudged(vectors, distance, seed=1):
    return unit_rows(vectors + (2 * distance) ** 0.5 * unrelated(*vectors.shape, seed))


def images_of(vectors, labels=None, **columns):
    labels = np.arange(len(vectors)) % 2 if labels is None else labels
    names = tuple(f"{row}.jpg" for row in range(len(vectors)))
    return replace(toy.image_set(vectors, labels, ("a", "b"), names, ""), **columns)


@pytest.fixture(scope="module")
def photos():
    paths = sorted((files("whytree") / "sample" / "train").glob("*/*.jpg"))
    return [Image.open(path).convert("RGB") for path in paths[:: len(paths) // 40][:40]]


def test_views_are_found_when_every_photo_has_them(photos):
    pictures = [view(photo) for photo in photos[:18] for view in VIEWS.values()]
    groups = look_alikes(unrelated(len(pictures)), None, read_looks(pictures).thumbnails)
    assert groups.tolist() == np.repeat(range(18), len(VIEWS)).tolist()


def test_cells_are_not_merged_but_their_views_are(shared):
    paths = sorted((shared / "photos/cells/train/lymphocyte").glob("*.jpg"))
    pictures = [*paths, *(view(Image.open(paths[0])) for view in VIEWS.values())]
    groups = look_alikes(unrelated(len(pictures)), None, read_looks(pictures).thumbnails)
    assert groups.tolist() == [*range(len(paths)), *[0] * len(VIEWS)]


def test_pictures_from_a_fixed_camera_are_not_merged(photos):
    rng, pictures = np.random.default_rng(0), []
    for _ in range(40):
        picture = photos[0].rotate(rng.uniform(-1, 1), translate=tuple(rng.integers(-2, 3, 2)))
        left, top = rng.integers(10, min(picture.size) - 20, 2).tolist()
        picture.paste("black", (left, top, left + 5, top + 5))
        pictures.append(picture)
    assert look_alikes(unrelated(40), None, read_looks(pictures).thumbnails).max() == 39


def test_plain_and_unreadable_pictures_match_nothing(photos, tmp_path):
    plain = [Image.new("RGB", (50, 50), (level,) * 3) for level in (0, 100, 110)]
    pictures = [*photos[:5], *plain, tmp_path / "gone.jpg"]
    assert look_alikes(unrelated(9), None, read_looks(pictures).thumbnails).max() == 8


def test_vectors_alone_look_alikes_but_spare_a_small_tight_class():
    originals = unrelated(18)
    vectors = np.concatenate([originals, nudged(originals, 0.03), originals])
    assert look_alikes(vectors, np.arange(54) % 3).tolist() == [*range(18)] * 3
    labels = np.repeat(range(4), 5)
    assert look_alikes(nudged(unrelated(4)[labels], 0.03), labels).max() == 19


def test_the_forest_finds_copies_among_many_vectors():
    points = unrelated(6000, 32)
    rows, distances = nearest(nudged(points[:500], 0.01), points, 3)
    assert (rows[:, 0] == np.arange(500)).mean() > 0.98
    assert np.median(distances[:, 0]) == pytest.approx(0.01, rel=0.2)
    assert (np.diff(np.sort(rows), axis=1) > 0).all()


def test_copies_and_named_groups_are_joined():
    named = ["p1", None, "p1", "", "", None]
    assert joined_groups(np.array([0, 0, 1, 2, 3, 4]), named).tolist() == [0, 0, 0, 1, 2, 3]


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


def test_copies_across_classes_and_splits_are_named():
    vectors, splits = unrelated(6)[[0, 1, 2, 3, 0, 4, 2, 5]], ("train",) * 6 + ("val",) * 2
    images = images_of(vectors, [0, 0, 0, 1, 1, 1, 0, 1], splits=splits)
    with pytest.warns(UserWarning, match="jpg") as caught:
        groups, counts, _ = leaks.examined(images)
    assert "1 image is in more than one class: 0.jpg = 4.jpg" in str(caught[0].message)
    assert "2.jpg and 6.jpg" in str(caught[1].message)
    assert counts == {"copies": 2, "named_groups": 0, "groups": 6}
    assert np.flatnonzero(leaks.unseen_validation(images.in_split("val"), groups)).tolist() == [7]


def test_a_model_knows_its_images_in_another_precision_and_their_groups(cli, tmp_path):
    vectors = nudged(unrelated(1)[[0] * 300], 0.02)  # as alike as blood cells
    sets = {
        "a.npz": (vectors[:200], ["p1", ""] * 100),
        "b.npz": (nudged(vectors[195:], 0.0005, 2), ["p1"] * 7 + ["p2", ""] * 49),
    }
    for name, (rows, groups) in sets.items():
        labels = np.arange(len(rows)) % 2
        np.savez(tmp_path / name, embeddings=rows, labels=labels, classes=["a", "b"], bed=groups)
    cli("fit", tmp_path / "a.npz", "--method", "probe", "--groups", "bed", "-o", tmp_path / "m")
    said = cli("evaluate", tmp_path / "m", tmp_path / "b.npz").err
    assert "fitted on 5 of these 105 images" in said
    assert "same groups as 2 of these 105 images (5 and 6)" in said


def test_a_model_knows_views_of_its_pictures(photos):
    record = leaks.examined(images_of(unrelated(30), sources=photos[:30]))[2]
    pictures = [*(view(photos[0]) for view in VIEWS.values()), *photos[30:]]
    tried = images_of(unrelated(15, seed=3), sources=pictures)
    found = leaks.overlap(replace(toy_model(), provenance=record), tried)
    assert found.trained_on.tolist() == [True] * 5 + [False] * 10


def test_a_burst_of_shots_is_one_group_though_no_gap_ends_it():
    scene = unrelated(1, seed=5)
    shots = [nudged(scene, 0.01 * 1.35**step, seed=10 + step) for step in range(16)]
    groups = look_alikes(np.concatenate([*shots, unrelated(40)]))
    assert len(set(groups[:6])) == 1
    assert len(set(groups[12:])) == 44
