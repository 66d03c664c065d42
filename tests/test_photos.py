"""The main job, and what needs pixels, with the real encoder."""

import shutil
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image
from tiny_encoders import by_the_manual, tiny_clip, tiny_dinov2, tiny_siglip
from toy import SAMPLE
from web_helpers import draw_tiles

import whytree

CLASSES = ("car", "cat", "flower")


def drawings(split, name, count=10):
    return sorted((SAMPLE / split / name).iterdir())[:count]


CAT, CAR = drawings("test", "cat")[0], drawings("test", "car")[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawings")
    for name in CLASSES:
        (folder / name).mkdir()
        for file in drawings("train", name):
            shutil.copy(file, folder / name)
    return folder


@pytest.fixture(scope="module")
def classifier(folder):
    return whytree.ConceptFlowClassifier().fit(folder)


@pytest.fixture(scope="module")
def model(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.whytree"
    classifier.save(path)
    return path


def test_paths_pictures_and_arrays_get_the_same_answer(classifier):
    picture = Image.open(CAT)
    probabilities = classifier.predict_proba([CAT, picture, np.asarray(picture)])
    assert probabilities[1:] == pytest.approx(probabilities[[0, 0]], abs=0.02)
    assert classifier.predict(np.asarray(picture)).tolist() == ["cat"]
    assert classifier.predict(iter([CAT, CAR])).tolist() == ["cat", "car"]
    assert classifier.held_out_["accuracy"] > 0.85


def test_a_list_of_photos_and_phrases_is_enough(folder):
    paths = sorted(folder.glob("*/*"))
    phrases = {"car": ["wheels"], "cat": ["whiskers"], "flower": ["petals"]}
    classifier = whytree.ConceptFlowClassifier(phrases=phrases, nec=1)
    (explanation,) = classifier.fit(paths, [path.parent.name for path in paths]).explain(CAT)
    assert (explanation.id, explanation.path[-1].reasons[0].concept) == (str(CAT), "whiskers")


def test_an_outlier_is_flagged(cli, model, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (224, 224, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    flags = [
        one["unfamiliar"]
        for one in cli("explain", model, CAR, tmp_path / "noise.png", "--json").json
    ]
    assert flags == [False, True]
    assert "unlike the training images" in cli("explain", model, tmp_path / "noise.png").out


def test_a_damaged_photo_is_skipped_among_others_and_an_error_alone(cli, refused, model, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(CAT.read_bytes()[:500])
    outcome = cli("predict", model, CAR, tmp_path / "cut.jpg", CAT, "--json")
    assert [row["label"] for row in outcome.json] == ["car", "cat"]
    assert "skipped 1" in outcome.err
    assert "cut.jpg" in refused("predict", model, tmp_path / "cut.jpg")
    with pytest.raises(whytree.WhytreeError, match="cut.jpg"):
        whytree.load(model).predict([CAR, tmp_path / "cut.jpg"])


def test_a_word_has_a_place_only_if_covering_it_makes_it_go(cli, model, tmp_path, monkeypatch):
    frame, path = Image.new("RGB", (600, 400), "grey"), tmp_path / "framed.png"
    frame.paste(Image.open(CAT).resize((300, 200)), (300, 200))
    frame.save(path)
    classifier = whytree.load(model)
    main = classifier.explain(path, where=True)[0].main_reasons()
    reason = next(one for one in main if one.boxes and one.basis != "part")
    assert reason.place == "bottom right"
    assert np.sum(reason.map) > 0 == np.sum(reason.map[:7])
    for box in reason.boxes:
        frame.paste("grey", box)
    column = classifier.get_feature_names_out().tolist().index(reason.concept)
    assert classifier.transform([frame])[0, column] < 0.5

    whole = classifier.explain(CAT, where=True)[0].main_reasons()
    all_over = next(one for one in whole if not one.boxes)
    assert "all over the picture" in all_over.place
    assert np.sum(all_over.map) == 0

    # From here on, a pass of the encoder would fail.
    monkeypatch.setattr("onnxruntime.InferenceSession.run", None)
    if "openvino" in sys.modules:
        monkeypatch.setattr("openvino.InferRequest.infer", None)
    assert f"{reason.place}; seen" in cli("explain", model, path).out


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("SVG", b"<?xml")]
)
def test_figures(cli, model, tmp_path, suffix, start):
    cli("explain", model, CAT, CAR, "-o", tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)


def test_names_in_a_figure_stay_text(cli, tmp_path):
    whytree.ConceptFlowClassifier().fit([CAT, CAR], ["$\\bad{$", "<script>--"]).save(tmp_path / "m")
    cli("explain", tmp_path / "m", CAT, CAR, "-o", tmp_path / "figure.svg")
    tags = {element.tag.rpartition("}")[2] for element in ET.parse(tmp_path / "figure.svg").iter()}
    assert "image" in tags
    assert "script" not in tags


def test_a_figure_that_cannot_be_drawn_is_refused(refused, model, folder, tmp_path):
    assert ".png, .svg or .pdf" in refused("explain", model, CAT, "-o", tmp_path / "figure.doc")
    assert "at most" in refused("explain", model, folder, "-o", tmp_path / "figure.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make_encoder", [tiny_clip, tiny_siglip])
def test_each_family_of_encoder_explains_and_exports_from_pixels(
    make_encoder, folder, cli, tmp_path
):
    make_encoder(tmp_path / "encoder")
    running = {"backbone": str(tmp_path / "encoder"), "precision": "float32", "runtime": "torch"}
    phrases = ["red", "green", "round", "flat", "striped"]
    classifier = whytree.ConceptFlowClassifier(phrases=phrases, settings={"encoder": running})
    classifier.fit(folder).save(tmp_path / "m")
    stripes = Image.fromarray(np.tile(np.array([0, 255], dtype=np.uint8), (1300, 1500)))
    photos = [stripes, *sorted(folder.glob("*/*"))[::5]]
    for explanation in classifier.explain(photos):
        assert np.prod([s.probability for s in explanation.path]) == pytest.approx(
            explanation.probability, abs=1e-4
        )

    cli("export", tmp_path / "m", "-o", tmp_path / "m.onnx")
    for drawing in (CAT, CAR):
        Image.open(drawing).resize((96, 64)).save(photo := tmp_path / "small.png")
        exported = np.ravel(by_the_manual(tmp_path / "m.onnx", photo)["probabilities"])
        assert exported == pytest.approx(classifier.predict_proba([photo])[0], abs=2e-3)


def test_real_clothing_with_no_flags(cli, shared, tmp_path):
    for split, count in (("train", 4), ("test", 2)):
        for source in (shared / "photos" / "clothing" / split).iterdir():
            (tmp_path / split / source.name).mkdir(parents=True)
            for photo in sorted(source.iterdir())[:count]:
                shutil.copy(photo, tmp_path / split / source.name)
    cli("fit", tmp_path / "train", "-o", tmp_path / "m.whytree")
    result = cli("evaluate", tmp_path / "m.whytree", tmp_path / "test", "--json").json
    assert result["accuracy"] >= 0.7


def test_an_encoder_without_words_fits_on_parts_alone(cli, tmp_path):
    encoder, photos = tiny_dinov2(tmp_path / "encoder"), draw_tiles(tmp_path / "tiles")
    model = tmp_path / "m.whytree"
    cli("fit", photos, "--backbone", encoder, "--normal", "good", "-o", model)
    assert {one["basis"] for one in cli("show", model, "--json").json["concepts"].values()} == {
        "part"
    }
    edit = cli("edit", model, "--drop", "rust part 1", "--data", photos, "-o", tmp_path / "edited")
    assert "% before" in edit.out
    assert "candidates" not in edit.err
