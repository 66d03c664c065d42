"""Pages with pictures, and pages for more images than they can hold."""

import shutil

import numpy as np
import onnxruntime
import pytest
import toy
from PIL import Image
from playwright.sync_api import expect
from tiny_encoders import tiny_clip

import whytree

from .helpers import data_in, go
from .models import WIDTH, measured_on_val, random_model, saved


def noise(seed, side):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """Photos of two classes, one of them damaged, and a model whose encoder is a folder."""
    folder = tmp_path_factory.mktemp("private-place")
    for row in range(6):
        path = folder / "photos" / f"class {row % 2}" / f'<u>"{row}.png'
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(row, 40)).save(path)
    path.with_name("damaged.png").write_bytes(path.read_bytes()[:60])
    saved(random_model([0, 1], 12, tiny_clip(folder / "clip", width=WIDTH)), folder / "m.whytree")
    return folder


@pytest.fixture
def report_on(cli, studio, tmp_path):
    def run(data, *flags, model=studio / "m.whytree"):
        cli("report", model, data, "-o", tmp_path / "r.html", *flags)
        return tmp_path / "r.html"

    return run


def test_photos_get_pictures(studio, report_on, visit):
    report = report_on(studio / "photos", "--heat-maps", 1)
    assert "private-place" not in report.read_text("utf-8")
    page = visit(report)
    expect(page.locator("#sample")).to_contain_text("Unreadable files skipped: 1")
    page.get_by_role("link", name="Classes", exact=True).click()
    expect(page.locator(".leaf .portrait img")).to_have_count(2)
    page.get_by_role("link", name="Images", exact=True).click()
    expect(page.locator(".tile img")).to_have_count(6)
    expect(page.get_by_alt_text('class 0/<u>"0.png')).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".tile img").first).to_have_css("object-fit", "contain")


@pytest.mark.parametrize("limit", [0, 2])
def test_places_are_tested_in_so_many_images(limit, studio, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path))
    run, passes = onnxruntime.InferenceSession.run, []

    def counting(session, outputs, inputs):
        passes.extend(inputs.get("pixels", ()))
        return run(session, outputs, inputs)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", counting)
    for _ in range(2):
        model = whytree.load(studio / "m.whytree")
        model.set_params(backbone=studio / "clip", settings={"encoder": {"runtime": "onnxruntime"}})
        model.report(studio / "photos" / "class 0", output=tmp_path / "r.html", heat_maps=limit)
    html = (tmp_path / "r.html").read_text("utf-8")
    assert html.count('"size":[40,40]') == limit
    assert 3 + limit <= len(passes) <= 3 + 4 * limit


def test_a_folder_of_loose_photos_needs_no_labels(studio, report_on):
    html = report_on(studio / "photos" / "class 1", "--heat-maps", 0).read_text("utf-8")
    assert "Accuracy unknown" in html
    assert html.count("data:image/webp") == 3


@pytest.mark.parametrize(("split", "was_fitted_on"), [("val", True), ("test", False)])
def test_it_says_that_val_was_fitted_on(split, was_fitted_on, studio, report_on, tmp_path):
    for name in ("train", split):
        shutil.copytree(studio / "photos", tmp_path / "data" / name)
    saved(measured_on_val(random_model([0, 1], 12, studio / "clip"), 6), tmp_path / "m")
    report = report_on(tmp_path / "data", "--heat-maps", 0, model=tmp_path / "m")
    assert ("fitted on these very images" in report.read_text("utf-8")) == was_fitted_on


def large_case(images):
    """A model of 100 classes, and images of which every hundredth is a mistake."""
    model = random_model(np.arange(100).reshape(10, 10).tolist(), 15)
    vectors = np.random.default_rng(1).normal(size=(images, WIDTH))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = model.predict(vectors)
    labels[::100] = (labels[::100] + 1) % 100
    names = tuple(f"photo-{row}.jpg" for row in range(images))
    return model, toy.image_set(vectors, labels, model.classes, names, "")


def test_a_full_page_keeps_the_surest_mistakes_and_counts_every_image(
    studio, report_on, cli, tmp_path
):
    for row in range(24):  # Noise hardly compresses.
        (folder := tmp_path / "large" / f"class {row % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(row, 800)).save(folder / f"{row}.bmp")
    report = report_on(tmp_path / "large", "--heat-maps", 0)
    data = data_in(report)
    assert 13e6 < report.stat().st_size < 15e6
    assert len(data["images"]) < data["figures"]["images"] == 24
    answers = cli("predict", studio / "m.whytree", tmp_path / "large", "--json").json
    mistakes = [one for one in answers if one["label"] not in one["id"]]
    assert data["figures"]["mistakes"] == len(mistakes) > 0
    surest = sorted(mistakes, key=lambda one: -one["probability"])[:5]
    assert all(one["id"].endswith(tuple(own["name"] for own in data["images"])) for one in surest)


def test_over_ten_thousand_images_of_100_classes(report_of, visit):
    model, images = large_case(10_100)
    page = visit(report := report_of(model, images))
    assert sum(map(bool, data_in(report)["typical"])) == len(set(images.labels))
    expect(page.locator(".notice")).to_contain_text("shows 10,000 of the 10,100 images")
    expect(page.locator("#accuracy")).to_have_text("99.0%")
    go(page, "tree")
    expect(page.locator(".tree .row")).to_have_count(11)
    page.get_by_role("button", name="Open all").click()
    expect(page.locator(".leaf")).to_have_count(100)
    go(page, "images")
    expect(page.locator(".tile")).to_have_count(40)
    go(page, "mistakes")
    page.get_by_label("Classes").select_option("group 3")
    expect(page.locator(".matrix tbody th")).to_have_text([f"class {n}" for n in range(20, 30)])
