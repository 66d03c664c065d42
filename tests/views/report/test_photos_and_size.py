"""Pages with pictures, and pages for more images than they can hold."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import toy
from PIL import Image
from playwright.sync_api import expect
from tiny_encoders import tiny_clip

from whytree.arrays import unit_rows
from whytree.encode.encoder import Encoder
from whytree.model.bank import Bank
from whytree.model.card import HeldOutFigures
from whytree.model.file import load_model, save_model
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.record import EncoderRecord
from whytree.model.tree import Tree
from whytree.views.report import offline
from whytree.views.report.answers import answers_for
from whytree.views.report.contents import ReportContents
from whytree.views.report.offline import page_data

from .helpers import go

WIDTH = 16


def random_model(tree, concepts_per_node):
    """Each concept has both signs somewhere, so that any image has reasons."""
    rng = np.random.default_rng(0)
    nodes = [
        Node.build(
            [f"concept {index}.{row}" for row in range(concepts_per_node)],
            rng.normal(size=(concepts_per_node, len(branches))),
        )
        for index, branches in enumerate(tree.branches)
    ]
    named = tree.named([f"group {index}" for index in range(len(tree))])
    names = [concept for node in nodes for concept in node.concepts]
    bank = Bank.of_phrases(names, unit_rows(rng.normal(size=(len(names), WIDTH))))
    return Model.build([f"class {label}" for label in range(tree.n_classes)], named, bank, nodes)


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
    record = EncoderRecord(str(tiny_clip(folder / "clip", width=WIDTH)))
    save_model(replace(random_model(Tree.flat(2), 12), encoder=record), folder / "m.whytree")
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
def test_places_are_tested_in_so_many_images(limit, studio, report_on, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path))
    compute, passes = Encoder.compute_images, []

    def counting(encoder, jobs):
        passes.extend(jobs)
        return compute(encoder, jobs)

    monkeypatch.setattr(Encoder, "compute_images", counting)
    for _ in range(2):
        flags = "--heat-maps", limit, "--backbone", studio / "clip"
        html = report_on(studio / "photos" / "class 0", *flags).read_text("utf-8")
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
    held_out = HeldOutFigures("val", images=6, accuracy=1.0, balanced_accuracy=1.0, probe=None)
    save_model(load_model(studio / "m.whytree").with_card(held_out=held_out), tmp_path / "m")
    report = report_on(tmp_path / "data", "--heat-maps", 0, model=tmp_path / "m")
    assert ("fitted on these very images" in report.read_text("utf-8")) == was_fitted_on


def large_case(images):
    """A model of 100 classes, and images of which every hundredth is a mistake."""
    model = random_model(Tree.from_nested(np.arange(100).reshape(10, 10).tolist()), 15)
    vectors = unit_rows(np.random.default_rng(1).normal(size=(images, WIDTH)))
    labels = model.predict(vectors)
    labels[::100] = (labels[::100] + 1) % 100
    names = tuple(f"photo-{row}.jpg" for row in range(images))
    return model, toy.image_set(vectors, labels, model.classes, names, "")


def test_a_full_page_keeps_the_surest_mistakes_and_counts_every_image(monkeypatch):
    monkeypatch.setattr(offline, "DATA_BYTES", 800_000)
    model, images = large_case(2000)
    contents = ReportContents(replace(images, sources=(noise(0, 48),) * len(images)))
    data = page_data(model, contents)
    assert 650_000 < len(json.dumps(data)) < 800_000
    assert (data["figures"]["images"], data["figures"]["mistakes"]) == (2000, 20)
    mistakes = [one for one in answers_for(model, contents) if one["wrong"]]
    surest = sorted(mistakes, key=lambda one: -one["confidence"])[:5]
    assert all(one in data["images"] for one in surest)
    assert sum(map(bool, data["typical"])) == len(set(images.labels))


def test_over_ten_thousand_images_of_100_classes(report_of, visit):
    page = visit(report_of(*large_case(10_100)))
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
