"""The ways in which a figure can be too good, or an answer too sure, from the command line."""

import csv
import hashlib
import io
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import toy
from pictures import scene, shape
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from tiny_encoders import tiny_clip

import whytree
from whytree.model.file import load_model

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1" / "methods"
ON_TORCH = ("--set", "encoder.runtime=torch")
KINDS = ("disc", "square", "triangle")


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return str(tiny_clip(tmp_path_factory.mktemp("clip")))


@pytest.fixture
def fit(cli, backbone, tmp_path):
    """Fit a probe on photos. Return what was printed, and the model's card."""

    def run(data, *flags):
        quick = ["--backbone", backbone, *ON_TORCH, "--method", "probe"]
        outcome = cli("fit", data, *quick, "-o", tmp_path / "m", *flags)
        return outcome, load_model(tmp_path / "m").card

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
    assert f"{card.data.copies} of the 54 images are copies or near copies" in outcome.err
    assert 30 <= card.data.copies <= 36  # The faintest changes are like those of a defect.
    assert "The 54 images form 18 groups" in outcome.out
    assert card.held_out.accuracy < 0.55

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
    assert card.data.copies == 0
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
    assert fit(tmp_path / "train")[1].data.copies == 25  # 26 are blank, and so the same
    for path in sorted((tmp_path / "train" / "1").iterdir())[:3]:
        copy = ImageOps.mirror(Image.open(path).convert("L")).resize((480, 240))
        saved(copy, tmp_path / "test" / "1" / f"copy-{path.stem}.jpg")
    result = cli("evaluate", tmp_path / "m", tmp_path / "test", "--json", *ON_TORCH).json
    assert (result["images"], result["trained_on"]) == (100, 3)


def test_cells_that_are_merely_alike_are_not_merged(fit, shared):
    _, card = fit(shared / "photos/cells/train", "--shots", 15)
    assert (card.data.copies, card.data.groups) == (0, 75)


def test_the_images_of_one_lesion_are_held_out_together(fit, cli, tmp_path):
    rows = []
    for number in range(24):
        saved(scene(number), tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{'ab'[number % 2]},L{number % 8}")
    for name, own in {"train": rows[1:], "test": rows[:1]}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["image,label,lesion_id", *own]))

    _, card = fit(tmp_path / "train.csv", "--groups", "lesion_id")
    assert card.data.named_groups == card.data.groups == 8
    result = cli("evaluate", tmp_path / "m", tmp_path / "test.csv", "--json", *ON_TORCH).json
    assert (result["trained_on"], result["same_group"]) == (0, 1)


def test_groups_given_in_python_stop_a_leak():
    rng, patients = np.random.default_rng(0), np.repeat(range(30), 4)
    vectors = rng.normal(size=(30, 96))[patients] + rng.normal(size=(120, 96))
    probe = whytree.ConceptFlowClassifier(method="probe")
    assert probe.fit(vectors, patients % 3).held_out_["accuracy"] > 0.8
    assert probe.fit(vectors, patients % 3, groups=patients).held_out_["accuracy"] < 0.5


@pytest.fixture(scope="module")
def shapes(tmp_path_factory, backbone):
    """A classifier of shapes, its file, and a black frame beside a picture that it knows well."""
    folder = tmp_path_factory.mktemp("shapes")
    for kind in KINDS:
        for seed in range(10):
            saved(shape(kind, seed), folder / "train" / kind / f"{seed}.png")
    classifier = whytree.ConceptFlowClassifier(
        backbone=backbone, phrases=["round", "red", "corners", "blue"], nec=2
    )
    classifier.set_params(settings={"encoder.runtime": "torch"})
    classifier.fit(folder / "train").save(folder / "m")
    black = saved(Image.new("RGB", (96, 72)), folder / "black.png")
    return classifier, folder / "m", [black, folder / "train" / "disc" / "0.png"]


