"""Copies and groups, which would make a figure too good."""

import csv
import io
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from pictures import VIEWS, scene
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from tiny_encoders import tiny_clip

import whytree

ON_TORCH = ("--set", "encoder.runtime=torch")


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return str(tiny_clip(tmp_path_factory.mktemp("clip")))


@pytest.fixture
def fit(cli, backbone, tmp_path):
    """Fit a probe on photos. Return what was printed, and the model's card."""

    def run(data, *flags):
        quick = ["--backbone", backbone, *ON_TORCH, "--method", "probe"]
        outcome = cli("fit", data, *quick, "-o", tmp_path / "m", *flags)
        return outcome, cli("show", tmp_path / "m", "--json").json["card"]

    return run


def saved(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def sample_photos(count):
    paths = sorted((files("whytree") / "sample" / "train").glob("*/*.jpg"))
    return [Image.open(path).convert("RGB") for path in paths[:: len(paths) // count][:count]]


def test_views_of_photos_with_meaningless_labels_score_chance(fit, cli, tmp_path):
    for number, photo in enumerate(sample_photos(18)):
        views = photo, ImageOps.crop(photo, 4), ImageEnhance.Brightness(photo).enhance(1.05)
        for view, image in enumerate(views):
            saved(image, tmp_path / "train" / "abc"[number % 3] / f"{number}-{view}.jpg")
        saved(ImageOps.mirror(photo), tmp_path / "test" / "abc"[number % 3] / f"{number}.jpg")
    outcome, card = fit(tmp_path / "train")
    assert f"{card['data']['copies']} of the 54 images are copies or near copies" in outcome.err
    assert 30 <= card["data"]["copies"] <= 36  # The faintest changes are like those of a defect.
    assert "The 54 images form 18 groups" in outcome.out
    assert card["held_out"]["accuracy"] < 0.55

    outcome = cli("evaluate", tmp_path / "m", tmp_path / "test", *ON_TORCH)
    assert "Too good: the model was fitted on them, or on near copies." in outcome.out
    assert "these figures flatter it" in outcome.err


def strip(background, defect_at=None):
    """A wide picture of a mottled surface, which may have a spot of 8 by 8 pixels."""
    blotches = np.random.default_rng(background).integers(110, 180, (4, 32), dtype=np.uint8)
    picture = Image.fromarray(blotches).resize((2048, 256), Image.Resampling.BICUBIC)
    if defect_at is not None:
        ImageDraw.Draw(picture).rectangle((defect_at, 90, defect_at + 7, 97), fill=20)
    return picture


@pytest.mark.parametrize("surfaces", [1, 12])
def test_strips_that_differ_by_a_small_defect_are_not_copies(surfaces, fit, cli, tmp_path):
    for number in range(12):
        for split, shift in (("train", 40), ("test", 110)):
            picture = strip(number % surfaces, 160 * number + shift)
            saved(picture, tmp_path / split / "spotted" / f"{number}.png")
    for number in range(surfaces):
        saved(strip(number), tmp_path / "train" / "good" / f"{number}.png")
    outcome, card = fit(tmp_path / "train")
    assert card["data"]["copies"] == 0
    assert "copies" not in outcome.err
    assert "more than one class" not in outcome.err

    def measured():
        result = cli("evaluate", tmp_path / "m", tmp_path / "test", "--json", *ON_TORCH).json
        return result["images"], result["trained_on"]

    assert measured() == (12, 0)
    known, folder = strip(0, 40), tmp_path / "test" / "spotted"
    copies = {"same.png": known, "again.bmp": known, "flipped.png": ImageOps.mirror(known)}
    for name, copy in (copies | {"half.png": known.resize((1024, 128))}).items():
        saved(copy, folder / name)
    known.save(folder / "again.jpg", quality=90)
    assert measured() == (12, 5)


def test_boards_that_differ_by_their_defects_are_not_copies(fit, cli, shared, tmp_path):
    boards = shared / "photos/boards"
    for row in csv.DictReader(io.StringIO((boards / "labels.csv").read_text())):
        link = tmp_path / row["split"] / row["open"] / Path(row["image"]).name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(boards / row["image"])
    assert fit(tmp_path / "train")[1]["data"]["copies"] == 25  # 26 are blank, and so the same
    for path in sorted((tmp_path / "train" / "1").iterdir())[:3]:
        copy = ImageOps.mirror(Image.open(path).convert("L")).resize((480, 240))
        saved(copy, tmp_path / "test" / "1" / f"copy-{path.stem}.jpg")
    result = cli("evaluate", tmp_path / "m", tmp_path / "test", "--json", *ON_TORCH).json
    assert (result["images"], result["trained_on"]) == (100, 3)


def test_cells_that_are_merely_alike_are_not_merged(fit, shared):
    _, card = fit(shared / "photos/cells/train", "--shots", 15)
    assert (card["data"]["copies"], card["data"]["groups"]) == (0, 75)


def test_the_images_of_one_lesion_are_held_out_together(fit, cli, tmp_path):
    rows = []
    for number in range(24):
        saved(scene(number), tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{'ab'[number % 2]},L{number % 8}")
    for name, own in {"train": rows[1:], "test": rows[:1]}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["image,label,lesion_id", *own]))

    _, card = fit(tmp_path / "train.csv", "--groups", "lesion_id")
    assert card["data"]["named_groups"] == card["data"]["groups"] == 8
    result = cli("evaluate", tmp_path / "m", tmp_path / "test.csv", "--json", *ON_TORCH).json
    assert (result["trained_on"], result["same_group"]) == (0, 1)


def test_groups_given_in_python_stop_a_leak():
    rng, patients = np.random.default_rng(0), np.repeat(range(30), 4)
    vectors = rng.normal(size=(30, 96))[patients] + rng.normal(size=(120, 96))
    probe = whytree.ConceptFlowClassifier(method="probe")
    assert probe.fit(vectors, patients % 3).held_out_["accuracy"] > 0.8
    assert probe.fit(vectors, patients % 3, groups=patients).held_out_["accuracy"] < 0.5


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def unrelated(count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, 64)))


