"""A part's places and crops: who shows them, and who holds them."""

import base64
import io
import pickle
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from tiny_encoders import tiny_clip

import whytree

from .helpers import go

TAGS = {"blue": (130, 90, 150, 110), "red": (10, 10, 30, 30)}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Mottled grey pictures, whose classes differ only by a tag in one corner."""
    world, random = tmp_path_factory.mktemp("tags"), np.random.default_rng(0)
    for split, count in (("train", 16), ("new", 1)):
        for colour, box in TAGS.items():
            (world / split / colour).mkdir(parents=True)
            for number in range(count):
                mottle = Image.fromarray(random.integers(60, 200, (9, 12), dtype=np.uint8))
                picture = mottle.resize((160, 120)).convert("RGB")
                picture.paste(colour, box)
                picture.save(world / split / colour / f"{number}.png")
    (world / "words.txt").write_text("smooth\nrough\n")
    options = {"backbone": tiny_clip(world / "encoder"), "concepts": world / "words.txt"}
    whytree.ConceptFlowClassifier(**options).fit(world / "train").save(world / "m.whytree")
    return world


@pytest.fixture
def crops_in_report(cli, world, tmp_path):
    def count(model, *flags):
        flags = *flags, "--heat-maps", 0, "--backbone", world / "encoder"
        cli("report", model, world / "new", "-o", tmp_path / "r.html", *flags)
        html = (tmp_path / "r.html").read_text("utf-8")
        crops = html.count("data:image/webp") - len(TAGS)
        assert ("holds crops of the model’s training pictures" in html) == (crops > 0)
        return crops

    return count


def colour_share(address, channel):
    data = base64.b64decode(address.partition(",")[2])
    pixels = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int)
    return (2 * pixels[..., channel] - pixels.sum(axis=2) > 150).mean()


def test_a_part_is_outlined_and_shown_beside_its_training_crops(cli, world, visit, tmp_path):
    photo, model = world / "new" / "red" / "0.png", world / "m.whytree"
    (one,) = whytree.load(model).explain(photo)
    part = one.main_reasons()[0]
    (left, top, right, bottom), *_ = part.boxes
    assert left <= 20 <= right < 80
    assert top <= 20 <= bottom < 60
    assert "top left; seen" in str(one)

    cli("report", model, world / "new", "-o", tmp_path / "r.html", "--heat-maps", 0)
    page = visit(tmp_path / "r.html", "image/1")
    outline = page.locator(".stage [data-rank='0'] rect").first
    assert [int(outline.get_attribute(key)) for key in ("x", "height")] == [left, bottom - top]
    first = page.locator(".reason").first
    expect(first.locator(".crop")).to_be_visible()
    expect(page.locator(".tag").first).to_have_text(f"1{part.concept}")
    sources = first.locator("img").evaluate_all("all => all.map((one) => one.src)")
    assert [colour_share(one, 0) > 0.1 for one in sources] == [True] * 3
    go(page, f"concept/{part.concept.replace(' ', '%20')}")
    expect(page.locator(".gallery img")).to_have_count(5)


def test_a_clicked_sign_is_outlined_in_every_picture(cli, world, visit, tmp_path):
    rows = [f"red/{number}.png,yes @ 20 20" for number in range(5)]
    (marks := tmp_path / "marks.csv").write_text("\n".join(["image,red tag", *rows]))
    model, encoder = tmp_path / "m.whytree", ("--backbone", world / "encoder")
    flags = (
        "--marks",
        marks,
        "--normal",
        "blue",
        "--concepts",
        world / "words.txt",
        "--set",
        "holdout.enabled=false",
    )
    cli("fit", world / "train", *flags, *encoder, "-o", model)
    assert "part" not in {
        one["basis"] for one in cli("show", model, "--json").json["concepts"].values()
    }
    cli("report", model, world / "new", "-o", tmp_path / "r.html", "--heat-maps", 0, *encoder)
    expect(visit(tmp_path / "r.html", "image/1").locator(".tag")).to_have_text(["1red tag"])


def test_figures_and_notebooks_show_the_crops(cli, world, tmp_path, monkeypatch):
    photo, model, figure = world / "new/red/0.png", world / "m.whytree", tmp_path / "f.svg"

    def drawn(*command):
        cli(*command, "-o", figure)
        return figure.read_text()

    (one,) = whytree.load(model).explain(photo)
    (address,) = re.findall('<img src="(.*?)"', one._repr_html_())
    assert colour_share(address, 0) > 0.01
    assert "<img" not in pickle.loads(pickle.dumps(one))._repr_html_()
    explain, tree = ("explain", model, photo, "--backbone", world / "encoder"), drawn("show", model)
    assert "<image" in tree
    assert "in training pictures" in drawn(*explain)
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "another machine"))
    assert "<image" not in drawn("show", model)
    assert "in training pictures" not in drawn(*explain)
    assert drawn("show", model, "--data", world / "train") == tree


def test_a_figure_keeps_the_detail_of_a_strip(cli, world, tmp_path):
    strip = Image.open(world / "new/blue/0.png").crop((0, 0, 100, 80)).resize((1600, 200))
    strip.paste("red", (1400, 0, 1600, 200))
    strip.paste("lime", (1500, 100, 1504, 104))
    strip.save(photo := tmp_path / "strip.png")
    flags = "--backbone", world / "encoder", "-o", tmp_path / "figure.png"
    cli("explain", world / "m.whytree", photo, *flags)
    pixels = np.asarray(Image.open(tmp_path / "figure.png").convert("RGB"), dtype=int)
    _, columns = np.nonzero(pixels[..., 1] - pixels[..., 0] - pixels[..., 2] > 150)
    is_in_strip = columns > 1500
    assert is_in_strip.sum() >= 9  # Neither the outline nor its number hides it.
    assert (~is_in_strip).any()  # The crop shows it too.


def test_a_model_holds_crops_only_if_asked(cli, world, crops_in_report, tmp_path, monkeypatch):
    plain, kept = world / "m.whytree", tmp_path / "kept.whytree"
    count = crops_in_report(plain)
    assert b"WEBP" not in plain.read_bytes()
    assert crops_in_report(plain, "--no-crops") == 0 < count
    cli("fit", world / "train", "--from", plain, "--keep-crops", "-o", kept)
    assert kept.read_bytes().count(b"WEBP") > 0

    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "another machine"))
    assert crops_in_report(plain) == 0 < crops_in_report(kept)
    assert crops_in_report(plain, "--data", world / "train", "--no-cache") == count
    assert crops_in_report(plain) == 0

    cli("edit", kept, "--drop", "red part 1", "-o", tmp_path / "struck.whytree")
    assert (
        0
        < (tmp_path / "struck.whytree").read_bytes().count(b"WEBP")
        < kept.read_bytes().count(b"WEBP")
    )
    flags = "--from", kept, "--no-keep-crops", "--backbone", world / "encoder"
    cli("fit", world / "train", *flags, "-o", kept)
    assert b"WEBP" not in kept.read_bytes()