def test_a_black_frame_is_unfamiliar_in_every_output(cli, shapes, tmp_path):
    classifier, model, photos = shapes
    table = csv.DictReader(io.StringIO(cli("predict", model, *photos, *ON_TORCH).out))
    assert [row["unfamiliar"] for row in table] == ["True", "False"]
    for rows in (
        cli("predict", model, *photos, "--json", *ON_TORCH).json,
        cli("explain", model, *photos, "--json", *ON_TORCH).json,
        classifier.answer(photos),
    ):
        assert [row["unfamiliar"] for row in rows] == [True, False]

    cli("export", model, "--head-only", "-o", tmp_path / "head.onnx")
    cli("embed", *photos, "--backbone", classifier.backbone, *ON_TORCH, "-o", tmp_path / "e.npz")
    inputs = {"embedding": np.load(tmp_path / "e.npz")["embeddings"].astype(np.float32)}
    (flags,) = onnxruntime.InferenceSession(tmp_path / "head.onnx").run(["unfamiliar"], inputs)
    assert flags.tolist() == [True, False]


def test_stop_below_hands_a_black_frame_over_however_sure_the_answer(cli, shapes):
    _, model, photos = shapes
    flags = ("--set", "inference.stop_below=0.01", *ON_TORCH)
    rows = cli("predict", model, *photos, "--json", *flags).json
    assert [(row["stopped"], row["review"]) for row in rows] == [(False, True), (False, False)]
    assert "Ask a person" in cli("explain", model, photos[0], *flags).out


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_an_answer_names_its_model_and_its_image(cli, shapes, command):
    _, model, photos = shapes
    rows = cli(command, model, *photos, "--json", *ON_TORCH).json
    assert [row["sha256"] for row in rows] == [
        hashlib.sha256(photo.read_bytes()).hexdigest() for photo in photos
    ]
    assert {row["model"] for row in rows} == {load_model(model).fingerprint}


def test_too_few_images_for_the_level_are_refused(cli, refused, shapes):
    _, model, photos = shapes
    error = refused("predict", model, photos[0], "--coverage", 0.99)
    assert "needs at least 99 held-out images" in error
    highest = re.search(r"Ask for (\S+) or less", error)[1]
    (row,) = cli("predict", model, photos[0], "--coverage", highest, "--json", *ON_TORCH).json
    assert row["review"]


@pytest.mark.parametrize("command", ["predict", "explain", "evaluate"])
def test_a_format_1_model_has_no_sets_and_says_so(refused, command):
    error = refused(command, FORMAT_1 / "tree.whytree", FORMAT_1 / "test.npz", "--coverage", 0.9)
    assert "older whytree" in error


def test_none_of_these_images_sharpen_the_flag_and_outlive_their_folder(cli, tmp_path):
    """The horse is left out. It shares two of its three traits with the cat and the dog."""
    train, test = toy.images(30, 1, noise=0.15), toy.images(40, 2, noise=0.15)
    horse = toy.CLASSES.index("horse")
    toy.written(tmp_path / "train.npz", train.take(train.labels != horse))
    toy.written(tmp_path / "others.npz", train.take(train.labels == horse))
    toy.written(tmp_path / "test.npz", test)

    def flagged(*flags):
        cli("fit", tmp_path / "train.npz", "--method", "probe", "-o", tmp_path / "m", *flags)
        rows = cli("predict", tmp_path / "m", tmp_path / "test.npz", "--json").json
        flags = np.array([row["unfamiliar"] for row in rows])
        return flags[test.labels == horse].mean(), flags[test.labels != horse].mean()

    plain, sharpened = flagged(), flagged("--none-of-these", tmp_path / "others.npz")
    assert sharpened[0] > plain[0] + 0.15
    assert sharpened[1] < 0.07
    (tmp_path / "others.npz").unlink()
    (tmp_path / "m").rename(tmp_path / "old")
    assert flagged("--from", tmp_path / "old") == pytest.approx(sharpened, abs=0.03)
