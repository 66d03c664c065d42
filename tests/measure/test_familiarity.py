"""Images that are unlike the training images, and what else an answer says of itself."""

import csv
import hashlib
import io
import re

import by_hand
import numpy as np
import onnxruntime
import pytest
import toy
from pictures import shape
from PIL import Image
from tiny_encoders import tiny_clip

import whytree

ON_TORCH = ("--set", "encoder.runtime=torch")
KINDS = ("disc", "square", "triangle")
MEANS = np.random.default_rng(0).normal(size=(8, 48)) * 0.5 + 2
LABELS = np.arange(400) % 4


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def drawn(labels, seed):
    return unit(MEANS[labels] + np.random.default_rng(seed).normal(size=(len(labels), 48)) / 2)


def fitted(vectors, labels, settings=(), **options):
    settings = {"holdout.enabled": False, **dict(settings)}
    return whytree.ConceptFlowClassifier("probe", settings=settings).fit(vectors, labels, **options)


def flagged(classifier, images):
    return np.mean([row["unfamiliar"] for row in classifier.answer(images)])


def test_few_false_alarms_and_more_outliers_caught_than_by_centroids(tmp_path):
    model, outliers = fitted(drawn(LABELS, 1), LABELS), drawn(LABELS + 4, 3)
    assert 0 < flagged(model, drawn(LABELS, 2)) < 0.05
    assert flagged(model, outliers) > 0.95

    model.save(tmp_path / "m")
    header, tensors = by_hand.read(tmp_path / "m")
    header["familiarity"]["neighbours"] = None
    tensors = {name: tensor for name, tensor in tensors.items() if "neighbours" not in name}
    assert flagged(whytree.load(by_hand.write(tmp_path / "m", header, tensors)), outliers) < 0.85


def test_copies_do_not_raise_the_bar():
    rows = np.repeat(range(100), 3)
    assert flagged(fitted(drawn(LABELS, 1)[rows], LABELS[rows]), drawn(LABELS, 2)) < 0.06


def test_none_of_these_images_catch_a_near_class(tmp_path):
    def near(seed):
        return unit(drawn(np.zeros(200, int), seed) + 0.3 * unit(MEANS[5] - 2))

    np.savez(others := tmp_path / "others.npz", embeddings=near(4)[:30])
    plain = fitted(drawn(LABELS, 1), LABELS)
    sharpened = fitted(drawn(LABELS, 1), LABELS, {"none_of_these": str(others)})
    assert flagged(sharpened, near(5)) > flagged(plain, near(5)) + 0.1
    assert flagged(sharpened, drawn(LABELS, 2)) < 0.06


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


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 1], list(range(8)), [0] * 30 + [1]])
def test_tiny_sets_still_flag_what_is_far(labels):
    vectors = drawn(labels, 1)
    assert flagged(fitted(vectors, labels, groups=["one"] * len(labels)), -vectors) == 1


@pytest.fixture(scope="module")
def blanks(tmp_path_factory):
    """The default encoder's vectors of a black, a grey and a white frame, and of noise."""
    folder, size = tmp_path_factory.mktemp("blanks"), (224, 224, 3)
    frames = [np.full(size, level) for level in (0, 128, 255)]
    for number, frame in enumerate([*frames, np.random.default_rng(0).integers(256, size=size)]):
        Image.fromarray(frame.astype(np.uint8)).save(folder / f"{number}.png")
    whytree.embed(sorted(folder.iterdir()), output=folder / "blanks.npz")
    return unit(np.load(folder / "blanks.npz")["embeddings"].astype(np.float32))


def test_blank_frames_are_flagged_amid_varied_images(blanks, shared):
    data = np.load(shared / "embeddings/cifar100-test.npz")
    model = fitted(data["embeddings"][::3], data["labels"][::3])
    assert flagged(model, blanks) == 1
    assert flagged(model, data["embeddings"][1::3]) < 0.05


def test_a_fit_on_embeddings_has_the_default_encoders_blank_frames(blanks, toy_model):
    kept = by_hand.read(toy_model)[1]["familiarity.blanks"]
    assert (blanks * kept).sum(axis=1).min() > 0.99


def saved(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """A classifier of shapes, its file, and a black frame beside a picture that it knows well."""
    folder = tmp_path_factory.mktemp("shapes")
    for kind in KINDS:
        for seed in range(10):
            saved(shape(kind, seed), folder / "train" / kind / f"{seed}.png")
    classifier = whytree.ConceptFlowClassifier(
        backbone=str(tiny_clip(tmp_path_factory.mktemp("clip"))),
        phrases=["round", "red", "corners", "blue"],
        nec=2,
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
    assert {row["model"] for row in rows} == {cli("show", model, "--json").json["model"]}


def test_too_few_images_for_the_level_are_refused(cli, refused, shapes):
    _, model, photos = shapes
    error = refused("predict", model, photos[0], "--coverage", 0.99)
    assert "needs at least 99 held-out images" in error
    highest = re.search(r"Ask for (\S+) or less", error)[1]
    (row,) = cli("predict", model, photos[0], "--coverage", highest, "--json", *ON_TORCH).json
    assert row["review"]