def nudged(vectors, distance, seed=1):
    return unit(vectors + (2 * distance) ** 0.5 * unrelated(len(vectors), seed))


def test_copies_across_classes_and_splits_are_named(cli, tmp_path):
    np.savez(
        tmp_path / "a.npz",
        embeddings=unrelated(6)[[0, 1, 2, 3, 0, 4, 2, 5]],
        labels=[0, 0, 0, 1, 1, 1, 0, 1],
        classes=["a", "b"],
        ids=[f"{row}.jpg" for row in range(8)],
        splits=["train"] * 6 + ["val"] * 2,
    )
    said = cli("fit", tmp_path / "a.npz", "--method", "probe", "-o", tmp_path / "m").err
    assert "1 image is in more than one class: 0.jpg = 4.jpg" in said
    assert "2.jpg and 6.jpg" in said
    card = cli("show", tmp_path / "m", "--json").json["card"]
    assert [card["data"][key] for key in ("copies", "named_groups", "groups")] == [2, 0, 6]
    assert (card["held_out"]["scheme"], card["held_out"]["images"]) == ("val", 1)


def test_copies_and_named_groups_are_joined():
    probe = whytree.ConceptFlowClassifier("probe")
    probe.fit(
        unrelated(5)[[0, 0, 1, 2, 3, 4]],
        [0, 0, 0, 1, 1, 1],
        groups=["p1", None, "p1", "", "", None],
    )
    assert probe.to_dict()["card"]["data"]["groups"] == 4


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


def test_a_model_knows_views_of_its_pictures(fit, cli, tmp_path):
    photos = sample_photos(40)
    for number, photo in enumerate(photos):
        split = "train" if number < 30 else "test"
        saved(photo, tmp_path / split / "ab"[number % 2] / f"{number}.png")
    for name, view in VIEWS.items():
        saved(view(photos[0]), tmp_path / "test" / "a" / f"{name}.png")
    fit(tmp_path / "train")
    outcome = cli("evaluate", tmp_path / "m", tmp_path / "test", "--json", *ON_TORCH)
    assert (outcome.json["images"], outcome.json["trained_on"]) == (10, 5)
    assert "brighter.png" in outcome.err  # The test photos would be named first.
